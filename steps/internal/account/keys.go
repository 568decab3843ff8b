package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// keys are a user's SSH keys, read and understood.
type keys struct {
	// authorized holds lines, and is nil if the list is not ours to set.
	authorized      []string
	public, private *identity
	// ended holds the fingerprints of keys that the agent has authorized, and must take out again.
	ended []string
	// endedFiles are those in ~/.ssh that it has written, and must remove.
	endedFiles []string
}

// managed reports whether the step manages any key file.
func (k keys) managed() bool { return k.authorized != nil || k.any() }

// any reports whether there is a key to write.
func (k keys) any() bool { return len(k.authorized) > 0 || k.public != nil || k.private != nil }

func (u *User) validateKeys() error {
	var refuse step.Refusals
	for i, entry := range u.AuthorizedKeys {
		if slices.ContainsFunc(lines(entry), func(line string) bool { return line[0] != '#' && keyOf(line) == nil }) {
			refuse.Blame("authorized_keys", fmt.Errorf("entry %d is not %s", i+1, publicKeyForm))
		}
	}
	_, err := u.parseKeys(func(value step.TextOrRef) (string, bool, error) { return value.Text, value.Ref == nil, nil })
	return errors.Join(refuse.Err(), err)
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
	if err != nil {
		return nil, step.Invalid(attribute, err.Error())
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
