package crypt

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"math/big"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/smallstep/pkcs7"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func FuzzScan(f *testing.F) {
	f.Add("a: ENC[AGE,YQ==] ENC[Y\n Q] ENC[gpg,YQ] # ENC[PKCS7,... ENC[ENC[")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, token := range Scan(text) {
			whole := text[token.Start:token.End]
			if !strings.HasPrefix(whole, opening) || token.Start < end && !token.Broken || !token.Broken && !strings.HasSuffix(whole, token.Body+"]") {
				t.Fatalf("found %+v", token)
			}
			if _, err := token.Ciphertext(); token.Broken && err == nil {
				t.Fatalf("%+v has a ciphertext", token)
			} else if !token.Broken {
				end = token.End
			}
		}
	})
}

func FuzzDecrypt(f *testing.F) {
	const plain = "a secret"
	identity, ageErr := age.GenerateX25519Identity()
	private, rsaErr := rsa.GenerateKey(nil, 1024)
	if err := errors.Join(ageErr, rsaErr); err != nil {
		f.Fatal(err)
	}
	keys := Keyring{identities: []age.Identity{identity}, private: private, certificate: &x509.Certificate{
		SerialNumber: big.NewInt(1), RawIssuer: []byte{0x30, 0}, PublicKey: &private.PublicKey,
	}}
	encrypted, ageErr := Recipients{identity.Recipient()}.Encrypt([]byte(plain))
	envelope, rsaErr := pkcs7.Encrypt([]byte(plain), []*x509.Certificate{keys.certificate})
	if err := errors.Join(ageErr, rsaErr); err != nil {
		f.Fatal(err)
	}
	aged, _ := Scan(encrypted)[0].Ciphertext()
	f.Add(aged)
	f.Add(envelope)
	f.Add(bytes.Repeat([]byte{0x30, 0x80}, 900))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, scheme := range []string{Age, PKCS7} {
			var got []byte
			var err error
			fuzztest.Bounded(t, 32<<20, 10_000, len(data), func() {
				got, err = keys.Decrypt(Token{Scheme: scheme, Body: base64.StdEncoding.EncodeToString(data)})
			})
			// PKCS7 does not notice every change.
			if err == nil && (scheme == Age || bytes.Equal(data, envelope)) && string(got) != plain {
				t.Fatalf("%s gives %q", scheme, got)
			}
		}
	})
}
