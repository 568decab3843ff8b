// Package verify decides whether a signature was made by a listed key. It owns
// the formats of keys and signatures, and knows nothing of where they come from.
package verify

import (
	"bytes"
	"errors"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Keys are those that may sign. Whether one is still valid is decided by this
// host's clock, since the date on a commit is only its signer's word.
type Keys struct {
	signers []signer
	keyring openpgp.EntityList
	now     time.Time
}

// Load reads an allowed_signers file and an OpenPGP keyring. Either path may be
// empty. A file may list no key, and then admits nothing.
func Load(allowedSigners, gpgKeyring string, now time.Time) (keys *Keys, err error) {
	keys = &Keys{now: now}
	if allowedSigners != "" {
		if keys.signers, err = readSigners(allowedSigners); err != nil {
			return nil, err
		}
	}
	if gpgKeyring != "" {
		if keys.keyring, err = readKeyring(gpgKeyring); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// Git checks the signature of a commit or tag. Like all errors about a
// signature, its own completes a sentence that starts with what was signed.
func (k *Keys) Git(payload, signature []byte) error {
	switch {
	case len(signature) == 0:
		return errors.New("is not signed")
	case bytes.HasPrefix(signature, []byte("-----BEGIN SSH SIGNATURE-----")):
		hasher := NewHasher()
		_, _ = hasher.Write(payload) // a hash takes everything
		return k.checkSSH(hasher.Digests(), signature, "git")
	case bytes.HasPrefix(signature, []byte("-----BEGIN PGP SIGNATURE-----")):
		return k.checkOpenPGP(payload, signature)
	}
	return errors.New("has a signature that is neither SSH nor OpenPGP")
}

// File checks what `ssh-keygen -Y sign` wrote for a file.
func (k *Keys) File(file Digests, signature []byte) error {
	return k.checkSSH(file, signature, "hpt-agent", "file")
}
