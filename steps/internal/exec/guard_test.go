package exec

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestCreates(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "touch made; test ! -e broken")
	e.Creates = "made"
	h.Sh("touch broken")
	h.Fails(e, "exit status 1")
	h.Sh("test -e made; rm broken")
	h.Converge(e, retry)
	h.Converge(e, "")
	take(t, h, e, step.Turn{Notified: true}, refresh)
	h.Sh("rm made")
	h.Converge(e, "update; cmd "+h.Repo+"/made is missing>run")
	h.Expect("cat runs", "xxxx")

	// Nothing else is looked at, so a build folder may be long gone.
	h.Converge(&Exec{Cmd: text("false"), Creates: h.Repo + "/made", Cwd: h.Repo + "/gone", Unless: "no-such-program"}, "")
}

func TestCreatesHoldsBackARefreshOnlyCommand(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "touch made; test ! -e broken")
	e.Creates, e.RefreshOnly = "made", true
	h.Converge(e, "")
	h.Sh("touch broken")
	notified := h.Turn(e)
	notified.Notified = true
	if _, err := h.Take(t.Context(), e, notified); err == nil {
		t.Fatal("the refresh did not fail")
	}
	h.Sh("rm broken") // what the failed try left behind does not count
	take(t, h, e, notified, refresh)
	take(t, h, e, notified, "")
	e.Env = map[string]string{"NEW": "definition"}
	take(t, h, e, notified, "")
	h.Sh("rm made")
	h.Converge(e, "")
	take(t, h, e, notified, refresh)
	h.Expect("cat runs", "xxx")
}

func TestUnlessAndOnlyIfOutrankANotification(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "touch done")
	e.Env = map[string]string{"MARK": "done"}
	e.Unless, e.OnlyIf = `test -e "$MARK"`, "test -e ready"
	take(t, h, e, step.Turn{Notified: true}, "")
	h.Sh("touch ready")
	h.Converge(e, "update; cmd unless fails>run")
	take(t, h, e, step.Turn{Notified: true}, "")
	e.Unless = ""
	h.Converge(e, "update; cmd only_if succeeds>run")
	h.Expect("cat runs", "xx")
}

func TestGuardStillUnmetFailsTheStep(t *testing.T) {
	h := steptest.NewHost(t)
	h.Fails(&Exec{Cmd: text("true"), Creates: h.Repo + "/never"}, "still missing")
	h.Fails(&Exec{Cmd: text("true"), Unless: "false"}, "unless still fails")
}

func TestGuardWithoutAnAnswerRunsNothing(t *testing.T) {
	h := steptest.NewHost(t)
	e := counted(h, "")
	h.Sh("touch plain")
	for _, e.Unless = range []string{"no-such-program --check", "./plain"} {
		h.Misses(e, "unless")
	}
	for _, e.Unless = range []string{"kill -9 $$", "sh -c 'kill -9 $$'"} {
		h.Fails(e, "cannot get an answer")
	}
	e.Unless = "trap 'exit 1' TERM; sleep 60"
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := h.Take(ctx, e, h.Turn(e)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	e.Unless = ""
	for _, e.OnlyIf = range []string{"command -v no-such-program", "exit 128", "exit 255"} {
		h.Converge(e, "")
	}
	h.Expect("ls", "plain")
}
