package verify

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Digests stand for a message under either hash that an SSH signature may use,
// so that a large file can be checked again without being read again.
type Digests struct {
	SHA256 []byte `json:"sha256"`
	SHA512 []byte `json:"sha512"`
}

// A Hasher makes the Digests of what is written to it.
type Hasher struct{ short, long hash.Hash }

// NewHasher returns a Hasher of the empty message.
func NewHasher() Hasher { return Hasher{short: sha256.New(), long: sha512.New()} }

func (h Hasher) Write(p []byte) (int, error) {
	h.short.Write(p)
	return h.long.Write(p)
}

// Digests returns those of all that was written.
func (h Hasher) Digests() Digests { return Digests{SHA256: h.short.Sum(nil), SHA512: h.long.Sum(nil)} }

func (k *Keys) checkSSH(message Digests, armoured []byte, namespaces ...string) error {
	signature, err := sshsig.Unarmor(armoured)
	if err != nil {
		return fmt.Errorf("has an SSH signature that cannot be read (%.100q)", err.Error())
	}
	if !slices.Contains(namespaces, signature.Namespace) {
		return fmt.Errorf("is signed for the namespace %.40q, not %s", signature.Namespace, strings.Join(namespaces, " or "))
	}
	if signature.Signature.Format == ssh.KeyAlgoRSA || signature.PublicKey.Verify(signedData(signature, message), signature.Signature) != nil {
		return errors.New("does not match its SSH signature")
	}
	why := errors.New("is not in allowed_signers")
	for _, signer := range k.signers {
		if !signer.covers(signature.PublicKey) {
			continue
		}
		if why = signer.allows(signature.PublicKey, signature.Namespace, k.now); why == nil {
			return nil
		}
	}
	key := signature.PublicKey
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	return fmt.Errorf("is signed by the SSH key %s, which %w", ssh.FingerprintSHA256(key), why)
}

// signedData follows OpenSSH's PROTOCOL.sshsig.
func signedData(signature *sshsig.Signature, message Digests) []byte {
	digest := message.SHA512
	if signature.HashAlgorithm == sshsig.HashSHA256 {
		digest = message.SHA256
	}
	return append([]byte("SSHSIG"), ssh.Marshal(struct {
		Namespace, Reserved, Algorithm string
		Digest                         []byte
	}{Namespace: signature.Namespace, Algorithm: signature.HashAlgorithm.String(), Digest: digest})...)
}

func (s signer) covers(key ssh.PublicKey) bool {
	if certificate, ok := key.(*ssh.Certificate); ok && s.authority {
		key = certificate.SignatureKey
	} else if s.authority {
		return false
	}
	return bytes.Equal(key.Marshal(), s.key.Marshal())
}

// allows applies the options of s to a key that it covers.
func (s signer) allows(key ssh.PublicKey, namespace string, now time.Time) error {
	switch {
	case s.namespaces != nil && !matchesList(*s.namespaces, namespace):
		return fmt.Errorf("%s does not allow the namespace %q", s.origin, namespace)
	case now.Before(s.validAfter):
		return fmt.Errorf("%s allows only from %s", s.origin, s.validAfter.Format(time.RFC3339))
	case !s.validBefore.IsZero() && now.After(s.validBefore):
		return fmt.Errorf("%s allowed only until %s", s.origin, s.validBefore.Format(time.RFC3339))
	}
	certificate, ok := key.(*ssh.Certificate)
	if !ok || !s.authority {
		return nil
	}
	at := slices.IndexFunc(certificate.ValidPrincipals, func(name string) bool { return matchesList(s.principals, name) })
	if certificate.CertType != ssh.UserCert || at < 0 {
		return fmt.Errorf("has no user certificate for a principal of %s", s.origin)
	}
	checker := ssh.CertChecker{Clock: func() time.Time { return now }}
	if err := checker.CheckCert(certificate.ValidPrincipals[at], certificate); err != nil {
		return fmt.Errorf("has a certificate that is refused (%w)", err)
	}
	return nil
}
