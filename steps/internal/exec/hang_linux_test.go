package exec

import (
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestACommandThatWaitsInVainIsEnded(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = silent.Close() })
	const poll = "until cat missing; do sleep 0.2; done"
	for name, c := range map[string]struct {
		step *Exec
		want string
	}{
		"a command":      {&Exec{Cmd: text(poll)}, "polled in vain"},
		"a command line": {&Exec{Cmd: text("sh"), Args: []string{"-c", poll}}, "polled in vain"},
		"a guard":        {&Exec{Cmd: text("true"), Unless: poll}, "polled in vain"},
		"a download":     {&Exec{Cmd: text("curl -f --noproxy '*' http://" + silent.Addr().String())}, "done nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("curl"); err != nil && name == "a download" {
				t.Skip(err)
			}
			h := steptest.NewHost(t)
			ctx, cancel := context.WithTimeout(proc.WithPatience(t.Context(), proc.Patience{Idle: time.Second}), 2*time.Minute)
			defer cancel()
			if _, err := h.Take(ctx, c.step, h.Turn(c.step)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
