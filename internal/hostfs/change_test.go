package hostfs

import (
	"os"
	"strings"
	"testing"
)

// newManaged returns a fixture that keeps backups in kept, and records in written.
func newManaged(t *testing.T, setup string) fixture {
	f := newFixture(t, setup)
	f.BackupDir, f.WrittenDir = f.dir+"/kept", f.dir+"/written"
	return f
}

func (f fixture) nextRun() fixture {
	f.InvalidateCache()
	*f.FS = FS{BackupDir: f.BackupDir, WrittenDir: f.WrittenDir}
	return f
}

var newFile = ChangeOptions{WriteOptions: WriteOptions{NewPerms: 0o644}}

func (f fixture) replace(name, text string) {
	f.t.Helper()
	f.must(f.Replace(f.dir+"/"+name, strings.NewReader(text), newFile))
}

func (f fixture) withJournal() fixture {
	f.Journal = &Journal{Dir: f.t.TempDir() + "/journal"}
	return f
}

func TestOnlyTheAgentsOwnContentGoesWithoutACopy(t *testing.T) {
	f := newManaged(t, "touch kept; echo declared >adopted; echo theirs >edited")
	f.BackupDir += "/blocked"
	f.replace("own", "1\n")
	f.must(f.Edit(f.dir+"/own", []byte("1\n2\n"), newFile))
	f.replace("drifted", "1\n")
	f.expect("echo drift >drifted", "")
	f.Adopt(f.dir+"/adopted", Declaration{Whole: true})
	f.must(f.Edit(f.dir+"/edited", []byte("theirs\nours\n"), newFile))
	for _, name := range []string{"own", "drifted", "adopted", "edited"} {
		f.replace(name, "new\n")
	}
	f.expect("cd .hpt-kept; ls; cat */*", "adopted\ndrifted\nedited\ndeclared\ndrift\ntheirs\ntheirs\nours")
}

func TestAPlantedAsideFolderIsNotUsed(t *testing.T) {
	for _, plant := range []string{"mkdir -m 777 .hpt-kept", "mkdir out; ln -s out .hpt-kept", "touch .hpt-kept"} {
		f := newManaged(t, "truncate -s 65M f; "+plant)
		f.must(f.Delete(f.dir+"/f", ChangeOptions{}))
		f.expect("test ! -e f; stat -c %a .hpt-kept-*; find . -size 65M | wc -l; ls .hpt-kept-*", "700\n1\nf")
	}
}

func TestAChangeFailsIfTheOldFileCanBeKeptNowhere(t *testing.T) {
	// A file has the place of the folder that f would go in.
	f := newManaged(t, "truncate -s 65M f; mkdir -m 700 .hpt-kept; touch .hpt-kept/f")
	f.fails(f.Delete(f.dir+"/f", newFile), "nor set it aside")
	f.fails(f.Replace(f.dir+"/f", strings.NewReader("new"), newFile), "nor set it aside")
	f.expect("find . -size 65M", "./f")
}

func TestRollbackSparesWhatOthersHaveWritten(t *testing.T) {
	f := newManaged(t, "echo old | tee replaced removed >clean").withJournal()
	for _, name := range []string{"made", "replaced", "clean", "twice"} {
		f.replace(name, "bad\n")
	}
	f.must(f.Edit(f.dir+"/twice", []byte("bad\nworse\n"), newFile))
	f.must(f.Delete(f.dir+"/removed", newFile))
	f.must(f.ReplaceWithLink(f.dir+"/link", "a", newFile))
	f.expect("rm link; echo theirs | tee made replaced removed >link", "")
	f.must(f.Edit(f.dir+"/made", []byte("theirs\nours\n"), newFile))
	const spared = ": something else has written to it since"
	f.wantUndone("made"+spared, "replaced"+spared, "removed"+spared, "link"+spared)
	f.expect("test ! -e twice; cat clean made replaced removed link | xargs", "old theirs ours theirs theirs theirs")
}

func TestRollbackBringsBackWhatWasSetAside(t *testing.T) {
	f := newManaged(t, "mkdir d; echo dump | tee d/purged >replaced; truncate -s 65M d/purged replaced").withJournal()
	f.replace("replaced", "bad")
	f.must(f.Delete(f.dir+"/d/purged", ChangeOptions{AsideIn: f.dir}))
	f.must(f.Delete(f.dir+"/d", ChangeOptions{AsideIn: f.dir}))
	f.wantUndone()
	f.expect("head -qn 1 d/purged replaced; stat -c %h replaced; test ! -e .hpt-kept", "dump\ndump\n1")
}

func TestRollbackWithoutDigestsDestroysNothingThatItCannotBackUp(t *testing.T) {
	f := newManaged(t, ":").withJournal()
	f.change(f.JournalPath, "small", "echo data >small")
	f.change(f.JournalPath, "big", "truncate -s 65M big")
	f.wantUndone("larger than 64 MiB")
	f.expect(`test ! -e small; ls big; cat "kept$PWD"/small/*`, "big\ndata")
}

func TestRollbackRestoresWhatIsKnownOfAFile(t *testing.T) {
	f := newManaged(t, ":")
	f.must(f.Replace(f.dir+"/f", strings.NewReader("hunter2"), ChangeOptions{WriteOptions: newFile.WriteOptions, Secret: true}))
	f.replace("lines", "a\n")
	f.nextRun().withJournal().replace("f", "public")
	f.must(f.Edit(f.dir+"/lines", []byte("a\nb\n"), newFile))
	f.wantUndone()
	if secret := f.HoldsSecret(f.dir + "/f"); !secret || !f.Provenance(f.dir+"/f").Ours || !f.Provenance(f.dir+"/lines").Ours {
		t.Errorf("secret is %t, and the files are %+v and %+v", secret, f.Provenance(f.dir+"/f"), f.Provenance(f.dir+"/lines"))
	}
}

func TestAdoptWritesNothingUntilTheRunEnds(t *testing.T) {
	f := newManaged(t, "echo a >f")
	f.Adopt(f.dir+"/f", Declaration{Whole: true})
	f.expect("ls", "f")
	f.EndRun()
	before, err := os.Stat(f.WrittenDir)
	f.must(err)
	f.nextRun().Adopt(f.dir+"/f", Declaration{Whole: true})
	f.EndRun()
	after, err := os.Stat(f.WrittenDir)
	f.must(err)
	if !f.Provenance(f.dir+"/f").Ours || !after.ModTime().Equal(before.ModTime()) {
		t.Error("the file was not recorded, or was recorded again")
	}
}
