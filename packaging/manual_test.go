package packaging_test

import (
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// runManual runs each enroll command of the manual on a host that has the
// package, with a local repository in place of the example's source.
func runManual(t *testing.T) {
	page := read("/repo/docs/enrolling.md")
	var commands []string
	for _, block := range regexp.MustCompile("(?ms)^```(sh|cloudinit)\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" {
			commands = append(commands, block[2])
			continue
		}
		var userData struct {
			Files    []struct{ Path, Content, Permissions string } `yaml:"write_files"`
			Commands []string                                      `yaml:"runcmd"`
		}
		if err := yaml.Unmarshal([]byte(block[2]), &userData); err != nil {
			t.Fatal(err)
		}
		for _, file := range userData.Files {
			write(t, file.Path, file.Content)
			sh(t, "chmod "+file.Permissions+" "+file.Path)
		}
		commands = append(commands, userData.Commands[len(userData.Commands)-1])
	}
	if len(commands) != strings.Count(page, "hpt-agent enroll ") || len(commands) == 0 {
		t.Fatalf("found only the commands %q", commands)
	}
	repo := gittest.New(t)
	repo.Commit(map[string]string{"site.toml": motd("from the manual")})
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	for _, command := range commands {
		sh(t, "rm -f "+config+"; "+regexp.MustCompile(`enroll \S+`).ReplaceAllString(command, "enroll "+repo.Bare)+"\ngrep -q "+repo.Bare+" "+config)
	}
}
