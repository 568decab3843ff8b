package file

import (
	"testing"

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
	if h.Leftover(Kind(), f, false) != nil {
		t.Fatal("an adopted file would be pruned")
	}
	h.Converge(h.Leftover(DirectoryKind(), &Directory{Dest: h.Repo + "/full"}, true), "")
	h.Warned("not empty")
	h.Converge(h.Leftover(Kind(), link, true), "")
	h.Warned("it is a symbolic link")
	h.Converge(h.Leftover(SymlinkKind(), link, true), "remove; dest a symbolic link>absent")
	h.Converge(h.Leftover(Kind(), f, true), "remove; dest a file>absent")
	h.Expect("ls", "full")
}

func TestFailedBackupWarnsAndGoesOn(t *testing.T) {
	h := steptest.NewHost(t)
	h.FS.BackupDir = h.Repo + "/blocked/backups"
	h.Sh("echo old >f; touch blocked")
	h.Converge(&File{Dest: h.Repo + "/f", Content: text("new")}, "update; content 4 bytes>3 bytes")
	h.Warned("going on without a backup")
}
