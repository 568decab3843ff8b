package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// eachPage calls f with every page of the manual, and of the examples.
func eachPage(t *testing.T, f func(t *testing.T, path, text string)) {
	paths := []string{"../../README.md", "../../CONTRIBUTING.md"}
	for _, dir := range []string{"../../docs", "../../examples"} {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".md" {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range paths {
		text := readPage(t, path)
		t.Run(strings.TrimPrefix(path, "../../"), func(t *testing.T) { f(t, path, text) })
	}
}

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	eachPage(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
				t.Errorf("%s has no heading for #%s", target, anchor)
			}
		}
	})
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := readPage(t, "../../README.md")
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal("found no pages:", err)
	}
	for _, page := range pages {
		if page = strings.TrimPrefix(page, "../../"); !strings.Contains(readme, "]("+page+")") {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

// A command that starts a line of code must parse whole. One in running text may
// be a fragment, so only its names must exist.
func TestManualCommandsParse(t *testing.T) {
	whole := regexp.MustCompile(`(?m)^(?: +|\$ | +- )?hpt-agent ((?:[^\n"'|<>#]|"[^"\n]*"|'[^'\n]*')+)`)
	fragment := regexp.MustCompile("`(?:hpt-agent ([a-z][^`]*)|((?:run|plan|enroll|fleet|validate|lookup|facts|secret) [^`=]*--[^`]*))`")
	eachPage(t, func(t *testing.T, path, text string) {
		if strings.HasSuffix(path, "reference/commands.md") {
			return // it is generated from the commands
		}
		for _, match := range whole.FindAllStringSubmatch(text, -1) {
			if err := parseCommand(match[1], true); err != nil {
				t.Errorf("hpt-agent %s: %v", match[1], err)
			}
		}
		for _, match := range fragment.FindAllStringSubmatch(text, -1) {
			if err := parseCommand(match[1]+match[2], false); err != nil {
				t.Errorf("%s: %v", match[0], err)
			}
		}
	})
}

func parseCommand(line string, whole bool) error {
	words := regexp.MustCompile(`(?:[^\s"']|"[^"]*"|'[^']*')+`).FindAllString(line, -1)
	cmd, args, err := newCLI().root().Find(words)
	switch {
	case err != nil:
		return err
	case !cmd.HasParent():
		return cmd.ValidateArgs(args)
	}
	err = cmd.ParseFlags(args)
	var unknown *pflag.NotExistError
	switch {
	case errors.As(err, &unknown), whole && err != nil:
		return err
	case whole:
		return cmd.ValidateArgs(cmd.Flags().Args())
	}
	return nil
}

// A block whose info string has file=PATH is part of its section's repository,
// one with "agent" is an agent config, and any other config stands alone.
func TestManualExamplesCompile(t *testing.T) {
	block := regexp.MustCompile("(?ms)^```(\\w+) ?([^\n]*)\n(.*?)^```$")
	eachPage(t, func(t *testing.T, path, text string) {
		if path == recipesPage {
			return // its blocks add to the starter, and TestRecipes follows them
		}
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
