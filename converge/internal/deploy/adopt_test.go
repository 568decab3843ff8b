package deploy

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// namedSteps returns a config with a named command and a named line that both write word.
func (h *host) namedSteps(word, more string) map[string]string {
	return map[string]string{"site.toml": fmt.Sprintf(`%[3]s
[[exec]]
name = "x"
cmd = "printf %[2]s >>%[1]s/log"
[[line]]
name = "x"
dest = "%[1]s/conf"
line = "set %[2]s"
`, h.dir, word, more)}
}

// runInFormatOne converges, and then leaves only what format 1 would have stored.
func (h *host) runInFormatOne() {
	h.Helper()
	h.run(Enforce, report.Converged, "")
	dir := state.Dir(h.dir + "/state")
	store, err := dir.Open()
	if err != nil {
		h.Fatal(err)
	}
	defer store.Close()
	commands := store.Memo("exec")
	digest, _, _ := strings.Cut(commands.Get("step/exec.x"), " ")
	enforced, err := json.Marshal(store.Revisions().Enforced)
	err = errors.Join(err, commands.Set(digest, "succeeded "), commands.Set("step/exec.x", ""),
		store.Memo("line").Set("line.x\n"+h.dir+"/conf", ""), os.RemoveAll(dir.Written()))
	if err != nil {
		h.Fatal(err)
	}
	gittest.Write(h.T, string(dir), map[string]string{"format": "1\n", "enforced.json": string(enforced)})
}

func (h *host) expect(files map[string]string) {
	h.Helper()
	for name, want := range files {
		if got, _ := os.ReadFile(h.dir + "/" + name); string(got) != want {
			h.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestTheFirstRunAfterAMigrationKnowsTheEnforcedRevision(t *testing.T) {
	h := newHost(t, "")
	gittest.Write(t, h.dir, map[string]string{"conf": ""})
	h.repo.Commit(h.namedSteps("A", ""))
	h.runInFormatOne()
	h.repo.Commit(h.namedSteps("B", fmt.Sprintf(`
file = [
  { dest = "%[1]s/broken", content = "x" },
  { dest = "%[1]s/filled", prune = true },
  { dest = "%[1]s/edited", content = "x", prune = true },
  { dest = "%[1]s/ours", content = "x", prune = true },
]
[[exec]]
cmd = "false"
unless = "printf guard >>%[1]s/guards"`, h.dir)))
	h.runInFormatOne()
	// The enforced revision now fails at its first step.
	if err := errors.Join(os.Remove(h.dir+"/broken"), os.Mkdir(h.dir+"/broken", 0o700)); err != nil {
		t.Fatal(err)
	}
	gittest.Write(t, h.dir, map[string]string{"filled": "data", "edited": "data", "guards": ""})

	h.repo.Commit(h.namedSteps("A", ""))
	planned := h.run(Plan, report.Planned, "")
	ran := h.run(Enforce, report.Converged, "")
	if planned.Changed != ran.Changed {
		t.Errorf("the plan has %d changes, and the run %d", planned.Changed, ran.Changed)
	}
	h.expect(map[string]string{"log": "ABA", "conf": "set A\n", "filled": "data", "edited": "data", "ours": "", "guards": ""})
}

func TestAMigratedHostLeavesARevisionThatNoLongerCompiles(t *testing.T) {
	h := newHost(t, "")
	gittest.Write(t, h.dir, map[string]string{"conf": "", "input": "x"})
	h.repo.Commit(h.namedSteps("A", fmt.Sprintf("[[file]]\ndest = '%[1]s/copy'\ncontent = '${{ file(\"%[1]s/input\") }}'", h.dir)))
	h.runInFormatOne()
	if err := os.Remove(h.dir + "/input"); err != nil {
		t.Fatal(err)
	}
	h.repo.Commit(h.namedSteps("B", ""))
	h.run(Enforce, report.Converged, "")
	h.expect(map[string]string{"log": "AB"})
}
