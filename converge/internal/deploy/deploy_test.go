package deploy

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// A host pulls a repository, and counts how often each variable of the environment is read.
type host struct {
	*testing.T
	dir  string
	repo *gittest.Repo
	// memory is what each run is given.
	memory Memory

	mu    sync.Mutex
	reads map[string]int
}

func newHost(t *testing.T, config string) *host {
	h := &host{T: t, dir: t.TempDir(), repo: gittest.New(t)}
	t.Cleanup(func() { // snapshots are read-only
		_ = filepath.WalkDir(h.dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	gittest.Write(t, h.dir, map[string]string{"facts.json": "{}", "agent.toml": fmt.Sprintf("source = %q\n%s", h.repo.Bare, config)})
	return h
}

// site returns a config that writes the value of a variable, which is its own name, to motd.
func (h *host) site(variable string) map[string]string {
	return map[string]string{"site.toml": fmt.Sprintf("[[file]]\ndest = '%s/motd'\ncontent = '${{ env(%q) }}'\n", h.dir, variable)}
}

func (h *host) run(mode Mode, status, motd string) *report.Report {
	h.Helper()
	env, err := runenv.Open(runenv.Options{ConfigFile: h.dir + "/agent.toml", StateDir: h.dir + "/state", FactsFile: h.dir + "/facts.json"})
	if err != nil {
		h.Fatal(err)
	}
	defer env.Close()
	h.reads = map[string]int{}
	env.Settings.Environment = func(name string) (string, bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if name != "GOOD" && name != "NEXT" {
			return "", false
		}
		h.reads[name]++
		return name, true
	}
	finished := Run(h.Context(), env, mode, h.memory).Report
	if got, _ := os.ReadFile(h.dir + "/motd"); finished.Status != status || string(got) != motd {
		h.Fatalf("motd holds %q, want %q and the status %s: %+v", got, motd, status, finished)
	}
	return finished
}

func TestARollbackCompilesEachRevisionOnce(t *testing.T) {
	h := newHost(t, "")
	h.repo.Commit(h.site("GOOD"))
	h.run(Enforce, report.Converged, "GOOD")
	once := h.reads["GOOD"]

	// Only the failed revision has the refresh, so the rollback needs both.
	bad := h.site("NEXT")
	bad["site.toml"] += fmt.Sprintf("notify = 'exec.reload'\n[[exec]]\nname = 'reload'\ncmd = 'cat %[1]s/motd >>%[1]s/reloads'\nrefresh_only = true\n[[exec]]\ncmd = 'false'\n", h.dir)
	h.repo.Commit(bad)
	h.run(Enforce, report.RolledBack, "GOOD")
	if reloads, _ := os.ReadFile(h.dir + "/reloads"); string(reloads) != "NEXTGOOD" {
		t.Errorf("the refresh saw %q", reloads)
	}
	if want := map[string]int{"GOOD": once, "NEXT": once}; once == 0 || !maps.Equal(h.reads, want) {
		t.Errorf("the compiles read %v, want %v", h.reads, want)
	}
}

func TestOnlyARunBindsTheHostToASignedRevision(t *testing.T) {
	for name, test := range map[string]struct {
		config string
		mode   Mode
		binds  bool
	}{
		"a plan":      {mode: Plan},
		"report mode": {config: "mode = 'report'\n", mode: Enforce, binds: true},
	} {
		t.Run(name, func(t *testing.T) {
			h, signer := newHost(t, test.config+"verify = {allowed_signers = 'keys'}"), gittest.SSHSigner(t, "ed25519")
			gittest.Write(t, h.dir, map[string]string{"keys": signer.Allowed(), "state/lock": ""})
			signer.Commit(h.repo, h.site("GOOD"))
			signer.Commit(h.repo, h.site("NEXT"))
			h.run(test.mode, report.Planned, "")

			h.repo.Git("reset", "--hard", "HEAD~1")
			h.repo.Push()
			if test.binds {
				h.run(Plan, report.Failed, "")
			} else {
				h.run(Enforce, report.Converged, "GOOD")
			}
		})
	}
}
