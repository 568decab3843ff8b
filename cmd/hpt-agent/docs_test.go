package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testhost"
)

// eachPage calls f with every page of the manual.
func eachPage(t *testing.T, f func(t *testing.T, path, text string)) {
	paths := []string{"../../README.md", "../../CONTRIBUTING.md"}
	err := filepath.WalkDir("../../docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(strings.TrimPrefix(path, "../../"), func(t *testing.T) { f(t, path, string(text)) })
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`)
	eachPage(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Error(err)
			}
		}
	})
}

// A block whose info string has file=PATH is part of its section's repository,
// one with "agent" is an agent config, and any other config stands alone.
func TestManualExamplesCompile(t *testing.T) {
	block := regexp.MustCompile("(?ms)^```(\\w+) ?([^\n]*)\n(.*?)^```$")
	eachPage(t, func(t *testing.T, _, text string) {
		for section := range strings.SplitSeq(text, "\n## ") {
			repository := map[string]string{}
			for _, match := range block.FindAllStringSubmatch(section, -1) {
				language, info, code := match[1], match[2], match[3]
				name, named := strings.CutPrefix(info, "file=")
				switch {
				case named:
					repository[name] = code
				case info == "agent":
					compiles(t, map[string]string{"agent.toml": code}, "facts")
				case slices.Contains([]string{"toml", "hcl", "json"}, language):
					compiles(t, map[string]string{"example." + language: code}, "validate", "example."+language)
				case language == "yaml":
					t.Errorf("nothing checks this block; name it with file=PATH:\n%s", code)
				}
			}
			if len(repository) > 0 {
				compiles(t, repository, "validate", ".")
			}
		}
	})
}

func compiles(t *testing.T, files map[string]string, args ...string) {
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{"agent.toml": ""})
	gittest.Write(t, dir, files)
	cmd := exec.Command(testhost.Binary(t), append(args, "--config", "agent.toml")...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s\nin %q", err, output, files)
	}
}
