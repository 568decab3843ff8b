package hostfs

import (
	"testing"

	"golang.org/x/sys/unix"
)

func cannotExchange(entry, entry) error { return unix.EINVAL }

func TestStageSwapsWholeFolders(t *testing.T) {
	for _, swap := range []func(a, b entry) error{exchange, cannotExchange} {
		f := newFixture(t, "mkdir outside; touch outside/kept")
		for _, version := range []string{"one", "two"} {
			stage, err := f.Stage(f.dir + "/d")
			f.must(err)
			_, err = f.Stage(f.dir + "/d")
			f.fails(err, "another process")
			f.must(stage.Root.WriteFile(version, nil, 0o600))
			f.must(stage.swapBy(swap))
			f.drain(stage, func(TreeEntry) Disposition { return Delete })
			f.expect("ls -A d; ls -A; ls outside; ln -s ../outside d/link", version+"\nd\noutside\nkept")
		}
	}
}

func TestAnyWriteClearsWhatKillsLeftInItsFolder(t *testing.T) {
	staged := func(name string) string { return entry{name: name}.staged().name }
	f := newFixture(t, "touch .hpt-mine.tmp "+staged("a")+"; ln -s . "+staged("b")+"; mkdir -p "+staged("c")+"/hpt-new/deep "+staged("renamed")+"/data")
	f.must(f.write("other", "", WriteOptions{}))
	f.expect("ls "+staged("renamed")+"; rm -r "+staged("renamed")+"; ls -A", "data\n.hpt-mine.tmp\nother")
}
