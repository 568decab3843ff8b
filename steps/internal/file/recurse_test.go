package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestRecurseFollowsNoLinkAndSparesWhatIsNotItsOwn(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`umask 077; mkdir -p d/sub d/.ssh d/other out; touch d/a d/sub/b d/.ssh/key d/other/c d/own out/e
		ln -s ../out d/link; ln -s ../out/e d/sub/link; mkfifo d/pipe`)
	h.Declare(&Directory{Dest: h.Repo + "/d/other"}, &File{Dest: h.Repo + "/d/own"})
	d := &Directory{Dest: h.Repo + "/d", Recurse: true, Perms: new(step.Perms(0o750)), FilePerms: new(step.Perms(0o640))}
	h.Converge(d, "update; perms 700>750; ./a perms 600>perms 640; ./sub perms 700>perms 750; ./sub/b perms 600>perms 640")
	h.Expect("stat -c %a d/a d/sub d/sub/b | xargs", "640 750 640")
	h.Expect("find d/.ssh d/other d/own d/pipe out -perm /077", "")
	h.Converge(d, "")
}

func TestRecurseSetsTheModesOfAMirror(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("mkdir -p src/sub; echo a >src/sub/a")
	d := &Directory{
		Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Repo, Path: "src"},
		Recurse: true, Perms: new(step.Perms(0o770)), FilePerms: new(step.Perms(0o660)),
	}
	h.Converge(d, "create; perms >770; ./sub >a folder; ./sub/a >a file")
	h.Sh("chmod 600 d/sub/a; install -m 644 /dev/null d/sub/upload")
	h.Converge(d, "update; ./sub/a perms 600>perms 660; ./sub/upload perms 644>perms 660")
	h.Expect("stat -c %a d/sub d/sub/a d/sub/upload | xargs", "770 660 660")
}

func TestRecurseChangesOwnersInABusyFolder(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("mkdir -p d/sub; touch d/sub/a d/gone; chmod 4755 d/sub/a; ln -s /etc/shadow d/link")
	d := &Directory{Dest: h.Repo + "/d", Recurse: true, User: "daemon"}
	change, err := h.Plan(d)
	if err != nil {
		t.Fatal(err)
	}
	h.Sh("rm d/gone; install -o nobody /dev/null d/upload")
	if err := change.Apply(t.Context()); err != nil {
		t.Fatal(err)
	}
	h.Expect("stat -c '%U %a' d/sub/a; stat -c %U d/sub d/link /etc/shadow | xargs", "daemon 755\ndaemon root root")
	if left, err := d.Check(t.Context(), h.Host, step.Turn{Applied: true}); err != nil || left.Action != "" {
		t.Fatalf("a new upload fails the step: %s, %v", steptest.Describe(left), err)
	}
	h.Converge(d, "update; ./upload user nobody>user daemon")
}

func TestRecurseNeedsAPurposeAndAFolderOfItsOwn(t *testing.T) {
	h := steptest.NewHost(t)
	h.Refuses(&Directory{Dest: "/var/lib", Recurse: true, User: "daemon"}, "recurse")
	h.Refuses(&Directory{Dest: "/srv/app", Recurse: true}, "recurse")
	h.Refuses(&Directory{Dest: "/srv/app", FilePerms: new(step.Perms(0o640))}, "file_perms")
}

func TestRecurseLeavesNewFilesOfTheAgentsUserToTheNextRun(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("mkdir d; install -m 600 /dev/null d/log")
	d := &Directory{Dest: h.Repo + "/d", Recurse: true, FilePerms: new(step.Perms(0o640))}
	for settled, want := range map[bool]step.Action{false: step.Update, true: ""} {
		if left, err := d.Check(t.Context(), h.Host, step.Turn{Applied: true, Settled: settled}); err != nil || left.Action != want {
			t.Errorf("settled is %v: got %q and %v, want %q", settled, left.Action, err, want)
		}
	}
}
