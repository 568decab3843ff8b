package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestDirectoryIsCreatedAndRepaired(t *testing.T) {
	h := steptest.NewHost(t)
	d := &Directory{Dest: h.Repo + "/a/d", Perms: perms(0o1770)}
	h.Converge(d, "create; perms >1770")
	h.Converge(d, "")
	h.Expect("stat -c %a a a/d; chmod 0700 a/d; touch a/d/f; chmod 604 a/d/f", "755\n1770")
	h.Converge(&Directory{Dest: d.Dest}, "")
	h.Converge(d, "update; perms 700>1770")
	h.Expect("stat -c %a a/d a/d/f", "1770\n604")
}

func TestDirectoryAndWhatIsInItsWay(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("chmod 700 .; mkdir -m 700 real; ln -s real link; ln -s none dangling; touch file")
	h.Converge(&Directory{Dest: h.Repo + "/link", Perms: perms(0o750)}, "update; perms 700>750")
	h.Expect("stat -c %a real; readlink link", "750\nreal")
	h.Fails(&Directory{Dest: h.Repo + "/dangling"}, "it is a symbolic link")
	h.Fails(&Directory{Dest: h.Repo + "/file"}, "it is a file")
}
