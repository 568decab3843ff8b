package runenv

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
)

const maxReason = 500

// Operator names the person behind this command, for a pause, a pin or a halt.
func Operator() string {
	if name := cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("DOAS_USER")); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

// CheckReason refuses one that is too long to be shown.
func CheckReason(reason string) error {
	if len(reason) > maxReason {
		return fmt.Errorf("the reason is longer than %d bytes; shorten it", maxReason)
	}
	return nil
}

// Span returns the start and end of something that lasts at least length from now, in
// whole seconds. With a length of 0 it has no end.
func Span(length time.Duration) (since, until time.Time) {
	now := time.Now().UTC()
	if length > 0 {
		until = now.Add(length + time.Second - 1).Truncate(time.Second)
	}
	return now.Truncate(time.Second), until
}

// OpenHostState is Open for a command that needs only the host's state. It does without
// the agent config if that is broken, which may be the very reason for the command.
func OpenHostState(options Options) (*Env, error) {
	dir, err := options.HostState()
	if err != nil {
		return nil, err
	}
	loaded, err := settings.Load(options.ConfigFile)
	if err != nil {
		loaded = &settings.Settings{}
	}
	return New(options, loaded, dir), nil
}
