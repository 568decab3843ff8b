package hostfs

import (
	"io/fs"
	"testing"
)

// drain finishes and closes a stage, and returns how much it set aside.
func (f fixture) drain(stage *Stage, disposition func(TreeEntry) Disposition) int {
	f.t.Helper()
	aside, err := stage.Drain(Classifier{Index: "index", Open: func(string) (func(TreeEntry) Disposition, error) { return disposition, nil }})
	f.must(err)
	f.must(stage.Close())
	return len(aside)
}

// carryAll stages a copy of d that leaves out the file "old".
func (f fixture) carryAll() *Stage {
	f.t.Helper()
	stage, err := f.Stage(f.dir + "/d")
	f.must(err)
	f.must(f.WalkTree(f.dir+"/d", func(e TreeEntry) error {
		if e.Name != "old" && e.Type != fs.ModeDir {
			return stage.Carry(e)
		}
		if stage.Discard(e); e.Type != fs.ModeDir {
			return nil
		}
		return stage.Root.MkdirAll(e.Name, 0o755)
	}))
	return stage
}

func moveAllButOld(e TreeEntry) Disposition {
	if e.Name == "old" {
		return SetAside
	}
	return Move
}

func TestWhatIsWrittenDuringASwapIsKept(t *testing.T) {
	for _, swap := range []func(a, b entry) error{exchange, cannotExchange} {
		f := newFixture(t, "mkdir -p d/data; cd d; echo 1 | tee old data/log data/saved data/lock data/journal >data/both")
		stage := f.carryAll()
		f.expect(`cd d; echo edited >>old; cd data; echo 2 >>log; echo 2 >new; mv new saved; rm lock
			mkdir late; echo 3 | tee late/f >upload; echo before >new; mv new both`, "")
		f.must(stage.swapBy(swap))
		f.expect("cd d/data; rm journal; echo after >new; mv new both", "")
		if aside := f.drain(stage, moveAllButOld); aside != 2 {
			t.Errorf("%d files were set aside", aside)
		}
		f.expect("cd d; grep -r . . | sort | xargs; find . -type f -links +1", "./data/both:after ./data/late/f:3 ./data/log:1 ./data/log:2 ./data/saved:2 ./data/upload:3")
		f.expect("cat .hpt-kept/d/old/* .hpt-kept/d/data/both/*; ls -A", "1\nedited\nbefore\n.hpt-kept\nd")
	}
}

func TestNoKillInASwapLosesAFile(t *testing.T) {
	for name, steps := range map[string]string{
		"before the swap":        "mv hpt-new hpt-swap",
		"between two steps":      "mv hpt-new hpt-swap; mv ../d hpt-parked",
		"after the second step":  "mv ../d hpt-parked; mv hpt-new ../d",
		"after the swap":         "mv ../d hpt-swap; mv hpt-new ../d",
		"part of the way in old": "mv ../d hpt-swap; mv hpt-new ../d; rm hpt-swap/data/early",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "mkdir -p d/data; echo 1 >d/data/early")
			killed := f.carryAll()
			f.expect("echo 2 >d/data/late; cd "+killed.holder.path+"; "+steps, "")
			_ = killed.Close() // which cannot remove the holder, and only lets go of it
			f.must(f.write("sweeps", "", WriteOptions{}))
			stage, err := f.Stage(f.dir + "/d")
			f.must(err)
			f.drain(stage, moveAllButOld)
			f.expect("cat d/data/early d/data/late; find d -type f -links +1; ls -A", "1\n2\nd\nsweeps")
		})
	}
}
