package hostfs

import (
	"syscall"
	"testing"
)

func TestMkdirAllIgnoresTheUmask(t *testing.T) {
	f := newFixture(t, "mkdir -m 2775 shared; mkdir "+entry{name: "a"}.staged().name)
	defer syscall.Umask(syscall.Umask(0o077))
	f.must(f.MkdirAll(f.dir+"/a/b", Meta{Perms: new(uint32(0o770))}))
	f.must(f.MkdirAll(f.dir+"/a/b", Meta{Perms: new(uint32(0o700))}))
	f.must(f.MkdirAll(f.dir+"/shared/c", Meta{}))
	f.expect("stat -c %a a a/b shared/c; ls -A", "755\n770\n2755\na\nshared")
}

func TestMkdirAllReplacesNothing(t *testing.T) {
	f := newFixture(t, "touch file; ln -s none dangling")
	f.fails(f.MkdirAll(f.dir+"/file", Meta{}), "a file is in the way")
	f.fails(f.MkdirAll(f.dir+"/dangling/x", Meta{}), "leads nowhere")
	f.expect("ls -A", "dangling\nfile")
}
