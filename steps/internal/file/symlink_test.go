package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestSymlinkReplacesOnlyLinksUnlessForced(t *testing.T) {
	h := steptest.NewHost(t)
	h.FS.BackupDir = h.Repo + "/kept"
	s := &Symlink{Dest: h.Repo + "/d/link", Target: new("../none")}
	h.Converge(s, "create; target >../none")
	h.Sh("mkdir folder; ln -sfn ../folder d/link")
	h.Converge(s, "update; target ../folder>../none")
	h.Expect("ls -A folder; rm d/link; echo mine >d/link", "")
	h.Fails(s, "set force = true")
	s.Force = true
	h.Converge(s, "replace; target (a file)>../none")
	h.Expect(`readlink d/link; cat "kept$PWD"/d/link/*Z; rm d/link; mkdir -p d/link/data`, "../none\nmine")
	h.Fails(s, "not empty")
	h.Refuses(&Symlink{Dest: "/a/b"}, "target")
	h.Refuses(&Symlink{Dest: "/a/b", Target: new("b")}, "target")
}
