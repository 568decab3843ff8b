package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

// converged makes one resource of each kind by hand. In its account files, whoever
// runs the test is root.
func converged(t *testing.T) (system, *workload.Workload) {
	dir := t.TempDir()
	s := system{etc: dir + "/etc", managed: dir + "/managed"}
	in(t, dir, `umask 022; chmod g-s .; mkdir etc managed; cd managed
		printf 'a = 1\n' >file; ln -s file link; echo 'b = 2' >lines; touch done; cd ../etc
		printf 'root:x:%d:0:::/bin/sh\nann:x:4242:4242:::/bin/bash\n' "$(id -u)" >passwd
		printf 'root:x:%d:\nops:x:4243:ann\n' "$(id -g)" >group`)
	root := workload.Owner{User: "root", Group: "root"}
	return s, &workload.Workload{
		Groups:   []string{"ops"},
		Users:    []workload.User{{Name: "ann", Group: "ops"}},
		Folders:  []workload.Folder{{Path: s.managed, Owner: root}},
		Files:    []workload.File{{Path: s.managed + "/file", Content: "a = 1\n", Owner: root}},
		Links:    []workload.Link{{Path: s.managed + "/link", Target: "file"}},
		Lines:    []workload.Line{{Path: s.managed + "/lines", Text: "b = 2"}},
		Commands: []workload.Command{{Creates: s.managed + "/done"}},
	}
}

func in(t *testing.T, dir, script string) {
	t.Helper()
	if _, err := shell(fmt.Sprintf("cd '%s'; %s", dir, script)); err != nil {
		t.Fatal(err)
	}
}

func TestStateCheckSeesEachKindOfDifference(t *testing.T) {
	for script, want := range map[string]string{
		"true":                                "",
		"echo 'a = 2' >managed/file":          "managed/file is",
		"chmod 600 managed/file":              "managed/file is -rw-------",
		"chmod 700 managed":                   "managed is drwx------",
		"ln -sf lines managed/link":           "managed/link is",
		"echo 'b = 2' >>managed/lines":        "managed/lines is",
		"rm managed/done":                     "managed/done is missing",
		"touch managed/backup":                "managed/backup should not exist",
		"sed -i s/^root/bob/ etc/passwd":      " bob:root ",
		"sed -i s/^root/staff/ etc/group":     " root:staff ",
		"sed -i s/bash/dash/ etc/passwd":      "user ann is /bin/dash",
		"sed -i s/:ann/:/ etc/group":          "user ann is /bin/bash in []",
		"sed -i /^ann/d etc/passwd":           "user ann is missing",
		"sed -i /^ops/d etc/group":            "group ops is missing",
		"rm managed/file; mkdir managed/file": "managed/file is d",
	} {
		s, w := converged(t)
		in(t, filepath.Dir(s.etc), script)
		got := strings.Join(s.differences(w), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("after %s, got %q, want %q", script, got, want)
		}
	}
}

func TestStampsSeeARewriteWithTheSameContent(t *testing.T) {
	s, w := converged(t)
	before := s.stamps()
	if got := before.differences(s.stamps()); len(got) > 0 {
		t.Fatalf("with nothing done: %q", got)
	}
	in(t, s.etc, "cp -p passwd new; mv new passwd; cd ../managed; cp -p file ../new; mv ../new file")
	got := strings.Join(before.differences(s.stamps()), "\n")
	if !strings.Contains(got, "etc/passwd is") || !strings.Contains(got, "managed/file is") || len(s.differences(w)) > 0 {
		t.Errorf("got %q, and the state differs by %q", got, s.differences(w))
	}
}

func TestSpoilingShowsOnlyInTheContent(t *testing.T) {
	s, w := converged(t)
	path := w.Files[0].Path
	in(t, s.managed, "touch -d 2020-01-01 file")
	before, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := spoil(path); err != nil {
		t.Fatal(err)
	}
	after, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if !os.SameFile(before, after) || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) || after.Mode() != before.Mode() {
		t.Errorf("was %+v, is %+v", before, after)
	}
	if got := s.differences(w); len(got) != 1 {
		t.Errorf("the state differs by %q, want the one file", got)
	}
}
