package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Ubuntu 24.04 has no /run/sshd until sshd first starts, and "sshd -t" fails without it.
func TestManualSSHDExamplesWorkBeforeSSHDHasStarted(t *testing.T) {
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	shell := func(t *testing.T, script string, args ...string) {
		t.Helper()
		if output, err := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	const reset = `rm -rf /run/sshd /etc/ssh/sshd_config.d/*
		echo 'Include /etc/ssh/sshd_config.d/*.conf' > /etc/ssh/sshd_config
		echo 'PasswordAuthentication yes' > /etc/ssh/sshd_config.d/50-cloud-init.conf
		/usr/sbin/sshd -t 2>&1 | grep -q /run/sshd`

	steps := sshdExamples(t, "../../docs/steps/*.md", `(?m)^\[\[\w+\]\]\ndest *= "/etc/ssh/sshd_config.*\n(?:\w.*\n)*`)
	for _, step := range steps {
		dir := t.TempDir()
		gittest.Write(t, dir, map[string]string{"site.toml": step})
		shell(t, reset)
		shell(t, `"$1" apply "$2"`, testhost.Binary(t), filepath.Join(dir, "site.toml"))
		shell(t, `mkdir -p /run/sshd; /usr/sbin/sshd -T | grep -x 'passwordauthentication no'`)
	}
	for _, line := range sshdExamples(t, "../../examples/*/roles/*.toml", `(?m)^validate *= ".*sshd.*"$`) {
		shell(t, reset)
		shell(t, strings.Split(line, `"`)[1])
	}
}

// sshdExamples returns what the pattern matches in the files, and fails if that is nothing.
func sshdExamples(t *testing.T, glob, pattern string) (examples []string) {
	paths, err := filepath.Glob(glob)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		examples = append(examples, regexp.MustCompile(pattern).FindAllString(readPage(t, path), -1)...)
	}
	if len(examples) == 0 {
		t.Fatalf("%s has no sshd example", glob)
	}
	return examples
}
