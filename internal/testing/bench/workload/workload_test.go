package workload

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
)

func TestSizeIsExactAlsoWhenPackagesRunOut(t *testing.T) {
	for _, size := range []int{100, 1000, 10000} {
		w, err := New("/srv/bench", size)
		if err != nil {
			t.Fatal(err)
		}
		got := len(w.Groups) + len(w.Users) + len(w.Folders) + len(w.Files) + len(w.Links) + len(w.Lines) + len(w.Commands) + len(w.Packages)
		if got != size {
			t.Errorf("a workload of %d has %d resources", size, got)
		}
		seen := map[string]bool{}
		for _, file := range w.Files {
			if len(file.Content) != 1024 || seen[file.Content] || seen[file.Path] {
				t.Fatalf("%s has %d bytes, or is like an earlier file", file.Path, len(file.Content))
			}
			seen[file.Content], seen[file.Path] = true, true
		}
	}
}

func TestOddSizesAreRefused(t *testing.T) {
	for _, size := range []int{-100, 0, 150} {
		if _, err := New("/srv/bench", size); err == nil {
			t.Errorf("made a workload of %d", size)
		}
	}
}

func TestTOMLAndHCLCompileToTheSameSteps(t *testing.T) {
	w, err := New("/srv/bench", 200)
	if err != nil {
		t.Fatal(err)
	}
	fromTOML, fromHCL := render(t, w, TOML), render(t, w, HCL)
	if len(fromTOML) != 200 || len(fromHCL) != 200 {
		t.Fatalf("got %d steps from TOML and %d from HCL, want 200", len(fromTOML), len(fromHCL))
	}
	for i, step := range fromTOML {
		if other := fromHCL[i]; step.Address != other.Address || !reflect.DeepEqual(step.Attributes, other.Attributes) {
			t.Fatalf("TOML gives %s %s\nHCL gives %s %s", step.Address, step.Attributes, other.Address, other.Attributes)
		}
	}
}

func render(t *testing.T, w *Workload, config Config) []converge.RenderedStep {
	t.Helper()
	dir := t.TempDir()
	agent := converge.Agent{ConfigFile: filepath.Join(dir, "agent.toml"), StateDir: filepath.Join(dir, "state")}
	site := filepath.Join(dir, string(config))
	for path, text := range map[string]string{agent.ConfigFile: "", site: w.Spell(config)} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rendering := agent.Render(t.Context(), []string{site}, converge.RenderOptions{})
	if rendering.Error != "" {
		t.Fatal(rendering.Error)
	}
	return rendering.Steps
}
