package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hpt-agent/hpt-agent/internal/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testhost"
	"github.com/hpt-agent/hpt-agent/steps"
)

// writes lists what is under the folders that steps and the agent write to,
// with all that a write would change.
const writes = `find /etc /home /srv /var/lib/hpt-agent -xdev -printf '%p %y %m %U %G %s %i %C@\n' 2>/dev/null | sort`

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
	if f.host != testhost.Container && f.host != testhost.Systemd || len(f.drifts) == 0 || f.files["verify"] == "" {
		t.Fatalf("the fixture of %s needs a kind of host, a verify script and a drift", kind)
	}
	return f
}

func TestEveryKindHasAFixture(t *testing.T) {
	for _, kind := range steps.Kinds() {
		readFixture(t, kind.Name)
	}
}

func TestKindsConformInAContainer(t *testing.T) { conform(t, testhost.Container) }

func TestKindsConformUnderSystemd(t *testing.T) { conform(t, testhost.Systemd) }

func conform(t *testing.T, host testhost.Kind) {
	if !testhost.Enter(t, host, testhost.WithAgent) {
		return
	}
	for _, kind := range steps.Kinds() {
		f := readFixture(t, kind.Name)
		if f.host != host {
			continue
		}
		t.Run(kind.Name, func(t *testing.T) {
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
		})
	}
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
	succeed(t, "apply", config).wantChanged(t, plan.changed()...)
	shell(t, f.files["verify"])
	f.writingNothing(t, "apply", config).wantChanged(t)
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
