package hostfs

import (
	"errors"
	"testing"
)

func TestOnlyNewNamesShareTheSyncOfTheirFolder(t *testing.T) {
	f := newFixture(t, "mkdir a b c; echo old >b/f")
	f.must(f.write("c/f", "at once", WriteOptions{}))
	f.must(f.WithDeferredSync(func() error {
		return errors.Join(
			f.write("b/f", "new", WriteOptions{}), f.write("a/1", "1", WriteOptions{}), f.write("a/2", "2", WriteOptions{}),
			f.Symlink(f.dir+"/a/link", "1", nil), f.MkdirAll(f.dir+"/a/sub", Meta{}),
		)
	}))
	f.must(f.write("c/g", "at once", WriteOptions{}))
	f.expect("cat a/link a/2 b/f; ls a/sub", "12new")
	for _, d := range f.unsynced {
		if len(f.unsynced) != 1 || d.path != f.dir+"/a" {
			t.Errorf("%s is among %d folders that wait for a sync, want only a", d.path, len(f.unsynced))
		}
	}
	waiting := len(f.unsynced)
	if f.must(f.Sync()); waiting == 0 || len(f.unsynced) > 0 {
		t.Errorf("%d folders waited before Sync, and %d after", waiting, len(f.unsynced))
	}
}

func TestAReplacementWaitsForTheNewNamesBeforeIt(t *testing.T) {
	f := newFixture(t, "mkdir releases; ln -s releases/1 current")
	f.must(f.WithDeferredSync(func() error {
		return errors.Join(f.MkdirAll(f.dir+"/releases/2", Meta{}), f.Symlink(f.dir+"/current", "releases/2", nil))
	}))
	if len(f.unsynced) > 0 {
		t.Error("a power cut could leave the link without its folder")
	}
}
