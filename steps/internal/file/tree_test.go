package file

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func declare(h *steptest.Host, names ...string) {
	var things []step.Thing
	for _, name := range names {
		things = append(things, step.Thing{Type: step.PathThing, Name: h.Repo + "/" + name})
	}
	h.Declared = func() []step.Thing { return things }
}

func TestTreeIsMirroredAndRepaired(t *testing.T) {
	h := steptest.NewHost(t)
	declare(h, "d/key")
	h.Sh("mkdir -p src/bin; echo a >src/bin/run; chmod 700 src/bin/run; echo k >src/key; ln -s key src/link")
	d := &Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Repo, Path: "src"}}
	h.Converge(d, "create; perms >755; ./bin >a folder; ./bin/run >a file; ./key >a file; ./link >a link to key")
	h.Expect("diff -r --no-dereference src d; stat -c %a d/bin/run d/key", "755\n644")
	h.Sh("echo b >d/bin/run; touch -r src/bin/run d/bin/run; chmod 777 d/bin; chmod 600 d/key; touch d/stray")
	h.Converge(d, "update; ./bin perms 777>perms 755; ./bin/run 2 bytes>a copy of src/bin/run")
	h.Expect("cat d/bin/run; stat -c %a d/key; ls d/stray; rm d/key; mkdir d/key", "a\n600\nd/stray")
	h.Fails(d, "set purge = true")
	d.Purge = true
	h.Fails(d, "another step's")
	d.Src.Path = "none"
	h.Fails(d, "none")
	h.Expect("ls d/stray", "d/stray")
}

func TestTreeFromTheHostStaysPrivateAndIsVetted(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("chmod 700 .; mkdir src real; ln -s real d; touch src/a src/b; chmod 600 src/a")
	h.Vet = func(dest, _ string) error {
		if strings.HasSuffix(dest, "/d/b") {
			return os.ErrInvalid
		}
		return nil
	}
	_, err := h.Take(t.Context(), &Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Host, Path: h.Repo + "/src"}}, step.Turn{})
	if err == nil || errors.Is(err, step.ErrUntouched) {
		t.Fatalf("got %v, want a failure after a change", err)
	}
	h.Expect("ls -A d/; stat -c %a d/a", "a\n600")
	h.Refuses(&Directory{Dest: "/a/b", Src: &content.Ref{Origin: content.Host, Path: "/a"}}, "src")
}

func TestTreeFromAnotherRepository(t *testing.T) {
	h := steptest.NewHost(t)
	declare(h)
	repo := gittest.New(t)
	repo.Commit(map[string]string{"t/a/run": "#!/bin/sh\n", "t/a.b": "1", "t/.hidden": "2", "other": "3"})
	if err := h.Content.DeclareGit("shared", content.Git{URL: gittest.HTTP(t, repo).URL}); err != nil {
		t.Fatal(err)
	}
	defer h.Content.Close()
	h.Converge(&Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: "shared", Path: "t"}, Purge: true},
		"create; perms >755; ./.hidden >a file; ./a >a folder; ./a/run >a file; ./a.b >a file")
	h.Expect("cat d/a.b d/.hidden; stat -c %a d/a.b d/a/run", "12644\n755")
}

func TestPurgeSparesWhatIsDeclaredAndFollowsNoLink(t *testing.T) {
	h := steptest.NewHost(t)
	h.FS.BackupDir = t.TempDir()
	h.Sh(`chmod 700 .; umask 022; mkdir -p d/own d/above d/stray/deep out; ln -s d alias; ln -s ../out d/link; ln -s ../out d/way
		touch d/own/data d/above/kept d/above/extra d/aliased out/f; echo old >d/stray/deep/f`)
	declare(h, "d", "d/own", "d/above/kept", "alias/aliased", "d/way/f")
	d := &Directory{Dest: h.Repo + "/d", Purge: true}
	h.Converge(d, "update; ./above/extra a file>absent; ./link a symbolic link>absent; ./stray a folder with 2 in it>absent")
	h.Expect(`find d out ! -type d | sort | xargs; cat "$1$PWD"/d/stray/deep/f/*`, "d/above/kept d/aliased d/own/data d/way out/f\nold", h.FS.BackupDir)
	d.Absent = true
	h.Fails(d, "another step's")
	declare(h, "d")
	h.Converge(d, "remove; dest a folder with 6 in it>absent")
	h.Expect("ls out", "f")
}

func TestPurgeRefusesSystemFolders(t *testing.T) {
	h := steptest.NewHost(t)
	for _, dest := range []string{"/", "/etc", "/usr/lib", "/home"} {
		h.Refuses(&Directory{Dest: dest, Purge: true}, "purge")
	}
	h.Sh("chmod 700 .; ln -s /usr link")
	if _, err := h.Plan(&Directory{Dest: h.Repo + "/link", Purge: true}); err == nil || !strings.Contains(err.Error(), "system folder /usr") {
		t.Fatal(err)
	}
}

func TestPurgeSetsAsideWhatIsTooLargeToBackUp(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	h.Sh("mkdir -p d/deep gone; echo dump | tee d/deep/big >gone/big; truncate -s 65M d/deep/big gone/big")
	d := &Directory{Dest: h.Repo + "/d", Purge: true}
	h.Converge(d, "update; ./deep a folder with 1 in it>absent")
	h.Warned("kept as " + h.Repo + "/d/.hpt-kept/deep/big/")
	h.NextRun()
	h.Converge(d, "")
	d.Absent = true
	h.Fails(d, "holds files of which there is no backup")
	h.Converge(&Directory{Dest: h.Repo + "/gone", Purge: true, Absent: true}, "remove; dest a folder with 1 in it>absent")
	h.Expect("ls . d | xargs; head -qn 1 d/.hpt-kept/deep/big/* .hpt-kept/gone/big/*", ".: d d:\ndump\ndump")
}

func TestOnlyWhatAPurgeFindsFirstIsKeptForGood(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	for _, name := range []string{"first", "later"} {
		h.Sh("mkdir -p d; touch d/" + name)
		h.Converge(&Directory{Dest: h.Repo + "/d", Purge: true}, "update; ./"+name+" a file>absent")
		h.Sh(`cd "$1$PWD/d/$2"; mv * 20200101T000000.000000Z`, h.FS.BackupDir, name)
		h.NextRun()
	}
	h.NextRun()
	h.Expect(`ls "$1$PWD/d"`, "first", h.FS.BackupDir)
}

func TestPurgeSparesTheLinksThatSystemctlMakes(t *testing.T) {
	h := steptest.NewHost(t)
	h.KeepBackups()
	h.Sh(`mkdir -p src d/a.target.wants d/b.service.requires d/c.target.upholds; ln -s /dev/null src/ours.service; cd d
		for folder in *; do ln -s /lib/systemd/system/x@.service $folder/x@1.service; done
		ln -s /lib/systemd/system/ssh.service sshd.service; ln -s /dev/null masked.timer; ln -s /etc/motd stray; touch old.service a.target.wants/note`)
	d := &Directory{Dest: h.Repo + "/d", Src: &content.Ref{Origin: content.Repo, Path: "src"}, Purge: true}
	take(t, h, d, step.Turn{})
	h.Sh("rm src/ours.service")
	h.Converge(d, "update; ./ours.service a symbolic link>absent")
	h.Expect("cd d; find * ! -type d | xargs", "a.target.wants/x@1.service b.service.requires/x@1.service c.target.upholds/x@1.service masked.timer sshd.service")
}
