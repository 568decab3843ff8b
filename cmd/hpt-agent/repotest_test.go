package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestConvergingAContainerJudgesBothRuns(t *testing.T) {
	t.Parallel()
	image, dir := testhost.ContainerImage(t), t.TempDir()
	marker := filepath.Join(dir, "marker")
	gittest.Write(t, dir, map[string]string{
		"agent.toml": "",
		"repo/site.hcl": `
			resource "file" "marker" {
			  dest    = "` + marker + `"
			  content = "${scope.role} ${facts.rack} ${facts.kernel} ${join("", values(exports("peer")))}"
			}
			resource "exec" "restless" {
			  when   = scope.role == "restless"
			  cmd    = "true"
			  always = true
			}
			resource "check" "marker" {
			  cmd    = "grep -E '^(good r1 Linux db|restless r1 Linux )$' ` + marker + `"
			  within = "1s"
			}`,
		"repo/hiera.yaml":           "version: 5",
		"repo/data/common.yaml":     "hpt::rollout: {ring: main, after: canary}",
		"repo/tests/host.d/r1.yaml": "{rack: r1, kernel: Linux}",
		"repo/tests/all.toml": `test = [
			{facts = "host.d/r1.yaml", scope = {role = "good"}, host = "web1", exports = {peer = {db1 = "db"}}},
			{facts = "host.d/r1.yaml", scope = {role = "restless"}},
			{facts = "host.d/r1.yaml", scope = {role = "sick"}},
			{facts = "host.d/r1.yaml", scope = {role = "sick"}, converge = false},
			]`,
	})
	cmd := exec.Command(testhost.Binary(t), "test", "repo", "--config", "agent.toml", "--json", "--converge", image)
	cmd.Dir = dir
	output, _ := cmd.Output() // the exit code is checked below
	var run converge.TestRun
	if err := json.Unmarshal(output, &run); err != nil || len(run.Tests) != 4 || cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("%v, %v:\n%s", err, cmd.ProcessState, output)
	}
	for i, want := range []string{"", "changed again in the second run", "check.marker (site.hcl:11) failed in the first run", ""} {
		got := run.Tests[i]
		if got.Passed != (want == "") || got.Converged != (i == 0) || !got.Passed && !strings.Contains(got.Failures[0].Summary, want) {
			t.Errorf("test %d: got %+v, want the failure %q", i, got, want)
		}
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("a step ran on this machine")
	}
}
