package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// The packaged unit, and where its agent looks.
const (
	serviceUnit   = "hpt-agent.service"
	serviceConfig = "/etc/hpt-agent/agent.toml"

	systemctlLimit = 3 * time.Minute
)

// A ServiceState is what became of the service in an enrollment.
type ServiceState string

const (
	// NoService says that the config is written, but that nothing will run it.
	NoService ServiceState = "none"
	// ServiceStarted and ServiceReloaded both say that the service runs.
	ServiceStarted  ServiceState = "started"
	ServiceReloaded ServiceState = "reloaded"
	// ServiceQueued says that systemd starts it as the boot goes on.
	ServiceQueued ServiceState = "queued"
)

// serviceAbsence says why no service will run this config, or returns "". A
// service that should, but cannot, is an error.
func serviceAbsence(ctx context.Context, config, stateDir string) (string, error) {
	const instead = `, so no service was started; have a supervisor keep "hpt-agent run" running`
	if config != serviceConfig || filepath.Clean(cmp.Or(stateDir, runenv.ServiceStateDir)) != runenv.ServiceStateDir {
		return "the service is only for root's " + serviceConfig + " and " + runenv.ServiceStateDir + instead, nil
	}
	if os.Geteuid() != 0 {
		return "", errors.New("only root may enroll with " + serviceConfig)
	}
	if !proc.SystemdRuns() {
		return "systemd is not running" + instead, nil
	}
	switch state, err := systemctl(ctx, "show", "--value", "--property=LoadState", serviceUnit); {
	case err != nil:
		return "", err
	case state == "not-found":
		return "", errors.New("systemd knows no " + serviceUnit + "; install the .deb or .rpm package")
	case state == "masked":
		return "", errors.New(serviceUnit + ` is masked; undo that with "systemctl unmask hpt-agent"`)
	}
	return "", nil
}

// serviceEnvironment has the one variable of the service's that a pull may use.
func serviceEnvironment(name string) (string, bool) {
	if name != "HOME" {
		return "", false
	}
	root, err := user.LookupId("0")
	if err != nil {
		return "", false
	}
	return root.HomeDir, true
}

func enableService(ctx context.Context) error {
	if _, err := systemctl(ctx, "enable", serviceUnit); err != nil {
		return fmt.Errorf("the config is written, but the service cannot be enabled: %w", err)
	}
	return nil
}

// startService waits for the service only once the host is up: before that, it
// may be ordered after the unit that called us.
func startService(ctx context.Context) (ServiceState, error) {
	result, args := ServiceStarted, []string{"start"}
	// The exit status of these two only repeats their answer.
	if unit, _ := systemctl(ctx, "is-active", serviceUnit); unit == "active" || unit == "reloading" {
		result, args = ServiceReloaded, []string{"reload"}
	}
	if system, _ := systemctl(ctx, "is-system-running"); system != "running" && system != "degraded" {
		result, args = ServiceQueued, append(args, "--no-block")
	}
	if _, err := systemctl(ctx, append(args, serviceUnit)...); err != nil {
		return NoService, fmt.Errorf(`the config is written, but the service does not %s: %w; see "journalctl -u hpt-agent"`, args[0], err)
	}
	return result, nil
}

func systemctl(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, systemctlLimit)
	defer cancel()
	var stdout strings.Builder
	stderr, err := new(proc.Runner).Run(ctx, proc.Command{Argv: append([]string{"systemctl"}, args...), Stdout: &stdout})
	if err != nil {
		complaint, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
		err = fmt.Errorf("systemctl %s: %s", args[0], cmp.Or(complaint, err.Error()))
	}
	return strings.TrimSpace(stdout.String()), err
}
