package exec

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const (
	finished = "update; cmd started by an earlier run>finish"
	// lingering says when it has begun, and runs until the file go appears.
	lingering = `mkdir busy; echo yes >begun; until test -e go; do echo waiting; sleep 0.02; done; rmdir busy; exit $(cat go)`
)

// fileMemo holds the one note of a test where a second process can read it.
type fileMemo string

func (m fileMemo) Get(string) string {
	note, _ := os.ReadFile(string(m))
	return string(note)
}

func (m fileMemo) Set(_, value string) error { return os.WriteFile(string(m), []byte(value), 0o600) }

func hostIn(t *testing.T, dir string) (*steptest.Host, *Exec) {
	t.Helper()
	h := steptest.NewHost(t)
	h.Repo, h.Memo, h.Proc.StatusDir = dir, fileMemo(dir+"/memo"), dir+"/status"
	return h, counted(h, lingering)
}

// orphan leaves a command running whose agent was killed: a copy of this test.
func orphan(t *testing.T) (*steptest.Host, *Exec) {
	t.Helper()
	if dir := os.Getenv("DOOMED_AGENT"); dir != "" {
		h, e := hostIn(t, dir)
		h.Converge(e, "never reached")
	}
	h, e := hostIn(t, t.TempDir())
	agent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	agent.Env = append(os.Environ(), "DOOMED_AGENT="+h.Repo, "TMPDIR="+t.TempDir())
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	h.Sh("timeout 20 sh -c 'until test -s begun; do sleep 0.01; done'")
	_ = agent.Process.Kill()
	_ = agent.Wait()
	t.Cleanup(func() { killGroup(h) })
	return h, e
}

func killGroup(h *steptest.Host) {
	note := loadHistory(step.Turn{Memo: h.Memo}).process
	number, _, _ := strings.Cut(string(note), " ")
	if pid, err := strconv.Atoi(number); err == nil && note.Running() {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		_ = note.Await(context.Background())
	}
}

// releaseDuring lets the orphan end with code, after a check has seen it run.
func releaseDuring(t *testing.T, h *steptest.Host, e *Exec, turn step.Turn, code string) error {
	t.Helper()
	change, err := e.Check(t.Context(), h.Host, turn)
	if err != nil || change.Action == "" {
		t.Fatal(change, err)
	}
	h.Sh(`(sleep 0.2; echo $1 >next; mv next go) >/dev/null 2>&1 &`, code)
	return change.Apply(t.Context())
}

func TestOrphanIsAwaitedNotDoubled(t *testing.T) {
	h, e := orphan(t)
	if err := releaseDuring(t, h, e, h.Turn(e), "0"); err != nil {
		t.Fatal(err)
	}
	h.Converge(e, "")
	h.Expect("test ! -e busy; cat runs; ls status", "x")
}

func TestOrphanThatFailsFailsTheStep(t *testing.T) {
	h, e := orphan(t)
	if err := releaseDuring(t, h, e, h.Turn(e), "3"); err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Fatal(err)
	}
	h.Expect("cat runs; echo 0 >go", "x")
	h.Converge(e, retry)
}

func TestOrphanDoesNotSettleANotification(t *testing.T) {
	h, e := orphan(t)
	turn := h.Turn(e)
	turn.Notified = true
	if err := releaseDuring(t, h, e, turn, "0"); err != nil { // mkdir fails if the two overlap
		t.Fatal(err)
	}
	h.Expect("cat runs", "xx")
}

func TestOrphanThatSucceededUnseenIsNotRepeated(t *testing.T) {
	h, e := orphan(t)
	h.Sh("echo 0 >next; mv next go")
	if err := loadHistory(h.Turn(e)).process.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	h.Converge(e, finished)
	h.Converge(e, "")
	h.Expect("cat runs", "x")
}

func TestOrphanThatWasKilledRunsAgain(t *testing.T) {
	h, e := orphan(t)
	killGroup(h)
	h.Sh("rmdir busy; echo 0 >go")
	h.Converge(e, retry)
	h.Expect("cat runs", "xx")
}

func TestOrphanIsEndedByTheTimeout(t *testing.T) {
	h, e := orphan(t)
	process := loadHistory(h.Turn(e)).process
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := h.Take(ctx, e, h.Turn(e)); !errors.Is(err, context.DeadlineExceeded) || process.Running() {
		t.Fatalf("got %v, and still running: %t", err, process.Running())
	}
	h.Sh("rmdir busy; echo 0 >go")
	h.Converge(e, retry)
}

func TestNothingRunsUnlessItsStartIsStored(t *testing.T) {
	h := steptest.NewHost(t)
	h.Memo = fileMemo(h.Repo + "/no/such/folder")
	h.Fails(counted(h, ""), "cannot record")
	h.Expect("ls", "")
}
