package verify

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func fixedSigner(f *testing.F) (signer ssh.Signer, public string) {
	f.Helper()
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		f.Fatal(err)
	}
	return signer, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

func FuzzAllowedSigner(f *testing.F) {
	_, public := fixedSigner(f)
	f.Add(`a@b,!c* namespaces="git,f?le",valid-after="20240101",valid-before="203001011200Z" ` + public + " comment")
	f.Add(`"a b" cert-authority ` + public)
	f.Fuzz(func(t *testing.T, line string) {
		var s signer
		if s.parse(line) != nil {
			return
		}
		// A restriction must not be lost on the way.
		options, _, _ := strings.Cut(strings.Replace(line, s.principals, "", 1), " "+s.key.Type())
		if strings.HasPrefix(strings.TrimLeft(options, `" `), "namespaces=") && s.namespaces == nil {
			t.Fatalf("read as %+v", s)
		}
		_ = s.allows(s.key, "git", time.Unix(1<<31, 0))
	})
}

func FuzzPatternList(f *testing.F) {
	f.Add(`a*,!a?[c]\,*/b`, `a/b`)
	f.Fuzz(func(t *testing.T, list, name string) {
		got, want := matchesList(list, name), false
		if strings.ContainsFunc(list+name, func(r rune) bool { return r == 0 || r > unicode.MaxASCII }) {
			return
		}
		for pattern := range strings.SplitSeq(list, ",") {
			pattern, negated := strings.CutPrefix(pattern, "!")
			if regexp.MustCompile(`(?s)^` + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + `$`).MatchString(name) {
				if want = !negated; negated {
					break
				}
			}
		}
		if got != want {
			t.Fatalf("matched = %t", got)
		}
	})
}

const signedText = "tree 1\n\nSubject\n"

// No change to a signature makes it vouch for another text.
func FuzzSSHSignature(f *testing.F) {
	key, _ := fixedSigner(f)
	signature, err := sshsig.Sign(strings.NewReader(signedText), key, sshsig.HashSHA512, "git")
	if err != nil {
		f.Fatal(err)
	}
	keys, sound := Keys{signers: []signer{{key: key.PublicKey()}}}, signature.Marshal()
	f.Add(sound)
	f.Fuzz(func(t *testing.T, blob []byte) {
		armoured := pem.EncodeToMemory(&pem.Block{Type: "SSH SIGNATURE", Bytes: blob})
		checkOnlyVouchesForSignedText(t, &keys, armoured, bytes.Equal(blob, sound))
	})
}

func checkOnlyVouchesForSignedText(t *testing.T, keys *Keys, armoured []byte, sound bool) {
	t.Helper()
	fuzztest.Bounded(t, 8<<20, 2000, len(armoured), func() {
		if keys.Git([]byte(signedText+"x"), armoured) == nil {
			t.Fatal("another text is accepted")
		}
	})
	if !sound {
		return
	}
	if err := keys.Git([]byte(signedText), armoured); err != nil {
		t.Fatal(err)
	}
}

func FuzzOpenPGP(f *testing.F) {
	entity, err := openpgp.NewEntity("a", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		f.Fatal(err)
	}
	var public, signature bytes.Buffer
	if err := errors.Join(entity.Serialize(&public), openpgp.DetachSign(&signature, entity, strings.NewReader(signedText), nil)); err != nil {
		f.Fatal(err)
	}
	f.Add(public.Bytes(), signature.Bytes())
	f.Fuzz(func(t *testing.T, export, blob []byte) {
		keys := Keys{}
		fuzztest.Bounded(t, 8<<20, 2000, len(export), func() { keys.keyring, _ = parseKeyring(export) })
		armoured := bytes.Replace(pem.EncodeToMemory(&pem.Block{Type: "PGP SIGNATURE", Bytes: blob}), []byte("\n"), []byte("\n\n"), 1)
		checkOnlyVouchesForSignedText(t, &keys, armoured, bytes.Equal(export, public.Bytes()) && bytes.Equal(blob, signature.Bytes()))
	})
}
