package hostfs

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// No test host enforces SELinux. Without it a label is a plain attribute, which
// real root can set, and a script answers in the place of the policy.
func TestNewThingsAreLabelledByTheirFinalName(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t, "touch old; setfattr -n security.selinux -v kept old")
	f.policy = &policy{lookup: []string{"/bin/sh", "-c", `class=$3; shift 3; for p; do echo "$class:${p##*/}"; done`, "sh"}}
	f.must(f.write("old", "", WriteOptions{}))
	f.must(f.write("new", "", WriteOptions{}))
	f.must(f.MkdirAll(f.dir+"/folder", Meta{}))
	f.must(f.Symlink(f.dir+"/link", "old", nil))
	stage, err := f.Stage(f.dir + "/tree")
	f.must(err)
	f.must(stage.Root.WriteFile("leaf", nil, 0o600))
	f.must(stage.Swap())
	f.drain(stage, nil)
	f.expect(`getfattr -h --only-values -n security.selinux old new folder link tree tree/leaf | tr '\0' ' '`,
		"keptfile:new dir:folder lnk_file:link dir:tree file:leaf")

	f.policy.lookup = []string{"/bin/false"}
	f.fails(f.write("refused", "", WriteOptions{}), "SELinux label")
	f.expect("ls -A | xargs", "folder link new old tree")
}
