package file

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestAbsentRemovesOnlyWhatItNames(t *testing.T) {
	h := steptest.NewHost(t)
	h.FS.BackupDir = t.TempDir()
	h.Sh("echo old >f; mkdir -p full/data empty; ln -s full link")
	h.Fails(&File{Dest: h.Repo + "/empty", Absent: true}, "it is a folder")
	h.Fails(&Symlink{Dest: h.Repo + "/f", Absent: true}, "it is a file")
	h.Fails(&Directory{Dest: h.Repo + "/full", Absent: true}, "not empty")
	h.Fails(&Directory{Dest: h.Repo + "/link", Absent: true, Purge: true}, "it is a symbolic link")
	h.Converge(&File{Dest: h.Repo + "/f/below", Absent: true}, "")
	h.Converge(&File{Dest: h.Repo + "/f", Absent: true, User: "long-gone"}, "remove; dest a file>absent")
	h.Converge(&File{Dest: h.Repo + "/link", Absent: true}, "remove; dest a symbolic link>absent")
	h.Converge(&Directory{Dest: h.Repo + "/empty", Absent: true}, "remove; dest a folder>absent")
	h.Expect(`ls; ls full; cat "$1$PWD"/f/*`, "full\ndata\nold", h.FS.BackupDir)
}

func TestPruningSparesWhatIsNotOurs(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("touch f; mkdir -p full/data; ln -s f link")
	f, link := &File{Dest: h.Repo + "/f"}, &Symlink{Dest: h.Repo + "/link"}
	if h.Orphan(Kind(), f, false) != nil {
		t.Fatal("an adopted file would be pruned")
	}
	h.Converge(h.Orphan(DirectoryKind(), &Directory{Dest: h.Repo + "/full"}, true), "")
	h.Warned("not empty")
	h.Converge(h.Orphan(Kind(), link, true), "")
	h.Warned("it is a symbolic link")
	h.Converge(h.Orphan(SymlinkKind(), link, true), "remove; dest a symbolic link>absent")
	h.Converge(h.Orphan(Kind(), f, true), "remove; dest a file>absent")
	h.Expect("ls", "full")
}

func TestPruningSparesWhatOthersHaveWritten(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	same, edited, log := &File{Dest: h.Repo + "/same", Content: text("a")}, &File{Dest: h.Repo + "/edited", Content: text("a")}, &File{Dest: h.Repo + "/log"}
	link := &Symlink{Dest: h.Repo + "/link", Target: new("a")}
	h.Converge(same, "create; content >1 byte; perms >644")
	h.Converge(edited, "create; content >1 byte; perms >644")
	h.Converge(log, "create; perms >644")
	h.Converge(link, "create; target >a")
	h.Sh("printf b >edited; echo entry >log; ln -sfn b link")
	for _, left := range []step.Step{h.Orphan(Kind(), edited, true), h.Orphan(Kind(), log, true), h.Orphan(SymlinkKind(), link, true)} {
		h.Converge(left, "")
		h.Warned("something else has written to it")
	}
	h.Converge(h.Orphan(Kind(), same, true), "remove; dest a file>absent")
	h.Expect("ls", "edited\nlink\nlog")
}

func TestPruningKnowsFilesFromBeforeThereWereRecords(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	h.Sh("printf a | tee same edited >unseen")
	for _, name := range []string{"same", "edited"} {
		h.Converge(&File{Dest: h.Repo + "/" + name, Content: text("a")}, "")
	}
	h.NextRun()
	h.Sh("printf b >edited")
	for name, want := range map[string]string{"same": "remove; dest a file>absent", "unseen": "remove; dest a file>absent", "edited": ""} {
		h.Converge(h.Orphan(Kind(), &File{Dest: h.Repo + "/" + name}, true), want)
	}
	h.Expect(`ls; cat "$1$PWD"/unseen/*`, "edited\na", h.FS.BackupDir)
}

func TestWhatCannotBeBackedUpIsSetAside(t *testing.T) {
	for change, at := range map[string]func(dest string) step.Step{
		"update; content 4 bytes>3 bytes": func(dest string) step.Step { return &File{Dest: dest, Content: text("new")} },
		"remove; dest a file>absent":      func(dest string) step.Step { return &File{Dest: dest, Absent: true} },
		"replace; target (a file)>x":      func(dest string) step.Step { return &Symlink{Dest: dest, Target: new("x"), Force: true} },
	} {
		h := steptest.NewHost(t)
		h.FS.BackupDir = h.Repo + "/blocked/backups"
		h.Sh("echo old >f; touch blocked")
		h.Converge(at(h.Repo+"/f"), change)
		h.Warned("it is kept as " + h.Sh(`echo "$PWD"/.hpt-kept/f/*`))
		h.Expect("cat .hpt-kept/f/*; stat -c %a .hpt-kept", "old\n700")
	}
}
