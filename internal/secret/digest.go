package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// A Key makes digests that may be stored although their input is secret:
// without the key, a digest cannot confirm a guess.
type Key []byte

// NewKey returns a random key.
func NewKey() Key {
	key := make(Key, sha256.Size)
	_, _ = rand.Read(key) // documented never to fail
	return key
}

// Digest returns the HMAC of parts. It is stored, so it must never change.
func (k Key) Digest(parts ...string) string {
	mac := hmac.New(sha256.New, k)
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return hex.EncodeToString(mac.Sum(nil))
}
