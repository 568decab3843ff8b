package converge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// A daemonHost is a real daemon on real files, with the clock of a synctest bubble.
type daemonHost struct {
	*testing.T
	Agent
	dir    string
	reload chan struct{}
	stop   func()

	// ends holds when each run ended, and pulls when the source was asked.
	ends, pulls timeline
}

// A timeline is written by the daemon, and read by the test.
type timeline struct {
	mu    sync.Mutex
	marks []time.Time
}

func (l *timeline) mark() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.marks = append(l.marks, time.Now())
}

func (l *timeline) times() []time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.marks
}

func onDaemonHost(t *testing.T, config string, test func(h *daemonHost)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := &daemonHost{T: t, dir: dir, reload: make(chan struct{})}
		h.Agent = Agent{ConfigFile: dir + "/agent.toml", StateDir: dir + "/state", FactsFile: dir + "/facts.json"}
		t.Cleanup(func() { // snapshots are read-only
			_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
		})
		h.write("facts.json", "{}")
		h.write("repo/site.toml", h.fileStep("motd", "one"))
		h.configure("repo", config)
		test(h)
	})
}

func (h *daemonHost) write(name, text string) { gittest.Write(h, h.dir, map[string]string{name: text}) }

func (h *daemonHost) remove(name string) {
	if err := os.RemoveAll(filepath.Join(h.dir, name)); err != nil {
		h.Fatal(err)
	}
}

func (h *daemonHost) configure(source, more string) {
	h.write("agent.toml", fmt.Sprintf("source = %q\nhost = \"web1\"\n%s\n", source, more))
}

func (h *daemonHost) fileStep(name, content string) string {
	return fmt.Sprintf("[[file]]\ndest = %q\ncontent = %q\n", filepath.Join(h.dir, name), content)
}

func (h *daemonHost) wantFile(name, want string) {
	h.Helper()
	if got, _ := os.ReadFile(filepath.Join(h.dir, name)); string(got) != want {
		h.Fatalf("%s holds %q, want %q\n%+v", name, got, want, h.status().LastRun)
	}
}

func (h *daemonHost) status() *Status {
	h.Helper()
	status, err := h.Status()
	if err != nil {
		h.Fatal(err)
	}
	return status
}

// start returns once the first run is over.
func (h *daemonHost) start() {
	stop, done := make(chan struct{}), make(chan struct{})
	h.stop = sync.OnceFunc(func() { close(stop); <-done })
	h.Cleanup(h.stop)
	go func() {
		defer close(done)
		err := h.Agent.Run(h.Context(), Supervisor{
			Reload: h.reload, Stop: stop,
			Ran: func(*Status) { h.ends.mark() },
			Alive: func(within time.Duration) {
				if within == time.Hour /* only a pull may take so long */ {
					h.pulls.mark()
				}
			},
		})
		if err != nil {
			h.Error(err)
		}
	}()
	synctest.Wait()
}

func (h *daemonHost) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func gapsOf(times []time.Time) (gaps []string) {
	for i := 1; i < len(times); i++ {
		gaps = append(gaps, times[i].Sub(times[i-1]).String())
	}
	return gaps
}

func (h *daemonHost) wantGaps(times []time.Time, want string) {
	h.Helper()
	if diff := cmp.Diff(want, strings.Join(gapsOf(times), " ")); diff != "" {
		h.Fatal(diff)
	}
}

func TestSplayAddsNoRuns(t *testing.T) {
	onDaemonHost(t, "schedule = '@every 10s'\nsplay = '4s'", func(h *daemonHost) {
		h.start()
		h.pass(time.Minute)
		h.wantGaps(h.ends.times()[1:], "10s 10s 10s 10s 10s")
		if offset := h.ends.times()[1].Sub(h.ends.times()[0]); offset <= 0 || offset >= 4*time.Second {
			h.Errorf("the offset is %s", offset)
		}
	})
}

func TestCronWithSplayRunsWhenStatusSays(t *testing.T) {
	onDaemonHost(t, "schedule = '* * * * *'\nsplay = '10s'", func(h *daemonHost) {
		h.start()
		for run := 1; run <= 3; run++ {
			next := h.status().Daemon.NextRun
			if h.pass(time.Until(next)); len(h.ends.times()) != run+1 || !h.ends.times()[run].Equal(next) {
				h.Fatalf("status said %s, and the runs were at %s", next, h.ends.times())
			}
		}
		h.wantGaps(h.ends.times()[1:], "1m0s 1m0s")
	})
}

func TestMissedRunsAreMadeUpOnce(t *testing.T) {
	onDaemonHost(t, "splay = '0s'", func(h *daemonHost) {
		slow := true
		h.Progress = func(Progress) {
			if slow {
				slow = false
				time.Sleep(210 * time.Second)
			}
		}
		h.start()
		h.pass(5 * time.Minute)
		h.wantGaps(h.ends.times(), "200ms 29.8s 1m0s")
	})
}

func TestFailingStepBacksOffWhileOthersAreEnforced(t *testing.T) {
	onDaemonHost(t, "schedule = '@every 5m'\nsplay = '0s'", func(h *daemonHost) {
		h.write("repo/site.toml", h.fileStep("app/conf", "x")+h.fileStep("motd", "one"))
		h.start()
		h.remove("app")
		h.write("app", "in the way")
		var tries []time.Time
		for range 20 {
			h.write("motd", "drift")
			h.pass(5 * time.Minute)
			last := h.status().LastRun
			if last.Status != Failed || last.Failed != 1 {
				h.Fatalf("%+v", last)
			}
			if !strings.Contains(last.Steps[0].Error, "the next try is at") {
				tries = append(tries, time.Now())
			}
			h.wantFile("motd", "one")
		}
		h.wantGaps(tries, "5m0s 10m0s 20m0s 30m0s 30m0s")
		if history, _ := h.History(); len(history) != 2 || history[0].Runs != 20 {
			h.Errorf("one lasting failure made this history: %+v", history)
		}

		h.remove("app")
		h.pass(5 * time.Minute)
		h.wantFile("app/conf", "")
		h.write("repo/README", "a new revision")
		h.pass(5 * time.Minute)
		h.wantFile("app/conf", "x")
	})
}

func TestFailingSourceBacksOffWhileDriftIsRepaired(t *testing.T) {
	onDaemonHost(t, "splay = '0s'", func(h *daemonHost) {
		h.start()
		h.remove("repo")
		for range 30 {
			h.write("motd", "drift")
			h.pass(time.Minute)
			h.wantFile("motd", "one")
			if h.status().LastRun.SourceError == "" {
				h.Fatal("a run that did not pull hides the source's error")
			}
		}
		for i := 4; i < len(h.pulls.times())-1; i++ {
			if gap := h.pulls.times()[i+1].Sub(h.pulls.times()[i]); gap < 2*time.Minute || gap > 5*time.Minute {
				h.Fatalf("the pulls were apart by %s", gapsOf(h.pulls.times()))
			}
		}
		if len(h.pulls.times()) < 8 {
			h.Fatalf("the pulls were apart by %s", gapsOf(h.pulls.times()))
		}
		h.write("repo/site.toml", h.fileStep("motd", "two"))
		h.reload <- struct{}{}
		synctest.Wait()
		h.wantFile("motd", "two")
	})
}

func TestLastConfigThatPulledIsKept(t *testing.T) {
	onDaemonHost(t, "scope = {word = 'old'}", func(h *daemonHost) {
		h.start()
		push := func(n int) { h.write("repo/site.toml", h.fileStep("motd", fmt.Sprint("${{ scope.word }} ", n))) }
		for n, spoil := range []func(){
			func() { h.write("agent.toml", "source = ") },
			func() { h.write("agent.toml", "") },
			func() { h.remove("agent.toml") },
			func() { h.configure("mistyped", "scope = {word = 'new'}") },
		} {
			spoil()
			push(n)
			h.pass(time.Minute)
			h.wantFile("motd", fmt.Sprint("old ", n))
			h.stop()
			push(n + 10)
			h.start()
			h.wantFile("motd", fmt.Sprint("old ", n+10))
			if status := h.status(); status.ConfigError == "" || status.LastRun.Status != Converged {
				h.Fatalf("%+v\n%+v", status, status.LastRun)
			}
		}

		// What the new config forbids holds although it does not pull.
		h.configure("mistyped", "mode = 'report'\nscope = {word = 'new'}")
		push(20)
		h.pass(time.Minute)
		h.wantFile("motd", "old 13")

		h.configure("mistyped", "scope = {word = 'new'}")
		h.pass(3 * time.Minute)
		h.write("mistyped/site.toml", h.fileStep("motd", "${{ scope.word }} source"))
		h.pass(5 * time.Minute)
		h.wantFile("motd", "new source")
		if why := h.status().ConfigError; why != "" {
			h.Error(why)
		}
	})
}

func TestCheckRefusesWhatWouldStrandTheHost(t *testing.T) {
	onDaemonHost(t, "", func(h *daemonHost) {
		check := func(want string) {
			h.Helper()
			if got := fmt.Sprint(h.CheckDaemon(h.Context())); !strings.Contains(got, want) {
				h.Fatalf("got %s, want %s", got, want)
			}
		}
		h.configure("repo", "from_a_newer_version = 1")
		check("from_a_newer_version")
		h.configure("repo", "")
		h.start()
		h.configure("mistyped", "")
		check("<nil>") // the last config that pulled would do
		h.remove("repo")
		check("cannot reach the source")
		h.write("state/format", "99")
		check("from a newer hpt-agent")
	})
}

func TestCheckRefusesAnEnforcedRevisionThatNoLongerCompiles(t *testing.T) {
	onDaemonHost(t, "", func(h *daemonHost) {
		h.write("facts.json", `{"word": "one"}`)
		h.write("repo/site.toml", h.fileStep("motd", "${{ facts.word }}"))
		h.runOnce()
		if err := h.CheckDaemon(h.Context()); err != nil {
			h.Fatal(err)
		}
		// A run would go on with the last value of a fact that has vanished.
		h.write("facts.json", `{"word": null}`)
		if err := h.CheckDaemon(h.Context()); err != nil {
			h.Fatal(err)
		}
		h.write("facts.json", `{"word": {"no": "text"}}`)
		if got := fmt.Sprint(h.CheckDaemon(h.Context())); !strings.Contains(got, "cannot compile the enforced revision") {
			h.Fatalf("the check gave %s", got)
		}

		// A host that only plans has nothing to lose, and no push would move its revision.
		h.configure("repo", "mode = 'report'")
		if err := h.CheckDaemon(h.Context()); err != nil {
			h.Error(err)
		}

		// Any other still pulls, and so takes the fix.
		h.configure("repo", "")
		h.write("repo/site.toml", h.fileStep("motd", "two"))
		h.runOnce()
		h.wantFile("motd", "two")
		if err := h.CheckDaemon(h.Context()); err != nil {
			h.Error(err)
		}
	})
}

func TestPausesLastUntilTheyEnd(t *testing.T) {
	onDaemonHost(t, "schedule = '@every 10m'", func(h *daemonHost) {
		h.write("repo/site.toml", h.fileStep("motd", "one")+h.fileStep("issue", "one")+"depends_on = ['file."+h.dir+"/motd']\n")
		h.start()
		if _, err := h.Pause(h.Context(), time.Hour, "disk swap"); err != nil {
			h.Fatal(err)
		}
		if _, err := h.Pause(h.Context(), 0, "hot-fix", "file.*/motd"); err != nil {
			h.Fatal(err)
		}
		h.write("motd", "by hand")
		h.write("issue", "by hand")
		h.stop()
		h.start()
		h.pass(59 * time.Minute)
		h.wantFile("issue", "by hand")
		h.pass(11 * time.Minute)
		h.wantFile("issue", "one")
		h.wantFile("motd", "by hand")
		if _, err := h.Resume(); err != nil {
			h.Fatal(err)
		}
		h.pass(10 * time.Minute)
		h.wantFile("motd", "one")
	})
}

func TestReportModeOnlyPlansOnSchedule(t *testing.T) {
	onDaemonHost(t, "mode = 'report'", func(h *daemonHost) {
		h.start()
		h.pass(2 * time.Minute)
		h.wantFile("motd", "")
		status := h.status()
		history, _ := h.History()
		if last := status.LastRun; last.Status != Planned || last.Changed != 1 || !status.ReportOnly || len(h.ends.times()) != 3 || len(history) > 0 {
			h.Fatalf("%d runs: %+v\n%+v", len(h.ends.times()), last, history)
		}
		h.configure("repo", "")
		h.pass(time.Minute)
		h.wantFile("motd", "one")
	})
}
