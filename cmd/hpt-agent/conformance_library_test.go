package main

import (
	"crypto/rand"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/library"
)

// A libraryKind is what a kind block promises about removal.
type libraryKind struct {
	Reversible   bool
	HoldsData    bool `toml:"holds_data"`
	GrantsAccess bool `toml:"grants_access"`
}

func libraryKinds(t *testing.T) map[string]libraryKind {
	files, err := fs.Glob(library.Files, "*.toml")
	if err != nil || len(files) == 0 {
		t.Fatal("the library is empty:", err)
	}
	kinds := map[string]libraryKind{}
	for _, name := range files {
		var file struct{ Kind map[string]libraryKind }
		if _, err := toml.DecodeFS(library.Files, name, &file); err != nil {
			t.Fatal(err)
		}
		maps.Copy(kinds, file.Kind)
	}
	return kinds
}

func TestLibraryConforms(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Library, testhost.WithAgent) {
		return
	}
	kinds := libraryKinds(t)
	delete(kinds, "compose") // it alone is given an engine
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		t.Run(name, func(t *testing.T) { kinds[name].conforms(t, readFixture(t, name)) })
	}
}

func TestLibraryScripts(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Library, testhost.WithAgent) {
		return
	}
	wrappers := t.TempDir()
	gittest.Write(t, wrappers, map[string]string{"hpt-agent": confined})
	runScripts(t, "../../testdata/library", wrappers)
}

// The engine is the machine's, so the projects get names that no other run has.
func TestComposeConforms(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Library, testhost.WithAgent, testhost.WithDocker) {
		return
	}
	project := "hpt-agent-test-" + strings.ToLower(rand.Text())
	names := strings.NewReplacer("PROJECT", project, "BASE_IMAGE", testhost.BaseImage())
	t.Cleanup(func() {
		shell(t, names.Replace(`docker ps --all --quiet --filter name=PROJECT | xargs -r docker rm --force --volumes
			docker volume ls --quiet --filter name=PROJECT | xargs -r docker volume rm`))
	})

	script, err := os.ReadFile("../../testdata/library/compose/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	t.Run("suite", func(t *testing.T) {
		f := readFixture(t, "compose")
		for name, text := range f.files {
			f.files[name] = names.Replace(text)
		}
		for i, drift := range f.drifts {
			f.drifts[i].Data = []byte(f.files[drift.Name])
		}
		libraryKinds(t)["compose"].conforms(t, f)
	})
	scripts := t.TempDir()
	gittest.Write(t, scripts, map[string]string{"project.txtar": names.Replace(string(script))})
	runScripts(t, scripts, filepath.Dir(testhost.Binary(t)))
}

func (k libraryKind) conforms(t *testing.T, f fixture) {
	f.repairsDrift(t)
	t.Run("pruning and rollback", func(t *testing.T) {
		switch {
		case k.HoldsData:
			f.goesOnlyWhenAbsent(t)
		case k.Reversible:
			kind := &step.Kind{Prune: func(step.Orphan) step.Step { return nil }, Definition: &step.Definition{Reversible: true}}
			if kind.Rollback.Policy = step.Reverts; k.GrantsAccess {
				kind.Rollback.Policy = step.GrantsAccess
			}
			f.prunesAndRollsBack(t, kind)
		default:
			t.Fatal("the kind is neither reversible nor holds data")
		}
	})
}

// goesOnlyWhenAbsent is prunesAndRollsBack for a kind that holds data.
func (f fixture) goesOnlyWhenAbsent(t *testing.T) {
	repo, added := gittest.New(t), f.files["added.toml"]+"prune = true\n"
	h := pushedHost{T: t, fixture: f, repo: repo, flags: []string{"--source", repo.Bare, "--state-dir", t.TempDir()}}
	h.push("", converge.Converged, false)
	h.push(added, converge.Converged, true)
	h.push("", converge.Converged, true)
	h.push(added+"absent = true\n", converge.Converged, false)
	h.push("", converge.Converged, false)
	r := h.push(added+failingStep, converge.RolledBack, true)
	if !slices.ContainsFunc(r.Rollback.NotUndone, func(left string) bool { return strings.HasPrefix(left, r.Rollback.Steps[0].Address+": ") }) {
		t.Errorf("the report does not name what stays: %q", r.Rollback.NotUndone)
	}
}
