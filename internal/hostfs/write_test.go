package hostfs

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestWriteIsAllOrNothing(t *testing.T) {
	f := newFixture(t, "echo old >f; chmod 640 f; mkdir d")
	broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	f.fails(f.Write(f.dir+"/f", broken, WriteOptions{}), "unexpected EOF")
	f.fails(f.write("f", "new", WriteOptions{Validate: func(string) error { return errors.New("refused") }}), "refused")
	f.fails(f.write("d", "new", WriteOptions{}), "directory")
	f.expect("cat f; ls -A", "old\nd\nf")
	f.must(f.write("f", "new", WriteOptions{}))
	f.expect("stat -c %a f; cat f", "640\nnew")
	f.must(f.write(strings.Repeat("n", 255), "", WriteOptions{}))
}

func TestWriteReplacesALinkAndNotItsTarget(t *testing.T) {
	f := newFixture(t, "echo kept >target; ln -s target link")
	f.must(f.write("link", "new", WriteOptions{}))
	f.expect("stat -c '%F %a' link; cat target link", "regular file 644\nkept\nnew")
}

func TestSecondWriterIsRefused(t *testing.T) {
	f := newFixture(t, ":")
	f.must(f.write("f", "first", WriteOptions{Validate: func(string) error {
		f.fails(f.write("f", "second", WriteOptions{}), "another process")
		f.InvalidateCache()
		return nil
	}}))
	f.expect("ls -A; cat f", "f\nfirst")
}

func TestKilledWriteIsClearedByTheNext(t *testing.T) {
	if dir := os.Getenv("DOOMED_WRITER"); dir != "" {
		die := func(string) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) }
		t.Fatal(fixture{&FS{}, dir, t}.write("f", "lost", WriteOptions{Validate: die}))
	}
	f := newFixture(t, "echo old >f")
	writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), "DOOMED_WRITER="+f.dir)
	f.fails(writer.Run(), "killed")
	f.expect("cat f .hpt-*", "old\nlost")
	f.must(f.write("f", "new", WriteOptions{}))
	f.expect("ls -A; cat f", "f\nnew")
}

func TestWhateverHoldsTheStagedNameIsNotWrittenThrough(t *testing.T) {
	staged := entry{name: "f"}.staged().name
	for _, plant := range []string{"ln -s target", "ln target", "mkfifo", "mkdir"} {
		f := newFixture(t, "echo kept >target; "+plant+" "+staged)
		f.must(f.write("f", "new", WriteOptions{}))
		f.expect("ls -A; cat target", "f\ntarget\nkept")
	}
}

func TestWriteKeepsACLAndAttributes(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, `touch f plain; chown daemon:adm f; setfacl -m u:bin:rw f; setfattr -n user.note -v hi f
		getfacl f >f.acl; getfacl plain >plain.acl; setfacl -d -m u:sys:rwx .`)
	f.must(f.write("f", "new", WriteOptions{}))
	f.must(f.write("plain", "new", WriteOptions{}))
	f.expect("getfacl f | diff f.acl -; getfacl plain | diff plain.acl -; getfattr --only-values -n user.note f", "hi")
	f.must(f.write("f", "secret", WriteOptions{Meta: Meta{Perms: new(uint32(0o600))}}))
	f.expect("setpriv --reuid bin --regid bin --clear-groups cat f 2>/dev/null || echo refused", "refused")
}

func TestInheritedACLOpensNothingBeforeTheModeIsSet(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, "touch old new; setfacl -m u:bin:rw old; chmod 600 new")
	from, err := f.Open(f.dir + "/old")
	f.must(err)
	to, err := f.Open(f.dir + "/new")
	f.must(err)
	f.must(errors.Join(inheritAttributes(int(to.Fd()), int(from.Fd())), from.Close(), to.Close()))
	f.expect("stat -c %a new; getfacl new | grep -c user:bin:rw", "600\n1")
}

func TestMountPointIsNamedAsTheCause(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, "cp /etc/hosts before") // which the container has mounted
	f.fails(f.Write("/etc/hosts", strings.NewReader("new"), WriteOptions{}), "mount point")
	f.expect("cmp before /etc/hosts; find /etc -name '.hpt-*'", "")
}

func TestFileSizeLimitKeepsTheOldContent(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	f := newFixture(t, "echo old >f")
	f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 0, Max: 1 << 40}))
	f.fails(f.write("f", "new", WriteOptions{}), f.dir+"/f: file too large")
	f.expect("ls -A; cat f", "f\nold")
}

func TestRemove(t *testing.T) {
	f := newFixture(t, "mkdir empty full; touch full/f; ln -s full link")
	for _, name := range []string{"link", "empty", "none", "none/deeper"} {
		f.must(f.Remove(f.dir + "/" + name))
	}
	f.fails(f.Remove(f.dir+"/full"), "not empty")
	f.expect("find . -mindepth 1", "./full\n./full/f")
}
