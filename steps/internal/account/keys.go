package account

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// keys are a user's SSH keys, read and understood.
type keys struct {
	// authorized holds lines, and is nil if the list is not ours to set.
	authorized      []string
	public, private *identity
}

// An identity is one half of a key pair.
type identity struct {
	text string
	// file is the name under which ssh looks for the private half.
	file string
	// key is nil for an old private key that hides it behind a passphrase.
	key ssh.PublicKey
}

// managed reports whether the step has a say about keys.
func (k keys) managed() bool { return k.authorized != nil || k.any() }

// any reports whether there is a key to write.
func (k keys) any() bool { return len(k.authorized) > 0 || k.public != nil || k.private != nil }

func (u *User) validateKeys() []error {
	var errs []error
	for i, entry := range u.AuthorizedKeys {
		for _, line := range lines(entry) {
			if line[0] != '#' && keyOf(line) == nil {
				errs = append(errs, step.Invalid("authorized_keys", fmt.Sprintf("entry %d is not %s", i+1, publicKeyForm)))
				break
			}
		}
	}
	_, err := u.parseKeys(func(value step.TextOrRef) (string, bool, error) { return value.Text, value.Ref == nil, nil })
	return append(errs, err)
}

func (u *User) loadKeys(ctx context.Context, host *step.Host) (keys, error) {
	k, err := u.parseKeys(func(value step.TextOrRef) (string, bool, error) {
		text, err := host.Text(ctx, value)
		if errors.Is(err, fs.ErrNotExist) && value.Ref.Origin == content.Host {
			err = step.Missing("the key "+value.Ref.String(), "create it in an earlier step")
		}
		return text, true, err
	})
	if k.private != nil {
		host.Secrets.Add(k.private.text)
	}
	return k, err
}

// A keyReader returns a key's text, or says that it cannot be had yet.
type keyReader func(step.TextOrRef) (text string, available bool, err error)

func (u *User) parseKeys(read keyReader) (keys, error) {
	var k keys
	if u.AuthorizedKeys != nil {
		k.authorized = lines(strings.Join(u.AuthorizedKeys, "\n"))
	}
	var publicErr, privateErr error
	k.public, publicErr = readIdentity("ssh_public_key", u.SSHPublicKey, read, parsePublic)
	k.private, privateErr = readIdentity("ssh_private_key", u.SSHPrivateKey, read, parsePrivate)
	if k.public != nil && k.private != nil && k.private.key != nil && !sameKey(k.public.key, k.private.key) {
		return k, step.Invalid("ssh_public_key", "it is not the other half of ssh_private_key; list further keys in authorized_keys")
	}
	return k, errors.Join(publicErr, privateErr)
}

func readIdentity(attribute string, value *step.TextOrRef, read keyReader, parse func(string) (*identity, error)) (*identity, error) {
	if value == nil {
		return nil, nil //nolint:nilnil // unset
	}
	text, available, err := read(*value)
	if err != nil || !available {
		return nil, err
	}
	// OpenSSH refuses a private key that is indented, or lacks its last line end.
	id, err := parse(strings.Join(lines(text), "\n") + "\n")
	return id, blame(attribute, err)
}

const publicKeyForm = `a public key as a .pub file holds it, such as "ssh-ed25519 AAAA... comment"`

func parsePublic(text string) (*identity, error) {
	key := keyOf(text)
	if key == nil || strings.Count(text, "\n") != 1 || !strings.HasPrefix(text, key.Type()) {
		return nil, errors.New("it is not " + publicKeyForm + "; several keys, or one with options, go in authorized_keys")
	}
	return identify(text, key)
}

func parsePrivate(text string) (*identity, error) {
	// An encrypted PEM key needs the empty line after its headers back.
	if head, rest, found := strings.Cut(text, "\nDEK-Info:"); found {
		text = head + "\nDEK-Info:" + strings.Replace(rest, "\n", "\n\n", 1)
	}
	signer, err := ssh.ParsePrivateKey([]byte(text))
	var locked *ssh.PassphraseMissingError
	switch {
	case err == nil:
		return identify(text, signer.PublicKey())
	case !errors.As(err, &locked):
		if key := securityKey(text); key != nil {
			return identify(text, key)
		}
		return nil, errors.New("it is not an RSA, ECDSA or Ed25519 private key as ssh-keygen writes it")
	case locked.PublicKey != nil:
		return identify(text, locked.PublicKey)
	case strings.Contains(text, "BEGIN EC "):
		return &identity{text: text, file: "id_ecdsa"}, nil
	}
	return &identity{text: text, file: "id_rsa"}, nil
}

// securityKey returns the public half of a private key that lives on a hardware
// token, which the ssh package does not read, or nil. The layout is that of
// OpenSSH's PROTOCOL.key.
func securityKey(text string) ssh.PublicKey {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	var envelope struct {
		Cipher, KDF, KDFOptions string
		Count                   uint32
		Public, Private         []byte
	}
	body, ok := bytes.CutPrefix(block.Bytes, []byte("openssh-key-v1\x00"))
	if !ok || ssh.Unmarshal(body, &envelope) != nil {
		return nil
	}
	key, err := ssh.ParsePublicKey(envelope.Public)
	if err != nil || !strings.HasPrefix(key.Type(), "sk-") {
		return nil
	}
	return key
}

// identityFiles returns every name that identify gives.
func identityFiles() []string {
	return []string{"id_ed25519", "id_rsa", "id_ecdsa", "id_ed25519_sk", "id_ecdsa_sk"}
}

func identify(text string, key ssh.PublicKey) (*identity, error) {
	id := &identity{text: text, key: key}
	switch key.Type() {
	case ssh.KeyAlgoED25519:
		id.file = "id_ed25519"
	case ssh.KeyAlgoRSA:
		id.file = "id_rsa"
	case ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521:
		id.file = "id_ecdsa"
	case ssh.KeyAlgoSKED25519:
		id.file = "id_ed25519_sk"
	case ssh.KeyAlgoSKECDSA256:
		id.file = "id_ecdsa_sk"
	default:
		return nil, fmt.Errorf("a key of type %s cannot be a user's own; use Ed25519, ECDSA or RSA", key.Type())
	}
	return id, nil
}

// lines returns the lines of text that are not blank, trimmed. It is never nil.
func lines(text string) []string {
	found := []string{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			found = append(found, line)
		}
	}
	return found
}

// keyOf returns the key on a line of authorized_keys, or nil.
func keyOf(line string) ssh.PublicKey {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)) //nolint:dogsled // the library's signature
	if err != nil {
		return nil
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}
