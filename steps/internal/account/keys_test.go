package account

import (
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestEveryFormOfPrivateKeyKeepsItsBytes(t *testing.T) {
	testhost.Need(t, "ssh-keygen")
	for options, file := range map[string]string{
		"-t ed25519 -N ''":                 "id_ed25519",
		"-t ecdsa -a 1 -N phrase":          "id_ecdsa",
		"-t ecdsa -m PEM -N phrase":        "id_ecdsa",
		"-t rsa -b 2048 -m PEM -N ''":      "id_rsa",
		"-t rsa -b 2048 -m PEM -N phrase":  "id_rsa",
		"-t ecdsa -b 384 -m PKCS8 -N \"\"": "id_ecdsa",
	} {
		h := steptest.NewHost(t)
		want := h.Sh("ssh-keygen -q -f k "+options+"; cat k") + "\n"
		k, err := (&User{SSHPublicKey: inRepo("k.pub"), SSHPrivateKey: inRepo("k")}).loadKeys(t.Context(), h.Host)
		if err != nil || k.private.file != file || k.public.file != file || k.private.text != want {
			t.Fatalf("%s: got %+v and %v", options, k.private, err)
		}
		if line := strings.Split(want, "\n")[4]; h.Secrets.Redact(line) == line {
			t.Errorf("%s: the key did not become a known secret", options)
		}
	}
}

func TestBadKeysAreRefused(t *testing.T) {
	testhost.Need(t, "ssh-keygen")
	h := steptest.NewHost(t)
	a, b := newKey(h, "a"), newKey(h, "b")
	private := &step.TextOrRef{Text: h.Sh("cat a")}
	for _, entry := range []string{"keys/ada.pub", a[:40], a + "\njunk", private.Text} {
		h.Refuses(&User{Name: "u", AuthorizedKeys: []string{entry}}, "authorized_keys")
	}
	for _, text := range []string{a + "\n" + b, "restrict " + a, private.Text} {
		h.Refuses(&User{Name: "u", SSHPublicKey: &step.TextOrRef{Text: text}}, "ssh_public_key")
	}
	h.Refuses(&User{Name: "u", SSHPrivateKey: &step.TextOrRef{Text: a}}, "ssh_private_key")
	h.Refuses(&User{Name: "u", SSHPrivateKey: private, SSHPublicKey: &step.TextOrRef{Text: b}}, "ssh_public_key")
	good := &User{Name: "u", AuthorizedKeys: []string{"# team\n" + a + "\r\n", `from="10.0.0.1",command="a b" ` + b}, SSHPublicKey: inRepo("later")}
	if err := good.Validate(); err != nil {
		t.Error(err)
	}
}

// Making such a key takes a token, so this one is put together by hand, and
// ssh-keygen vouches for it.
func TestPrivateKeyOfASecurityKey(t *testing.T) {
	testhost.Need(t, "ssh-keygen")
	type public struct{ Type, Key, Application string }
	type private struct {
		Check, Again              uint32
		Type, Key, Application    string
		Flags                     uint8
		Handle, Reserved, Comment string
	}
	key := public{ssh.KeyAlgoSKED25519, strings.Repeat("k", 32), "ssh:"}
	inner := ssh.Marshal(private{Type: key.Type, Key: key.Key, Application: key.Application, Flags: 1, Handle: "handle"})
	for pad := byte(1); len(inner)%8 != 0; pad++ {
		inner = append(inner, pad)
	}
	body := ssh.Marshal(struct {
		Cipher, KDF, Options string
		Count                uint32
		Public, Private      []byte
	}{"none", "none", "", 1, ssh.Marshal(key), inner})
	text := string(pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: append([]byte("openssh-key-v1\x00"), body...)}))

	half := steptest.NewHost(t).Sh(`umask 077; printf %s "$1" >key; ssh-keygen -y -f key`, text)
	id, err := parsePrivate(text)
	if err != nil || id.file != "id_ed25519_sk" || !sameKey(id.key, keyOf(half)) {
		t.Fatalf("got %+v and %v, want the other half of %s", id, err, half)
	}
}
