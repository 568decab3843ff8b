package exec

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const (
	firstRun = "update; cmd never run>run"
	retry    = "update; cmd the last try did not succeed>run"
	refresh  = "refresh; cmd notified>run"
)

func text(value string) *step.Text { return &step.Text{Value: value} }

// counted returns a step that adds an x to the file runs, and then runs script.
func counted(h *steptest.Host, script string) *Exec {
	return &Exec{Cmd: text("printf x >>runs; " + script), Cwd: h.Repo}
}

// take gives e a turn with these flags, which must make the change described.
func take(t *testing.T, h *steptest.Host, e *Exec, flags step.Turn, want string) {
	t.Helper()
	turn := h.Turn(e)
	turn.Notified, turn.Applied = flags.Notified, flags.Applied
	if got, err := h.Take(t.Context(), e, turn); err != nil || got != want {
		t.Fatalf("got change %q and error %v, want change %q", got, err, want)
	}
}

func TestRunsOncePerDefinition(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "")
	if change, err := h.Plan(e); err != nil || !change.Fresh {
		t.Fatal(change, err)
	}
	h.Expect("ls", "")
	h.Converge(e, firstRun)
	h.Converge(e, "")
	e.Env = map[string]string{"A": "1"}
	h.Converge(e, firstRun)
	e.Env = nil
	h.Converge(e, "")
	take(t, h, e, step.Turn{Notified: true}, refresh)
	h.Expect("cat runs", "xxx")
}

func TestFailureIsTriedAgainButSuccessIsNeverForgotten(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "test -e ready; true")
	h.Fails(e, "exit status 1")
	h.Sh("touch ready")
	h.Converge(e, retry)
	h.Sh("rm ready")
	turn := h.Turn(e)
	turn.Notified = true
	if _, err := h.Take(t.Context(), e, turn); err == nil {
		t.Fatal("the refresh did not fail")
	}
	h.Converge(e, "")
	h.Expect("cat runs", "xxx")
}

func TestAlwaysAndRefreshOnly(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "")
	e.RefreshOnly = true
	h.Converge(e, "")
	take(t, h, e, step.Turn{Notified: true}, refresh)
	e.RefreshOnly, e.Always = false, true
	h.Converge(e, "update; cmd due in every run>run")
	take(t, h, e, step.Turn{Applied: true}, "")
	take(t, h, e, step.Turn{Applied: true, Notified: true}, refresh)
	h.Expect("cat runs", "xxx")
}

func TestValidate(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(&Exec{Script: text(" \n")}, "script")
	h.Refuses(&Exec{Cmd: text("x"), Always: true, RefreshOnly: true}, "always")
	h.Refuses(&Exec{Cmd: &step.Text{Value: "x", Secret: true}, Args: []string{"a"}}, "cmd")
	h.Refuses(&Exec{Cmd: text("x"), Args: []string{"\x00"}}, "args")
	h.Refuses(&Exec{Cmd: text("x"), Unless: " "}, "unless")
	for _, name := range []string{"", "1A", "A=B", "a.b"} {
		h.Refuses(&Exec{Cmd: text("x"), Env: map[string]string{name: ""}}, "env")
	}
}
