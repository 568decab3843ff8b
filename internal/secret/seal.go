package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
)

// Seal encrypts a text that is to be stored and may hold a secret. Equal texts are
// sealed alike, so storing one again costs no write.
func (k Key) Seal(text string) string {
	gcm := k.cipher()
	nonce := sha256.Sum256([]byte(k.Digest("nonce", text)))
	prefix := nonce[:gcm.NonceSize():gcm.NonceSize()]
	return base64.RawStdEncoding.EncodeToString(gcm.Seal(prefix, prefix, []byte(text), nil))
}

// Unseal returns "" for anything that this key has not sealed.
func (k Key) Unseal(sealed string) string {
	data, err := base64.RawStdEncoding.DecodeString(sealed)
	if err != nil || len(data) == 0 {
		return ""
	}
	gcm := k.cipher()
	if len(data) < gcm.NonceSize() {
		return ""
	}
	text, _ := gcm.Open(nil, data[:gcm.NonceSize()], data[gcm.NonceSize():], nil)
	return string(text)
}

func (k Key) cipher() cipher.AEAD {
	key := sha256.Sum256([]byte(k.Digest("seal")))
	// Both fail only for another size of key or block.
	block, _ := aes.NewCipher(key[:])
	gcm, _ := cipher.NewGCM(block)
	return gcm
}

// Encrypt is Seal for bulk data, which it appends to dst.
func (k Key) Encrypt(dst, plain []byte) []byte {
	gcm := k.cipher()
	nonce := NewKey()[:gcm.NonceSize()]
	return gcm.Seal(append(dst, nonce...), nonce, plain, nil)
}

// Decrypt overwrites what Encrypt appended, and reports whether this key did that.
func (k Key) Decrypt(sealed []byte) (plain []byte, ok bool) {
	gcm := k.cipher()
	if len(sealed) < gcm.NonceSize() {
		return nil, false
	}
	nonce, body := sealed[:gcm.NonceSize()], sealed[gcm.NonceSize():]
	plain, err := gcm.Open(body[:0], nonce, body, nil)
	return plain, err == nil
}
