package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestValidateKeepsTheOldFile(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("echo old >f")
	f := &File{Dest: h.Repo + "/f", Content: text("bad\n"), Validator: "grep -q good %s"}
	h.Fails(f, "validate did not accept")
	h.Expect("cat f; ls -A", "old\nf")
	f.Content = text("good\n")
	h.Converge(f, "update; content 4 bytes>5 bytes")
	f.Validator = "false %s"
	h.Converge(f, "")
}

func TestStagedPathIsOneArgument(t *testing.T) {
	for _, command := range []string{
		`test -f %s`, `test -f "%s"`, `test -f '%s'`, `test "$(cat %s)" = x`, `: "it's" \'; test -f %s`,
		`test "$(printf %%s- a b)" = a-b- && cmp %s %s`,
	} {
		h := steptest.NewHost(t)
		f := &File{Dest: h.Repo + "/a b'\"$(false);*\n/f", Content: text("x"), Validator: command}
		h.Converge(f, "create; content >1 byte; perms >644")
	}
}

func TestValidateCanRunTheStagedCopy(t *testing.T) {
	h := steptest.NewHost(t)
	f := &File{Dest: h.Repo + "/f", Content: text("#!/bin/sh\n"), Perms: perms(0o755), Validator: "%s --version"}
	h.Converge(f, "create; content >10 bytes; perms >755")
}

func TestValidateMustNameTheFile(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(&File{Validator: "nginx -t"}, "validate")
	h.Refuses(&File{Validator: "printf %%s"}, "validate")
}
