package converge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// slowOutput takes about a second to compile, in calls that look at no context.
const slowOutput = "\n[output.slow]\nvalue = '${{ length(format(\"%d\", \"1e3000000\")) }}'\n"

// lowerCPULimit is for a test that is not parallel, and so runs alone.
func lowerCPULimit(t *testing.T) {
	real := runenv.CompileLimits
	t.Cleanup(func() { runenv.CompileLimits = real })
	runenv.CompileLimits.CPU = 100 * time.Millisecond
}

func TestAProgramThatEmbedsTheAgentOutlivesAnEndlessCompile(t *testing.T) {
	lowerCPULimit(t)
	dir := t.TempDir()
	t.Cleanup(func() { // snapshots are read-only
		_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	marker := func(text string) string {
		return fmt.Sprintf("[[file]]\ndest = '%s/marker'\ncontent = %q\n", dir, text)
	}
	agent := Agent{ConfigFile: dir + "/agent.toml", StateDir: dir + "/state", Source: dir + "/repo"}
	run := func(site, wantMarker, wantError string) *Report {
		t.Helper()
		gittest.Write(t, dir, map[string]string{"agent.toml": "", "repo/site.toml": site, "marker": "drift"})
		report := agent.RunOnce(t.Context())
		if got, _ := os.ReadFile(dir + "/marker"); string(got) != wantMarker || !strings.Contains(report.Error, wantError) {
			t.Fatalf("the marker is %q after %+v", got, report)
		}
		return report
	}
	const overrun = "site.toml:6: cannot finish compiling: it needs more than 100ms of CPU time"
	run(marker("one"), "one", "")
	run(marker("two")+slowOutput, "one", overrun)
	if again := run(marker("two")+slowOutput, "one", overrun); !strings.Contains(again.Diagnostics[0].Detail, "is compiled again after") {
		t.Errorf("the revision was compiled again: %+v", again.Diagnostics)
	}
	run(marker("fix"), "fix", "")
}

func TestEveryCommandThatCompilesHasTheLimits(t *testing.T) {
	lowerCPULimit(t)
	repo, dir := gittest.New(t), t.TempDir()
	base := repo.Commit(map[string]string{"site.toml": "[output.quick]\nvalue = 1\n"})
	gittest.Write(t, repo.Work, map[string]string{"site.toml": slowOutput})
	gittest.Write(t, dir, map[string]string{"agent.toml": "", "hosts/web1.json": "{}", "hosts/web2.json": "{}"})
	agent, site := Agent{ConfigFile: dir + "/agent.toml", StateDir: dir + "/state"}, repo.Work+"/site.toml"
	for command, result := range map[string]any{
		"validate": agent.Validate(t.Context(), []string{repo.Work}, ValidateOptions{Hosts: dir + "/hosts"}).Diagnostics,
		"plan":     agent.Plan(t.Context(), site).Error,
		"preview":  agent.Preview(t.Context(), PreviewOptions{Dir: repo.Work, Base: base, Hosts: dir + "/hosts"}).Error,
	} {
		if text := fmt.Sprint(result); !strings.Contains(text, "100ms of CPU time") || !strings.Contains(text, "site.toml") {
			t.Errorf("%s gave %s", command, text)
		}
	}
}
