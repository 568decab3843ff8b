package hostfs

import (
	"os"
	"testing"
)

func TestOwnFilesInheritNothingAndFollowNoLink(t *testing.T) {
	f := newFixture(t, "echo old | tee open >target; chmod 666 open; ln -s target link; touch "+stagedName("link"))
	f.must(WriteFile(f.dir+"/open", []byte("a"), 0o600, Synced))
	f.must(WriteFile(f.dir+"/link", []byte("b"), 0o644, Unsynced))
	f.fails(WriteFile(f.dir+"/none/f", nil, 0o600, Synced), "no such file")
	f.expect("ls -A | xargs; stat -c %a open link; cat open link target", "link open target\n600\n644\nabold")
}

func TestWriteFileInStaysInItsRoot(t *testing.T) {
	f := newFixture(t, "mkdir -p root/refs root/full/x out; ln -s ../out root/escape")
	root, err := os.OpenRoot(f.dir + "/root")
	f.must(err)
	defer root.Close()
	f.must(WriteFileIn(root, "refs/main", []byte("a"), 0o640))
	f.fails(WriteFileIn(root, "escape/f", nil, 0o640), "escapes")
	f.fails(WriteFileIn(root, "full", nil, 0o640), "full")
	f.expect("find . -type f -printf '%p %m '; cat root/refs/main", "./root/refs/main 640 a")
}
