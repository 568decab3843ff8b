package main

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps"
)

// writes lists what is under the folders that steps and the agent write to,
// with all that a write would change. A folder's time is left out, because
// fuse-overlayfs reports it late. So is the stat cache, which a run that changes
// nothing adds to once a file is old enough to be trusted.
const writes = `find /etc /home /srv /var/lib/hpt-agent -xdev -path /var/lib/hpt-agent/stat-cache -o \
	-type d -printf '%p %m %U %G %i\n' -o -printf '%p %y %m %U %G %s %i %C@\n' 2>/dev/null | sort`

// A fixture is testdata/conformance/KIND.txtar. CONTRIBUTING.md describes it.
type fixture struct {
	host   testhost.Kind
	files  map[string]string
	drifts []txtar.File
}

func readFixture(t *testing.T, kind string) fixture {
	archive, err := txtar.ParseFile("../../testdata/conformance/" + kind + ".txtar")
	if err != nil {
		t.Fatalf("every kind needs a conformance fixture: %v", err)
	}
	f := fixture{host: testhost.Kind(strings.TrimSpace(string(archive.Comment))), files: map[string]string{}}
	for _, file := range archive.Files {
		f.files[file.Name] = string(file.Data)
		if strings.HasPrefix(file.Name, "drift/") {
			f.drifts = append(f.drifts, file)
		}
	}
	if !slices.Contains([]testhost.Kind{testhost.Container, testhost.Library, testhost.Systemd}, f.host) || len(f.drifts) == 0 {
		t.Fatalf("the fixture of %s needs a kind of host and a drift", kind)
	}
	for _, name := range []string{"site.toml", "verify", "added.toml", "added"} {
		if f.files[name] == "" {
			t.Fatalf("the fixture of %s needs the file %s", kind, name)
		}
	}
	return f
}

// changingKinds leaves out those that only judge the host, and so have no drift to mend, and
// resources and reboots, which have tests of their own.
func changingKinds() []*step.Kind {
	return slices.DeleteFunc(steps.Kinds(), func(kind *step.Kind) bool { return kind.HealthCheck || kind.Resource || kind.EndsRun })
}

func TestEveryKindHasAFixture(t *testing.T) {
	for _, kind := range changingKinds() {
		readFixture(t, kind.Name)
	}
}

func TestKindsConformInAContainer(t *testing.T) { conform(t, testhost.Container) }

func TestKindsConformUnderSystemd(t *testing.T) { conform(t, testhost.Systemd) }

func conform(t *testing.T, host testhost.Kind) {
	t.Parallel()
	if !testhost.Enter(t, host, testhost.WithAgent, testhost.Fresh) {
		return
	}
	for _, kind := range changingKinds() {
		f := readFixture(t, kind.Name)
		if f.host != host {
			continue
		}
		t.Run(kind.Name, func(t *testing.T) {
			f.repairsDrift(t)
			t.Run("pruning and rollback", func(t *testing.T) { f.prunesAndRollsBack(t, kind) })
		})
	}
}

// repairsDrift converges the fresh host, and then the host after each drift and after piles of them.
func (f fixture) repairsDrift(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{"site.toml": f.files["site.toml"]})
	config := filepath.Join(dir, "site.toml")
	shell(t, f.files["setup"])
	f.converges(t, config)
	for _, drift := range f.drifts {
		t.Run(drift.Name, func(t *testing.T) {
			shell(t, string(drift.Data))
			f.converges(t, config)
		})
	}
	t.Run("random drift", func(t *testing.T) { f.convergesFromRandomDrift(t, config) })
}

// converges takes a host that differs from the config through the contract.
func (f fixture) converges(t *testing.T, config string) {
	if _, err := tryShell(f.files["verify"]); err == nil {
		t.Fatal("verify passes before the apply, so it proves nothing")
	}
	plan := f.writingNothing(t, "plan", config)
	if plan.Changed == 0 {
		t.Fatal("the plan saw nothing to change")
	}
	wantPredicted(t, plan, succeed(t, "apply", "--diff", config))
	shell(t, f.files["verify"])
	f.writingNothing(t, "apply", config).wantChanged(t)
}

// convergesFromRandomDrift piles drifts on each other, in a seeded order.
func (f fixture) convergesFromRandomDrift(t *testing.T, config string) {
	random := rand.New(rand.NewPCG(4, 2))
	var tried [][]int
	rounds := 1 // in the emulated machine, and against a database, each takes many seconds
	if f.host == testhost.Container {
		rounds = 4
	}
	for range testhost.Rounds(rounds) {
		order := random.Perm(len(f.drifts))[:min(2+random.IntN(3), len(f.drifts))]
		if len(order) < 2 || slices.ContainsFunc(tried, func(earlier []int) bool { return slices.Equal(earlier, order) }) {
			continue
		}
		tried = append(tried, order)
		var names []string
		for _, i := range order {
			_, _ = tryShell(string(f.drifts[i].Data)) // an earlier drift may have taken away what this one spoils
			names = append(names, f.drifts[i].Name)
		}
		t.Log("after", names)
		plan := f.writingNothing(t, "plan", config)
		wantPredicted(t, plan, succeed(t, "apply", "--diff", config))
		shell(t, f.files["verify"])
	}
}

// wantPredicted compares every step's result, action, fields, values and diffs. Only a plan has commands.
func wantPredicted(t *testing.T, plan, applied result) {
	t.Helper()
	if diff := cmp.Diff(plan.Steps, applied.Steps, cmpopts.IgnoreFields(converge.StepReport{}, "DurationMS", "Warnings", "Command")); diff != "" {
		t.Fatalf("the apply (+) differs from its plan (-):\n%s", diff)
	}
}

func (f fixture) writingNothing(t *testing.T, command, config string) result {
	observe := writes + "\n" + f.files["observe"]
	before := shell(t, observe)
	r := succeed(t, command, config)
	if diff := cmp.Diff(before, shell(t, observe)); diff != "" {
		t.Fatalf("%s changed the host:\n%s", command, diff)
	}
	return r
}
