package crypt

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// GenerateKey returns the text of a new key file, and its public key.
func GenerateKey() (keyFile, recipient string, err error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", "", fmt.Errorf("cannot generate a key: %w", err)
	}
	recipient = identity.Recipient().String()
	return fmt.Sprintf("# public key: %s\n%s\n", recipient, identity), recipient, nil
}

// Recipients are those who can decrypt a value.
type Recipients []age.Recipient

// ParseRecipients reads age and SSH public keys. An error does not repeat the
// text, since a private key is easily given by mistake.
func ParseRecipients(keys []string) (Recipients, error) {
	if len(keys) == 0 {
		return nil, errors.New("there is no recipient; give an age or SSH public key")
	}
	var recipients Recipients
	for i, key := range keys {
		key = strings.TrimSpace(key)
		if parsed, err := age.ParseRecipients(strings.NewReader(key)); err == nil {
			recipients = append(recipients, parsed...)
			continue
		}
		parsed, err := agessh.ParseRecipient(key)
		if err != nil || strings.Contains(key, "\n") {
			return nil, fmt.Errorf("recipient %d is not one public key; give age1..., ssh-ed25519 ... or ssh-rsa ... (2048 bits or more)", i+1)
		}
		recipients = append(recipients, parsed)
	}
	return recipients, nil
}

// Encrypt returns plain as ENC[AGE,...], on one line.
func (r Recipients) Encrypt(plain []byte) (string, error) {
	var encrypted bytes.Buffer
	w, err := age.Encrypt(&encrypted, r...)
	if err != nil {
		return "", err
	}
	if _, err := w.Write(plain); err != nil {
		return "", err
	}
	if err := w.Close(); err != nil {
		return "", err
	}
	return opening + Age + "," + base64.StdEncoding.EncodeToString(encrypted.Bytes()) + "]", nil
}

func (k *Keyring) decryptAge(data []byte) ([]byte, error) {
	if err := k.loadIdentities(); err != nil {
		return nil, err
	}
	var encrypted io.Reader = bytes.NewReader(data)
	if bytes.HasPrefix(data, []byte(armor.Header)) {
		encrypted = armor.NewReader(encrypted)
	}
	opened, err := age.Decrypt(encrypted, k.identities...)
	if noMatch := new(age.NoIdentityMatchError); errors.As(err, &noMatch) {
		tried := "the key in " + k.AgeKey
		if k.AgeKey == "" {
			tried = "this host's SSH keys, and no age_key is set in [secrets]"
		}
		return nil, fmt.Errorf("the value was not encrypted for %s; add the recipient with `hpt-agent secret rekey`", tried)
	}
	if err == nil {
		if plain, err := io.ReadAll(opened); err == nil {
			return plain, nil
		}
	}
	// The library's own error quotes the input, which may be a secret that was never encrypted.
	return nil, errors.New("the value is damaged or was not made by age; encrypt it again")
}

func (k *Keyring) loadIdentities() (err error) {
	if k.identities != nil {
		return nil
	}
	if k.AgeKey != "" {
		k.identities, err = readIdentities(k.AgeKey)
		return err
	}
	var causes []string
	for _, file := range k.hostKeyFiles() {
		identities, err := readIdentities(file)
		if err != nil {
			causes = append(causes, err.Error())
		}
		k.identities = append(k.identities, identities...)
	}
	if k.identities == nil {
		return fmt.Errorf("no age_key is set in [secrets], and no SSH host key can be used (%s)", strings.Join(causes, "; "))
	}
	return nil
}

func readIdentities(path string) ([]age.Identity, error) {
	text, err := readKey(path)
	if err != nil {
		return nil, err
	}
	if identities, err := age.ParseIdentities(bytes.NewReader(text)); err == nil {
		return identities, nil
	}
	if identity, err := agessh.ParseIdentity(text); err == nil {
		return []age.Identity{identity}, nil
	}
	return nil, fmt.Errorf("%s holds neither age identities nor an Ed25519 or RSA SSH private key without a passphrase", path)
}

// Rekey encrypts each age value in the file called name anew, and counts them.
// Every other byte stays.
func (k *Keyring) Rekey(name string, file []byte, recipients Recipients) ([]byte, int, error) {
	// In another encoding no value would be found, and the old keys would still decrypt them all.
	if _, err := input.Read(name, bytes.NewReader(file)); err != nil {
		return nil, 0, err
	}
	var out []byte
	copied, count := 0, 0
	for _, token := range Scan(string(file)) {
		if token.Scheme != Age || token.Broken && inComment(file[:token.Start]) {
			continue
		}
		plain, err := k.Decrypt(token)
		if err != nil {
			return nil, 0, &input.Error{File: name, Line: input.LineAt(file, token.Start), Cause: "cannot decrypt: " + err.Error()}
		}
		encrypted, err := recipients.Encrypt(plain)
		if err != nil {
			return nil, 0, fmt.Errorf("cannot encrypt: %w", err)
		}
		out = append(append(out, file[copied:token.Start]...), encrypted...)
		copied, count = token.End, count+1
	}
	return append(out, file[copied:]...), count, nil
}

func inComment(before []byte) bool {
	line := input.TrimBOM(before[bytes.LastIndexByte(before, '\n')+1:])
	return bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) || bytes.Contains(line, []byte(" #"))
}
