package hostfs

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestOwnLinksResolveAsInTheKernel(t *testing.T) {
	f := newFixture(t, `mkdir -p a/b; printf deep >a/f; printf shallow >f
		ln -s a/b down; ln -s down/../f tricky; ln -s "$PWD/a/" absolute; ln -s loop/x loop`)
	for _, name := range []string{"tricky", "absolute/f"} {
		if got, err := f.ReadFile(f.dir+"/"+name, 10); err != nil || string(got) != "deep" {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
	_, err := f.Stat(f.dir + "/loop")
	f.fails(err, "too many levels")
	_, err = f.Stat("relative")
	f.fails(err, "not absolute")
}

func TestPlantedLinksAreNotFollowed(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, `mkdir private home open; mkdir -m 1777 tmp; chmod 777 open; chown daemon home; echo kept >private/f
		for d in home open tmp; do ln -s ../private $d/theirs; chown -h daemon $d/theirs; ln -s ../private $d/ours; done
		ln -s home/theirs chain`)
	for _, link := range []string{"home/theirs", "home/ours", "open/ours", "tmp/theirs", "chain"} {
		path := f.dir + "/" + link
		_, readErr := f.ReadFile(path+"/f", 10)
		_, listErr := f.ReadDir(path)
		for i, err := range []error{
			readErr, listErr, f.write(link+"/f", "new", WriteOptions{}), f.Remove(path + "/f"),
			f.SetMeta(path, Meta{UID: new(1)}), f.MkdirAll(path+"/a/b", Meta{}),
		} {
			if !errors.Is(err, ErrUntrustedLink) {
				t.Errorf("%s, call %d: got %v", link, i, err)
			}
		}
	}
	f.expect("stat -c %U private; ls -A private; cat private/f", "root\nf\nkept")
	_, err := f.Stat(f.dir + "/tmp/ours/f")
	f.must(err)
}

func TestPlantedFilesPassNothingOn(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, `mkdir home; mkdir -m 1777 tmp; echo kept >tool; chmod 4755 tool; ln tool home/f; touch tmp/f; chown daemon home tmp/f`)
	_, err := f.Open(f.dir + "/home/f")
	f.fails(err, "hard link")
	f.fails(f.SetMeta(f.dir+"/home/f", Meta{UID: new(1)}), "hard link")
	f.must(f.write("home/f", "new", WriteOptions{}))
	f.fails(f.write("tmp/f", "secret", WriteOptions{}), "name its owner")
	f.expect("stat -c '%U %a' tool home/f; cat tool tmp/f", "root 4755\nroot 644\nkept")
}

func TestTrustFollowsAChangedFolder(t *testing.T) {
	f := newFixture(t, "mkdir d; ln -s .. d/link")
	_, err := f.Stat(f.dir + "/d/link")
	f.must(err)
	f.must(f.SetMeta(f.dir+"/d", Meta{Perms: new(uint32(0o777))}))
	_, err = f.Stat(f.dir + "/d/link")
	f.fails(err, "planted")
}

func TestOpenFoldersAreBounded(t *testing.T) {
	f := newFixture(t, "mkdir $(seq 600)")
	for i := range 600 {
		if _, err := f.Lstat(fmt.Sprintf("%s/%d/none", f.dir, i+1)); err == nil || len(f.opened) > maxOpenDirs+1 {
			t.Fatalf("got %v, with %d folders open", err, len(f.opened))
		}
	}
}
