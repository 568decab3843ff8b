package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// onLaptop is the agent as the tutorial's reader has it. The facts are those of
// the page's machine, unless a command or a test gives its own.
const onLaptop = `#!/bin/sh
[ "$1" = test ] || set -- --facts "$WORK/laptop.yaml" "$@"
exec "$AGENT" --config "$WORK/agent.toml" --state-dir "$WORK/state" "$@"
`

// The page's sh blocks run in one shell. Each must succeed, and print what the
// text block after it shows, or nothing if there is none.
func TestTutorial(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "git")
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?").FindAllStringSubmatch(string(page), -1)
	checked, script := 0, ""
	const separator = "== end of block ==\n"
	for _, block := range blocks {
		checked += strings.Count(block[0], "```")
		script += block[1] + "echo " + separator
	}
	if checked == 0 || checked != strings.Count(string(page), "```") {
		t.Fatal("each block of the page must be an sh block, or the text block right after one")
	}

	output, err := runOnLaptop(t, script)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	printed := strings.Split(output, separator)
	revisions := map[string]string{}
	for i, block := range blocks {
		if !showsAs(printed[i], block[2], revisions) {
			t.Errorf("%sprinted:\n%sbut the page shows:\n%s", block[1], printed[i], block[2])
		}
	}
}

// runOnLaptop returns all that script prints, with its home named as on the page.
func runOnLaptop(t *testing.T, script string) (string, error) {
	work, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	gittest.Write(t, work, map[string]string{
		"bin/hpt-agent":   onLaptop,
		"agent.toml":      "",
		"laptop.yaml":     "networking: {hostname: laptop, fqdn: laptop}\nos: {name: Debian, family: Debian}\n",
		"home/.gitconfig": "[user]\nname = You\nemail = you@example.com\n",
	})
	home := filepath.Join(work, "home")
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = home
	shell.Env = []string{
		"PATH=" + filepath.Join(work, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home, "WORK=" + work, "AGENT=" + testhost.Binary(t), "GIT_CONFIG_NOSYSTEM=1",
	}
	output, err := shell.CombinedOutput()
	return strings.ReplaceAll(string(output), home, "/home/you"), err
}

// showsAs reports whether the page's text stands for what was printed. A run may
// take any time, "..." is any text, and each revision on the page stands for one
// real revision throughout.
func showsAs(printed, shown string, revisions map[string]string) bool {
	revision, took := regexp.MustCompile(`\b[0-9a-f]{12}\b`), regexp.MustCompile(`(?m)( in [\d.ms]+\.|, \d+[sm] ago\))$`)
	pattern := regexp.QuoteMeta(took.ReplaceAllString(shown, "."))
	pattern = strings.ReplaceAll(revision.ReplaceAllString(pattern, `([0-9a-f]{12})`), `\.\.\.`, `(?s:.*?)`)
	match := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(took.ReplaceAllString(printed, "."))
	if match == nil {
		return false
	}
	for i, onPage := range revision.FindAllString(shown, -1) {
		if known, ok := revisions[onPage]; ok && known != match[i+1] {
			return false
		}
		revisions[onPage] = match[i+1]
	}
	return true
}
