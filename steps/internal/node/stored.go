package node

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// stored is a value saved for use after its declaration is gone. Any string may come from env(), so
// a value that contains a secret is encrypted with the host's key.
type stored[T any] struct {
	Plain     *T     `json:"plain,omitempty"`
	Encrypted []byte `json:"sealed,omitempty"`
}

func store[T any](host *step.Host, value T) stored[T] {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // of plain structs
	text := buffer.String()
	if host.Secrets.Redact(text) == text {
		return stored[T]{Plain: &value}
	}
	// The nonce follows from the text, so that an unchanged value is not written again.
	aead := cipherOf(host)
	nonce := []byte(host.Key.Digest("nonce", text))[:aead.NonceSize()]
	return stored[T]{Encrypted: aead.Seal(bytes.Clone(nonce), nonce, buffer.Bytes(), nil)}
}

func (s stored[T]) isSet() bool { return s.Plain != nil || s.Encrypted != nil }

// load returns false if nothing is stored, or if the key has been lost.
func (s stored[T]) load(host *step.Host) (value T, ok bool) {
	if s.Encrypted == nil {
		return valueOf(s.Plain), s.Plain != nil
	}
	aead := cipherOf(host)
	size := aead.NonceSize()
	if len(s.Encrypted) < size {
		return value, false
	}
	text, err := aead.Open(nil, s.Encrypted[:size], s.Encrypted[size:], nil)
	return value, err == nil && json.Unmarshal(text, &value) == nil
}

func cipherOf(host *step.Host) cipher.AEAD {
	key, _ := hex.DecodeString(host.Key.Digest("node records")) // 32 bytes, so nothing here fails
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithNonceSize(block, 32)
	return aead
}

// A location names a node and its substrate. It is stored for removals, which have no config.
type location struct {
	Substrate stored[driver.Substrate] `json:"substrate"`
	Node      string                   `json:"node"`
}

func encodeLocation(host *step.Host, substrate driver.Substrate, node string) string {
	text, _ := json.Marshal(location{Substrate: store(host, substrate), Node: node}) // of plain structs
	return string(text)
}

func decodeLocation(host *step.Host, text string) (substrate driver.Substrate, node string, err error) {
	var n location
	if json.Unmarshal([]byte(text), &n) == nil {
		if substrate, ok := n.Substrate.load(host); ok {
			return substrate, n.Node, nil
		}
	}
	return substrate, "", errors.New("cannot tell which substrate it is on: the state's note of it is damaged; declare it again, then remove it")
}
