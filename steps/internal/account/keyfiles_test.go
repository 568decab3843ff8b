package account

import (
	"strings"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// newKey makes a key pair in the repository, and returns its public half.
func newKey(h *steptest.Host, name string) string {
	return h.Sh(`ssh-keygen -q -t ed25519 -N '' -C "$1" -f "$1"; cat "$1.pub"`, name)
}

func inRepo(name string) *step.TextOrRef {
	return &step.TextOrRef{Ref: &content.Ref{Origin: content.Repo, Path: name}}
}

func converge(t *testing.T, h *steptest.Host, u *User) {
	t.Helper()
	if change, err := h.Take(t.Context(), u, h.Turn(u)); err != nil || change == "" {
		t.Fatalf("got change %q and error %v, want a change", change, err)
	}
}

func TestUserLogsInByKey(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	u := &User{Name: "ada", AuthorizedKeys: []string{newKey(h, "k") + "\n"}}
	h.Converge(u, "create; authorized_keys >1 key")
	h.Expect(loginAsAda, "ada", "k", "no")
	h.Expect(loginAsAda, "ada", "k", "yes")

	h.Sh("chmod 777 ~ada/.ssh; chmod 666 ~ada/.ssh/authorized_keys")
	h.Expect(loginAsAda, "refused", "k", "no")
	converge(t, h, u)
	h.Expect(loginAsAda, "ada", "k", "no")

	h.Converge(&User{Name: "ada"}, "")
	h.Converge(&User{Name: "ada", AuthorizedKeys: []string{}}, "update; authorized_keys other content>0 keys")
	h.Expect(loginAsAda, "refused", "k", "no")

	newKey(h, "own")
	private := strings.ReplaceAll(h.Sh("cat own"), "\n", "\r\n  ")
	converge(t, h, &User{Name: "ada", SSHPublicKey: inRepo("own.pub"), SSHPrivateKey: &step.TextOrRef{Text: private}})
	h.Expect(loginAsAda, "ada", "/home/ada/.ssh/id_ed25519", "no")
	h.Expect("cd ~ada/.ssh; stat -c '%n %U %a' . *", ". ada 700\nauthorized_keys ada 600\nid_ed25519 ada 600\nid_ed25519.pub ada 644")
}

func TestPublicKeyLeavesOtherKeysAlone(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	theirs, ours := newKey(h, "theirs"), newKey(h, "ours")
	const write = `printf %s "$1" >~ada/.ssh/authorized_keys; chown -R ada ~ada/.ssh; chmod 600 ~ada/.ssh/authorized_keys`
	h.Sh("useradd -m ada; mkdir ~ada/.ssh; "+write, "# note\n\n"+theirs)
	u := &User{Name: "ada", SSHPublicKey: inRepo("ours.pub")}
	converge(t, h, u)
	h.Expect("cat ~ada/.ssh/authorized_keys", "# note\n\n"+theirs+"\n"+ours)
	h.Sh(write, "restrict "+ours+" renamed")
	h.Converge(u, "")
	u.AuthorizedKeys = []string{}
	converge(t, h, u)
	h.Expect("cat ~ada/.ssh/authorized_keys", "")
}

func TestReplacedPublicKeyStopsLoggingIn(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	theirs := newKey(h, "theirs")
	newKey(h, "old")
	next := h.Sh("ssh-keygen -q -t ecdsa -N '' -f next; cat next.pub")
	h.Sh(`useradd -m ada; su ada -c "mkdir ~/.ssh; echo $1 >~/.ssh/authorized_keys"`, theirs)
	converge(t, h, &User{Name: "ada", SSHPublicKey: inRepo("old.pub"), SSHPrivateKey: inRepo("old")})
	h.Sh(`su ada -c "cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys2"`)
	h.Expect(loginAsAda, "ada", "old", "yes")

	converge(t, h, &User{Name: "ada", SSHPublicKey: inRepo("next.pub"), SSHPrivateKey: inRepo("next")})
	h.Expect(loginAsAda, "refused", "old", "yes")
	h.Expect("cd ~ada/.ssh; cat authorized_keys*; ls id_*", theirs+"\n"+next+"\nid_ecdsa\nid_ecdsa.pub")
}

func TestNothingInAHomeKeepsAKeyThatIsNotListed(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	old := newKey(h, "old")
	u := &User{Name: "ada", AuthorizedKeys: []string{newKey(h, "k")}, SSHPublicKey: inRepo("old.pub")}
	converge(t, h, u)
	h.Expect(loginAsAda, "refused", "old", "yes")
	for _, plant := range []string{
		"echo $0 >authorized_keys2",
		"echo $0 >../own; ln -s ../own authorized_keys2",
		"echo $0 >authorized_keys2; rm authorized_keys; mkdir authorized_keys; echo mine >authorized_keys/work",
	} {
		h.Sh(`su ada -c "cd ~/.ssh; $1" "$2"`, plant, old)
		h.Expect(loginAsAda, "ada", "old", "yes")
		converge(t, h, u)
		h.Expect(loginAsAda, "refused", "old", "yes")
		h.Expect(loginAsAda, "ada", "k", "yes")
	}
	h.Warned("was a folder")
	h.Expect("cat ~ada/.ssh/.hpt-kept/authorized_keys/*/work", "mine")
	h.Sh("rm -r ~ada/.ssh; su ada -c 'touch ~/.ssh'")
	converge(t, h, u)
	h.Expect(loginAsAda, "ada", "k", "yes")
}

func TestLinksInAHomeLeadRootNowhere(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	key := newKey(h, "k")
	whole, adding := &User{Name: "ada", AuthorizedKeys: []string{key}}, &User{Name: "ada", SSHPublicKey: inRepo("k.pub")}
	h.Sh("useradd -m ada; mkdir -m 755 /srv/other; echo private >/srv/other/authorized_keys; chmod 600 /srv/other/*")

	h.Sh("su ada -c 'ln -s /srv/other ~/.ssh'")
	h.Fails(adding, "planted")
	h.Converge(whole, "update; home .ssh as a link>.ssh as a folder; authorized_keys >1 key")
	h.Expect("stat -c '%F %U %a' ~ada/.ssh; cat ~ada/.ssh/*", "directory ada 700\n"+key)
	for _, plant := range []string{`su ada -c "ln -s /srv/other/authorized_keys $1"`, `ln /srv/other/authorized_keys $1`, `su ada -c "mkfifo $1"`} {
		h.Sh("rm -f $1; "+plant, "/home/ada/.ssh/authorized_keys")
		h.Fails(adding, "authorized_keys")
		converge(t, h, whole)
		h.Expect("stat -c '%F %U %h' ~ada/.ssh/*; cat ~ada/.ssh/*", "regular file ada 1\n"+key)
	}
	h.Expect("cd /srv/other; stat -c '%U %a' . *; cat *", "root 755\nroot 600\nprivate")

	h.Sh("su ada -c 'ln -s /srv/other ~/shared'")
	h.Fails(&User{Name: "bob", Home: "/home/ada/shared/bob"}, "planted")
}

func TestFullDiskKeepsTheOldKeys(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	old, next := newKey(h, "old"), newKey(h, "next")
	converge(t, h, &User{Name: "ada", AuthorizedKeys: []string{old}})
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 0, Max: 1 << 40}); err != nil {
		t.Fatal(err)
	}
	h.Fails(&User{Name: "ada", AuthorizedKeys: []string{next}}, "authorized_keys: file too large")
	h.Expect("cd ~ada/.ssh; ls -A; cat authorized_keys", "authorized_keys\n"+old)
}
