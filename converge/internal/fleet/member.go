// Package fleet connects hosts through the report bucket: one host's gate, marks and
// report, and the commands that read all hosts' reports. Package rollout makes the
// decisions. It changes nothing on the host, and stores nothing in its state.
package fleet

import (
	"cmp"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A Member is this host as one of a fleet, for the length of a run.
type Member struct {
	env  *runenv.Env
	host rollout.Host
	// offered is what the gate let through in this run, and policy what it went by.
	offered string
	policy  rollout.Policy
}

// Join connects to nothing. memory is what the last run's Member ended with.
func Join(env *runenv.Env, scope hieradata.Scope, memory rollout.Memory) *Member {
	hostname, _ := os.Hostname()
	host := rollout.Host{Name: cmp.Or(scope.Hostname(), env.Settings.Host, memory.Name, hostname), Memory: &memory}
	if url := env.Settings.Report.Bucket; url != "" {
		host.Bucket, host.Destination = &reportBucket{env: env, url: url, budget: bucketBudget}, env.Settings.S3.Endpoint+" "+url
	}
	return &Member{env: env, host: host}
}

// Name returns the name under which the fleet knows the host.
func (m *Member) Name() string { return m.host.Name }

// Memory returns what the caller is to keep for the next run.
func (m *Member) Memory() rollout.Memory { return *m.host.Memory }

// Now reads a clock that all processes share, and that stands still in a suspend.
func Now() rollout.Instant {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	// Without the ID, a reboot shows only if the clock is then behind its last reading.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return rollout.Instant{Boot: cmp.Or(strings.TrimSpace(string(boot)), "unknown"), Uptime: time.Duration(now.Nano())}
}
