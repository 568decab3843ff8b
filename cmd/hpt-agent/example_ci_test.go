package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// The example workflow's own commands run against a host's real report.
func TestExampleWorkflowPreviewsAndWaits(t *testing.T) {
	t.Parallel()
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	text, err := os.ReadFile("../../examples/ci/github.yml")
	if err == nil {
		err = yaml.Unmarshal(text, &workflow)
	}
	if err != nil {
		t.Fatal(err)
	}
	commands := map[string]string{}
	for _, job := range workflow.Jobs {
		for _, s := range job.Steps {
			commands[s.Name] = s.Run
		}
	}

	dir, server := t.TempDir(), s3test.Start(t, "acme-fleet")
	site := "[[file]]\ndest = '" + dir + "/motd'\ncontent = '${{ scope.role }} %d'\n"
	gittest.Write(t, dir, map[string]string{
		"origin/site.toml":      fmt.Sprintf(site, 1),
		"origin/tests/motd.hcl": "test \"web\" {\nscope = { role = \"web\" }\nassert = [length(steps) == 1]\n}\n",
		"host/agent.toml": fmt.Sprintf("source = '%s/origin'\nhost = 'web1'\n[scope]\nrole = 'web'\n[s3]\nendpoint = %q\n[report]\nbucket = %q\n",
			dir, server.URL, workflow.Env["REPORTS"]),
		"runner/agent.toml": "[scope]\nrole = 'runner'\n",
		"bin/hpt-agent":     fmt.Sprintf("#!/bin/sh\nexec %s --config %s/${WHO}/agent.toml --state-dir %[2]s/${WHO}/state \"$@\"\n", testhost.Binary(t), dir),
	})
	run := func(script string) string {
		return shell(t, fmt.Sprintf(`cd %s; export PATH="$PWD/bin:$PATH" RUNNER_TEMP="$PWD" XDG_CACHE_HOME="$PWD" WHO=runner GITHUB_BASE_REF=main `+
			"REPORTS=%s ENDPOINT=%s AWS_ACCESS_KEY_ID=%s AWS_SECRET_ACCESS_KEY=%s\n%s",
			dir, workflow.Env["REPORTS"], server.URL, s3test.AccessKey, s3test.SecretKey, script))
	}
	run("git -C origin init -qb main; git -C origin add .; git -C origin commit -qm One; git clone -q origin checkout; WHO=host hpt-agent run --once")

	run("cd checkout; " + commands["Test"] + ` && grep -q '<testcase name="web"' ../tests.xml`)
	run("mkdir layout; cd layout; echo 'a=1' >site.hcl; if " + commands["Format"] + "; then exit 1; fi; hpt-agent fmt; " + commands["Format"])

	gittest.Write(t, filepath.Join(dir, "checkout"), map[string]string{"site.toml": fmt.Sprintf(site, 2)})
	if comment := run("cd checkout; git commit -qam Two; " + commands["Preview"] + "; cat ../preview.md"); !strings.Contains(comment, "# web1\n") ||
		!strings.Contains(comment, `content: "web 1" -> "web 2"`) {
		t.Errorf("the comment lacks the host or its change:\n%s", comment)
	}
	run("git -C origin pull -q ../checkout main; export GITHUB_SHA=$(git -C origin rev-parse HEAD)\n" +
		commands["Wait"] + " & WHO=host hpt-agent run --once; wait $!; grep -qx 'web 2' motd")
}
