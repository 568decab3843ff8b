package steptest

import (
	"errors"
	"os/exec"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Sh runs a script in the repository's folder, and returns its trimmed output.
// Tests use it to set up and to inspect the host without the code under test.
func (h *Host) Sh(script string, args ...string) string {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), "/bin/sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = h.Repo
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Expect fails the test unless script prints want.
func (h *Host) Expect(script, want string, args ...string) {
	h.t.Helper()
	if got := h.Sh(script, args...); got != want {
		h.t.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

// Misses fails the test unless a check of s says that an earlier step could
// supply what is missing, and names it.
func (h *Host) Misses(s step.Step, what string) {
	h.t.Helper()
	if _, err := h.Plan(s); !errors.Is(err, step.ErrMissing) || !strings.Contains(err.Error(), what) {
		h.t.Fatalf("got error %v, want %s to be missing", err, what)
	}
}

// Refuses fails the test unless compiling s would blame attribute.
func (h *Host) Refuses(s step.Validator, attribute string) {
	h.t.Helper()
	var blamed *step.AttributeError
	if err := s.Validate(); !errors.As(err, &blamed) || blamed.Attribute != attribute {
		h.t.Errorf("%+v: got error %v, want one about %s", s, err, attribute)
	}
}
