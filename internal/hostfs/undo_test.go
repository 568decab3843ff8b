package hostfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func newJournaled(t *testing.T, setup string) fixture {
	f := newFixture(t, setup)
	f.Journal = &Journal{Dir: t.TempDir() + "/journal"}
	return f
}

// undo reads the journal anew, as the run after a kill would. It does so twice,
// since that must do no harm, and returns what was not undone.
func (f fixture) undo() (left []string) {
	for range 2 {
		f.InvalidateCache()
		paths, faults := f.Undo(&Journal{Dir: f.Journal.Dir}, func(Journaled) error { return nil })
		left = nil
		for _, path := range paths {
			if path.Err != nil {
				left = append(left, filepath.Base(path.Path)+": "+path.Err.Error())
			}
		}
		for _, fault := range faults {
			left = append(left, fault.Error())
		}
	}
	return left
}

func (f fixture) wantUndone(want ...string) {
	f.t.Helper()
	if got := f.undo(); !slices.EqualFunc(got, want, strings.Contains) {
		f.t.Fatalf("not undone: got %q, want %q", got, want)
	}
}

// change journals a path, and has a script change it.
func (f fixture) change(journal func(string) error, name, script string) {
	f.t.Helper()
	f.must(journal(f.dir + "/" + name))
	f.expect(script, "")
	f.InvalidateCache()
}

func (f fixture) editLines(name, text string) {
	f.t.Helper()
	f.must(f.Edit(f.dir+"/"+name, []byte(text), newFile))
}

func TestUndoPutsBackWhatWasThereFirst(t *testing.T) {
	const look = `find . -printf '%p %y %m %l\n' | sort; grep -ra . . | sort`
	before := t.TempDir() + "/before"
	f := newJournaled(t, `mkdir real gone; echo 1 >real/f; echo 2 >gone/f; echo 3 >file; echo 4 >"$(printf 'caf\351')"
		ln -s real link; chmod 640 file; (`+look+") >"+before)
	f.change(f.JournalMeta, "file", "chmod 600 file")
	f.change(f.JournalPath, "file", "echo changed >file")
	f.change(f.JournalPath, "file", "rm file; mkdir file")
	f.change(f.JournalPath, "file/inside", "touch file/inside")
	f.change(f.JournalPath, "caf\xe9", "rm caf*")
	f.change(f.JournalMeta, "gone", "chmod 700 gone")
	f.change(f.JournalPath, "gone/f", "rm gone/f")
	f.change(f.JournalPath, "gone", "rmdir gone; ln -s real gone")
	f.change(f.JournalPath, "link", "rm link; mkdir link")
	f.change(f.JournalPath, "link/f", "touch link/f")
	f.change(f.JournalMissing, "new/deep", "mkdir -p new/deep")
	f.wantUndone()
	f.expect("("+look+") | diff "+before+" -", "")
}

func TestUndoTakesBackOnlyItsOwnLines(t *testing.T) {
	f := newJournaled(t, `printf 'a {\n}\nb {\n}\nport 1\nlast' >conf; printf 'x\r\ny' >alone`)
	f.editLines("conf", "a {\n}\nb {\n}\nport 2\nlast")
	f.expect("sed -i '1i theirs' conf", "")
	f.editLines("conf", "theirs\na {\n}\nb {\n}\nport 2\nlast\nours\n")
	f.editLines("alone", "x\r\ny\r\nours\r\n")
	f.editLines("made", "ours\n")
	f.editLines("shared", "ours\n")
	f.expect("echo later | tee -a conf >>shared", "")
	f.wantUndone()
	f.expect(`printf 'x\r\ny' | cmp - alone; ls; cat shared conf`, "alone\nconf\nshared\nlater\ntheirs\na {\n}\nb {\n}\nport 1\nlast\nlater")
}

func TestUndoNamesWhatItCannotPutBack(t *testing.T) {
	f := newJournaled(t, "truncate -s 65M big locked; echo 1 >damaged; echo 1 >fine")
	f.change(f.JournalPath, "damaged", "echo 2 >damaged")
	f.change(f.JournalPath, "big", "echo 2 >big")
	f.change(f.JournalMeta, "locked", "chmod 600 locked")
	f.change(f.JournalMissing, "used", "mkdir used; touch used/theirs")
	f.change(f.JournalPath, "fine", "echo 2 >fine")
	f.expect("truncate -s -1 "+f.Journal.Dir+"/000001", "")
	f.wantUndone("big: its old content could not be kept: it is larger than 64 MiB", "used: the folder is not empty", "is damaged")
	f.expect("cat damaged big fine; stat -c %a locked; ls used", "2\n2\n1\n644\ntheirs")
}

func TestAFullJournalSaysWhatItLacks(t *testing.T) {
	f := newJournaled(t, "echo 1 | tee a b >c")
	f.change(f.JournalPath, "a", "echo 2 >a")
	f.Journal.size = maxJournalSize
	f.change(f.JournalPath, "b", "echo 2 >b")
	f.Journal.records = make([]*record, maxRecords)
	f.change(f.JournalPath, "c", "echo 2 >c")
	f.wantUndone("limit of 256 MiB", "more than 10000 paths")
	f.expect("cat a b c; stat -c %a "+f.Journal.Dir+" "+f.Journal.Dir+"/000001", "1\n2\n2\n700\n600")
}

func TestUndoLeavesWhatItIsToSpare(t *testing.T) {
	f := newJournaled(t, "echo a | tee grown >cut")
	f.editLines("grown", "a\nb\n")
	f.editLines("cut", "")
	f.Undo(f.Journal, func(path Journaled) error {
		if path.OnlyAdded {
			return nil
		}
		return errors.New("spared")
	})
	f.expect("grep '' grown cut", "grown:a")
}

func TestUndoRestoresOwnersAndACLs(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	const look = "getfacl -R d; getfattr -d d/f; stat -c %U:%G link"
	f := newJournaled(t, `mkdir d; touch d/f; chown -R daemon:adm d; setfacl -R -m u:bin:rw d; setfacl -d -m u:sys:r d
		setfattr -n user.note -v hi d/f; ln -s /etc link; chown -h daemon link; (`+look+") >before")
	for _, name := range []string{"d/f", "d", "link"} {
		f.must(errors.Join(f.JournalPath(f.dir+"/"+name), os.Remove(f.dir+"/"+name)))
		f.InvalidateCache()
	}
	f.wantUndone()
	f.expect("("+look+") | diff before -", "")
}
