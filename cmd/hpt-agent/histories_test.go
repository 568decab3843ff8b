package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// TestOneGoodPushMendsAnyHistory draws what may befall a host. Whatever that was, a run that
// says "converged" has the host as its commit declares, and one good push leads to such a run.
func TestOneGoodPushMendsAnyHistory(t *testing.T) {
	t.Parallel()
	for seed := range testhost.Rounds(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(t, uint64(seed))
			h.push(sound)
			h.wantConverged()
			for range 12 {
				h.befall()
				h.run()
			}
			h.down.Store(false)
			h.push(sound)
			h.wantConverged()
		})
	}
}

func TestARollbackToASilentFactsProgramKeepsTheFact(t *testing.T) {
	t.Parallel()
	h := newHistory(t, 0)
	h.push(sound)
	h.wantConverged()
	h.push(mutesProgram)
	h.run()
	h.push(checkFails)
	h.sh("touch kill-check")
	h.run()
	if report := h.run(); report.Rollback == nil || !strings.Contains(report.Error, "facts.role has vanished") {
		t.Fatalf("want a rollback that misses the fact, got %q", report.Error)
	}
}

// A flaw is what is wrong with a commit.
type flaw string

const (
	sound        flaw = "nothing"
	unparsable   flaw = "it does not parse"
	stepFails    flaw = "a step fails"
	checkFails   flaw = "a check fails"
	failsLater   flaw = "a check fails from the second run on"
	dropsRole    flaw = "it drops the file that the facts program reads"
	mutesProgram flaw = "its facts program prints nothing"
)

// The places at which a run can be killed.
var killPoints = []string{"facts", "first", "middle", "check"}

// A history is a host whose managed files are in dir/host, and all that was pushed to it.
type history struct {
	*testing.T
	random *rand.Rand
	dir    string
	repo   *gittest.Repo
	down   atomic.Bool
	tip    string
	// declared holds the content of each file in dir/host, by commit.
	declared map[string]map[string]string
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{T: t, random: rand.New(rand.NewPCG(seed, 1)), dir: t.TempDir(), repo: gittest.New(t), declared: map[string]map[string]string{}}
	backend := gittest.Backend(t, h.repo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	gittest.Write(t, h.dir, map[string]string{
		"agent.toml": fmt.Sprintf("source = %q\n", server.URL+"/"+filepath.Base(h.repo.Bare)),
		// The guard passes, unless the test wants the agent killed there.
		"guard":             fmt.Sprintf("cd %s; if test -e kill-$1; then rm kill-$1; kill -9 $(cat pid); fi\n", h.dir),
		"facts.d/role":      h.factsProgram("role=$(cat " + h.dir + "/role); echo role=$role"),
		"facts.d/site.yaml": "site: north\n",
	})
	shell(t, fmt.Sprintf("cd %s; mkdir host; chmod 755 facts.d/role; printf web >role", h.dir))
	return h
}

func (h *history) factsProgram(script string) string {
	return fmt.Sprintf("#!/bin/sh -e\nsh %s/guard facts\n%s\n", h.dir, script)
}

func (h *history) befall() {
	pick := func(among ...string) string { return among[h.random.IntN(len(among))] }
	switch h.random.IntN(10) {
	case 0, 1:
		h.push(sound)
	case 2, 3, 4:
		flaws := []flaw{unparsable, stepFails, checkFails, failsLater, dropsRole, mutesProgram}
		h.push(flaws[h.random.IntN(len(flaws))])
	case 5:
		h.sh("rm -f " + pick("role", "facts.d/role", "facts.d/site.yaml"))
	case 6:
		h.down.Store(!h.down.Load())
		h.Log("the source is down:", h.down.Load())
	case 7, 8:
		h.damage()
	case 9:
		h.sh("for file in host/*; do echo drift >>$file; done")
	}
	if h.random.IntN(4) == 0 {
		h.sh("touch kill-" + pick(killPoints...))
	}
}

func (h *history) sh(script string) {
	h.Log(script)
	shell(h, "cd "+h.dir+"; "+script)
}

// push declares some of four files. Only a flawed commit reads the fact that no commit can bring back.
func (h *history) push(wrong flaw) {
	number := len(h.declared)
	var config strings.Builder
	file := func(dest, content, more string) {
		fmt.Fprintf(&config, "[[file]]\ndest = %q\ncontent = %q\n%s\n", filepath.Join(h.dir, dest), content, more)
	}
	guard := func(point string) {
		fmt.Fprintf(&config, "[[exec]]\nname = %q\ncmd = 'false'\nunless = 'sh %s/guard %[1]s'\n", point, h.dir)
	}
	guard("first")
	if wrong == mutesProgram {
		file("facts.d/role", h.factsProgram(""), "perms = 755")
	} else {
		file("facts.d/role", h.factsProgram("role=$(cat "+h.dir+"/role); echo role=$role"), "perms = 755")
	}
	if wrong == dropsRole {
		file("role", "", "absent = true")
	} else {
		file("role", "web", "")
	}
	files := map[string]string{"database": "web"}
	file("host/database", `${{ try(facts.role, "test") }}`, "")
	if wrong != sound {
		file("site", `${{ try(facts.site, "") }}`, "")
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		if name == "c" {
			guard("middle")
		}
		if h.random.IntN(3) > 0 {
			files[name] = fmt.Sprint(name, h.random.IntN(2)*number)
			file("host/"+name, files[name], "prune = true")
		}
	}
	files["app"] = fmt.Sprint(number, " ", wrong)
	file("host/app", files["app"], "")
	switch wrong {
	case unparsable:
		config.WriteString("[[file\n")
	case stepFails:
		config.WriteString(failingStep)
	}
	check := fmt.Sprintf("cd %s; sh guard check; case $(cat host/app) in *%q) exit 1 ;; *%q) mkdir once-%d ;; esac", h.dir, checkFails, failsLater, number)
	fmt.Fprintf(&config, "[[check]]\nname = 'app'\ncmd = %q\nwithin = '1ms'\n", check)
	h.tip = h.repo.Commit(map[string]string{"site.toml": config.String()})
	h.declared[h.tip] = files
	h.Logf("push %.8s, of which is wrong: %s", h.tip, wrong)
}

// damage spoils one of the state's small files, which are all but its database and its key.
func (h *history) damage() {
	var small []string
	root := filepath.Join(h.dir, "state")
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, _ error) error {
		relative, _ := filepath.Rel(root, name)
		if entry.IsDir() && (relative == "backups" || strings.Count(relative, "/") > 1) {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() && relative != "state.db" && relative != "key" {
			small = append(small, relative)
		}
		return nil
	})
	ways := []string{`: >"$file"`, `echo '{"rubbish' >"$file"`, `truncate -s 7 "$file"`, `rm "$file"`, `head -c 64 /dev/zero >"$file"`}
	h.sh(fmt.Sprintf(`file=state/%s; chmod u+w "$file"; %s`, small[h.random.IntN(len(small))], ways[h.random.IntN(len(ways))]))
}

// run returns no report if it was killed.
func (h *history) run() (report converge.Report) {
	h.Helper()
	cmd := exec.Command("sh", "-c", `echo $$ >pid; exec "$0" run --once --json --config agent.toml --state-dir state`, testhost.Binary(h))
	cmd.Dir = h.dir
	printed, _ := cmd.Output()
	if cmd.ProcessState.Exited() && json.Unmarshal(printed, &report) != nil {
		h.Fatalf("exit status %d, and no report:\n%s", cmd.ProcessState.ExitCode(), printed)
	}
	h.Logf("run: %q at %.8s %s", report.Status, report.Revision, report.Error)
	if database, _ := os.ReadFile(filepath.Join(h.dir, "host/database")); !strings.HasPrefix(string(database), "web") {
		h.Fatalf("no commit has changed the role, but the database is %q:\n%s", database, printed)
	}
	if report.Status != converge.Converged {
		return report
	}
	if report.Revision != h.tip && !h.down.Load() {
		h.Fatalf("converged on %.8s, not on the tip:\n%s", report.Revision, printed)
	}
	found, want := map[string]string{}, h.declared[report.Revision]
	entries, _ := os.ReadDir(filepath.Join(h.dir, "host"))
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(h.dir, "host", entry.Name()))
		// Pruning spares a file that something else has written to.
		if _, declared := want[entry.Name()]; declared || !strings.Contains(string(content), "drift") {
			found[entry.Name()] = string(content)
		}
	}
	if fmt.Sprint(found) != fmt.Sprint(want) {
		h.Fatalf("converged with %q, but the commit declares %q:\n%s", found, want, printed)
	}
	return report
}

// wantConverged allows one run for the push to bring a fact back, and one to read it.
func (h *history) wantConverged() {
	h.Helper()
	shell(h, "rm -f "+h.dir+"/kill-*")
	for range 2 {
		if h.run().Status == converge.Converged {
			return
		}
	}
	h.Fatal("a good push has not converged the host")
}
