package pkg

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	dnfLog = "/var/log/hpt-agent-dnf.log"
	// maxDNFLog is the size at which it is renamed to end in .1.
	maxDNFLog = 4 << 20
)

// runLogged is runLocked for a command that runs packages' scripts. apt copies what they
// print to its term.log only from a terminal of its own, which aptGet does not allow.
func (a apt) runLogged(ctx context.Context, argv ...string) error {
	return a.runAndLog(ctx, a.terminalLog(ctx), argv)
}

// runLogged is as for apt. dnf's own logs miss what the programs print that a script in Lua starts.
func (d dnf) runLogged(ctx context.Context, argv ...string) error {
	if info, err := os.Stat(dnfLog); err == nil && info.Size() > maxDNFLog {
		_ = os.Rename(dnfLog, dnfLog+".1") // or else it grows, which is no reason to fail
	}
	return d.runAndLog(ctx, dnfLog, argv)
}

func (s *system) runAndLog(ctx context.Context, path string, argv []string) error {
	c := command(argv)
	// A host that keeps no such log, or has no room for it, still gets its packages.
	if log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640); err == nil {
		defer log.Close()
		_, _ = fmt.Fprintf(log, "\nhpt-agent runs %s: %s\n", argv[0], time.Now().Format(time.DateTime))
		c.Log = log
	}
	return s.runLockedCommand(ctx, c)
}

// terminalLog returns "" if apt is set up to keep none.
func (a apt) terminalLog(ctx context.Context) string {
	assignment, _ := a.readOutput(ctx, nil, "apt-config", "shell", "LOG", "Dir::Log::Terminal/f")
	quoted := strings.TrimSuffix(strings.TrimPrefix(assignment, "LOG='"), "'\n")
	return strings.ReplaceAll(quoted, `'\''`, "'")
}
