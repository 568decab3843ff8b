package converge

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// keptSite reads one input of each sort. Its last step fails on request, and prints a secret.
const keptSite = `
variable "v" {}
git "far" { url = "FAR" }
resource "file" "all" {
  dest    = "${scope.out}/all"
  content = jsonencode([
    REVISION, var.v, scope.role, facts.site.name, try(facts.extra, "none"), env("TOKEN"), host_secret("s"), hiera("password"), hiera("level"),
    fileexists("DIR/flag"), fileset("DIR/folder", "*"), file("far://text"),
  ])
}
resource "file" "copy" {
  dest    = "${scope.out}/copy"
  content = file("DIR/text")
}
resource "file" "far" {
  dest = "${scope.out}/far"
  src  = "far://text"
}
resource "exec" "leak" {
  cmd     = "cat DIR/leak; false"
  only_if = "test -s DIR/leak"
}
`

// keptInputs are what three hosts share: a daemon, one of single runs, and one that never finds kept steps.
type keptInputs struct {
	*daemonHost
	far          *gittest.Repo
	random       *rand.Rand
	key, role    string
	once, plain  Agent
	reusedByOnce int
}

func (in *keptInputs) pick(choices ...string) string { return choices[in.random.IntN(len(choices))] }

func (in *keptInputs) push(revision string) {
	in.write("repo/site.hcl", strings.NewReplacer("DIR", in.dir, "FAR", in.far.Bare, "REVISION", revision).Replace(keptSite))
}

func (in *keptInputs) configureAll() {
	for _, name := range []string{"agent", "once", "plain"} {
		in.write(name+".toml", fmt.Sprintf("source = 'repo'\nhost = 'web1'\nschedule = '@every 100h'\n[secrets]\nage_key = 'age.key'\n[scope]\nout = %q\nrole = %q\n",
			in.dir+"/out-"+name, in.role))
	}
}

// rewrite keeps the size and the modification time, if the new text allows.
func (in *keptInputs) rewrite(name, text string) {
	before, err := os.Stat(in.dir + "/" + name)
	if in.write(name, text); err == nil {
		_ = os.Chtimes(in.dir+"/"+name, before.ModTime(), before.ModTime())
	}
}

func (in *keptInputs) toggle(name, text string) {
	if os.Remove(in.dir+"/"+name) != nil {
		in.write(name, text)
	}
}

func (in *keptInputs) damage() {
	data, _ := os.ReadFile(in.once.StateDir + "/compiled")
	if at := in.random.IntN(len(data) + 1); at < len(data) && in.random.IntN(2) == 0 {
		data[at] ^= 1 << in.random.IntN(8)
	} else {
		data = data[:at]
	}
	in.write("state-once/compiled", string(data))
}

func (in *keptInputs) changes() []func() {
	return []func(){
		func() {},
		func() { in.push(in.pick("1", "2", "3", "broken")) },
		func() {
			in.rewrite("facts.json", fmt.Sprintf(`{"site": {"name": %q}, "level": %q, "unread": %d%s}`,
				in.pick("x", "y"), in.pick("a", "b"), in.random.IntN(9), in.pick("", `, "extra": 1`)))
		},
		func() { in.role = in.pick("web", "dns"); in.configureAll() },
		func() { in.Vars["v"] = in.pick("1", "2") },
		func() { in.rewrite("env", "TOKEN="+in.pick("t0ken-one", "t0ken-two")+"\n") },
		func() { in.rewrite("age.key", in.pick(in.key, in.key, in.key, "# lost\n")) },
		func() {
			for _, name := range []string{"host.key", "state/host-key-used", "state-once/host-key-used", "state-plain/host-key-used"} {
				in.remove(name)
			}
		},
		func() { in.rewrite("text", in.pick("one", "two")) },
		func() { in.toggle("flag", "") },
		func() { in.toggle("folder/"+in.pick("a", "b"), "") },
		func() { in.far.Commit(map[string]string{"text": fmt.Sprint(in.random.Int())}) },
		func() { in.write("leak", in.pick("", "pa55-of-hiera")) },
		func() { time.Sleep(25 * time.Minute) },
		in.damage,
	}
}

// outcome is what a run has said and done, without what differs between hosts.
func (in *keptInputs) outcome(name string, report *Report) string {
	steps := []string{}
	for _, s := range report.Steps {
		if s.Result != "ok" {
			steps = append(steps, fmt.Sprint(s.Address, s.Result, s.Changes, s.Error, s.Output))
		}
	}
	said, _ := json.MarshalIndent([][]string{{report.Status, report.Revision, report.Error, fmt.Sprint(report.Diagnostics)}, report.Warnings, steps}, "", " ")
	if strings.Contains(string(said), "pa55-of-hiera") {
		in.Errorf("%s shows a secret: %s", name, said)
	}
	for _, file := range []string{"all", "copy", "far"} {
		text, _ := os.ReadFile(in.dir + "/out-" + name + "/" + file)
		said = fmt.Appendf(said, "\n%s: %s", file, text)
	}
	return strings.NewReplacer("out-"+name, "out", name+".toml", "config").Replace(string(said))
}

func (in *keptInputs) compareRuns(round int) {
	for _, credential := range []string{"env", "age.key"} {
		_ = os.Chmod(in.dir+"/"+credential, 0o600) // or the first of the hosts would close it, and say so
	}
	in.remove("state-plain/compiled")
	want := in.outcome("plain", in.plain.RunOnce(in.Context()))
	before, _ := os.ReadFile(in.once.StateDir + "/compiled")
	once := in.once.RunOnce(in.Context())
	if after, _ := os.ReadFile(in.once.StateDir + "/compiled"); len(once.Steps) > 0 && len(before) > 0 && string(before) == string(after) {
		in.reusedByOnce++
	}
	if round == 0 {
		in.start()
	} else {
		in.reload <- struct{}{}
		synctest.Wait()
	}
	for name, report := range map[string]*Report{"once": once, "agent": in.status().LastRun} {
		if diff := cmp.Diff(want, in.outcome(name, report)); diff != "" {
			in.Fatalf("round %d, %s (-without the cache +with it):\n%s", round, name, diff)
		}
	}
	if round == 0 && (once.Status != Converged || len(once.Diagnostics) == 0) {
		in.Fatalf("the first run is to converge with a warning: %+v", once)
	}
}

func newKeptInputs(h *daemonHost, seed uint64) *keptInputs {
	in := &keptInputs{daemonHost: h, far: gittest.New(h), random: rand.New(rand.NewPCG(seed, 0)), role: "web"}
	key, recipient, _ := hieradata.GenerateKey()
	encrypted, _ := hieradata.Encrypt([]byte("pa55-of-hiera"), []string{recipient})
	in.key, h.Vars = key, map[string]string{"v": "1"}
	h.remove("repo/site.toml")
	gittest.Write(h, h.dir, map[string]string{
		"age.key": key, "env": "TOKEN=t0ken-one\n", "text": "one", "folder/c": "", "facts.json": `{"site": {"name": "x"}, "level": "a"}`,
		"repo/hiera.yaml":       "version: 5\nhierarchy:\n  - {name: all, paths: ['%{facts.level}.yaml', 'roles/%{role}.yaml', common.yaml], lookup_key: eyaml_lookup_key}\n",
		"repo/data/a.yaml":      "level: a\n",
		"repo/data/common.yaml": "level: common\nhpt::rollback: false\npassword: " + encrypted + "\n",
	})
	in.far.Commit(map[string]string{"text": "far"})
	in.push("1")
	in.configureAll()
	in.once, in.plain = h.Agent, h.Agent
	in.once.ConfigFile, in.once.StateDir = h.dir+"/once.toml", h.dir+"/state-once"
	in.plain.ConfigFile, in.plain.StateDir = h.dir+"/plain.toml", h.dir+"/state-plain"
	return in
}

func TestARunWithKeptStepsDoesWhatOneWithoutWould(t *testing.T) {
	testhost.Need(t, "git")
	onDaemonHost(t, "", func(h *daemonHost) {
		in := newKeptInputs(h, 1)
		in.compareRuns(0)
		changes := in.changes()
		for round := 1; round <= testhost.Rounds(60); round++ {
			changes[in.random.IntN(len(changes))]()
			in.compareRuns(round)
		}
		if in.reusedByOnce == 0 {
			h.Error("no run has used the kept steps")
		}
	})
}

func TestOnlyAFullRunCompilesWhatHasNotChanged(t *testing.T) {
	onDaemonHost(t, "", func(h *daemonHost) {
		afterRun := func() string {
			h.runOnce()
			data, _ := os.ReadFile(h.StateDir + "/compiled")
			return string(data)
		}
		first, second := afterRun(), afterRun()
		h.Full = true
		if full := afterRun(); first == "" || second != first || full == first || full == "" {
			h.Errorf("a second run compiled: %t; a full one: %t", second != first, full != first)
		}
	})
}
