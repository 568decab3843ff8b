package crypt

import (
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"filippo.io/age"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A Keyring decrypts values. It reads a key when a value first needs it.
type Keyring struct {
	AgeKey        string // a file of age identities, or an SSH private key
	SSHDir        string // where the host keys are, for when AgeKey is empty
	Private, Cert PEM

	identities  []age.Identity
	private     crypto.PrivateKey
	certificate *x509.Certificate
}

// HostKeys is where a host keeps its SSH keys.
const HostKeys = "/etc/ssh"

// PEM says where a PKCS7 key is: in the environment variable if that is set, else in the file.
type PEM struct{ File, Variable string }

// Decrypt returns the exact bytes that were encrypted.
func (k *Keyring) Decrypt(token Token) ([]byte, error) {
	data, err := token.Ciphertext()
	if err != nil {
		return nil, err
	}
	if token.Scheme == Age {
		return k.decryptAge(data)
	}
	return k.decryptPKCS7(data)
}

func readKey(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key %s: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	return input.Read(path, file)
}
