package crypt

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/smallstep/pkcs7"
)

func (k *Keyring) decryptPKCS7(data []byte) (plain []byte, err error) {
	if err := k.loadPKCS7(); err != nil {
		return nil, err
	}
	damaged := errors.New("the value is damaged or is not PKCS7; encrypt it again with eyaml")
	if !isShallow(data) {
		return nil, damaged
	}
	// The library indexes and unpads without checking lengths.
	defer func() {
		if recover() != nil {
			plain, err = nil, damaged
		}
	}()
	message, err := pkcs7.Parse(data)
	if err != nil {
		return nil, damaged
	}
	if plain, err = message.Decrypt(k.certificate, k.private); err != nil {
		return nil, fmt.Errorf("the value is damaged or was not encrypted for %s; encrypt it again with eyaml", k.Cert.name())
	}
	return plain, nil
}

// isShallow reports whether BER data has few enough containers to be an
// envelope. The library parses by recursion, and a stack overflow is fatal.
func isShallow(data []byte) bool {
	const maxContainers, constructed, longTag, longLength = 1000, 0x20, 0x1f, 0x80
	for containers := 0; len(data) >= 2; {
		tag, length := data[0], int(data[1])
		data = data[2:]
		if length >= longLength {
			size := length - longLength
			if size > min(3, len(data)) {
				return false
			}
			length = 0
			for _, b := range data[:size] {
				length = length<<8 | int(b)
			}
			data = data[size:]
		}
		if tag&constructed != 0 {
			containers, length = containers+1, 0
		}
		if tag&longTag == longTag || length > len(data) || containers > maxContainers {
			return false
		}
		data = data[length:]
	}
	return true
}

func (k *Keyring) loadPKCS7() error {
	if k.certificate != nil {
		return nil
	}
	der, err := k.Private.read("pkcs7_private_key")
	if err != nil {
		return err
	}
	if k.private, err = x509.ParsePKCS1PrivateKey(der); err != nil {
		if k.private, err = x509.ParsePKCS8PrivateKey(der); err != nil {
			return fmt.Errorf("%s is not an RSA private key without a passphrase", k.Private.name())
		}
	}
	if der, err = k.Cert.read("pkcs7_public_key"); err != nil {
		return err
	}
	if k.certificate, err = x509.ParseCertificate(der); err != nil {
		return fmt.Errorf("%s is not the certificate that `eyaml createkeys` writes: %w", k.Cert.name(), err)
	}
	return nil
}

func (p PEM) name() string {
	if os.Getenv(p.Variable) != "" {
		return "$" + p.Variable
	}
	return p.File
}

func (p PEM) read(setting string) ([]byte, error) {
	text := []byte(os.Getenv(p.Variable))
	if len(text) == 0 {
		if p.File == "" {
			return nil, fmt.Errorf("no %s is set in [secrets]", setting)
		}
		var err error
		if text, err = readKey(p.File); err != nil {
			return nil, fmt.Errorf("%w; set %s in [secrets]", err, setting)
		}
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, fmt.Errorf("%s is not in PEM format", p.name())
	}
	return block.Bytes, nil
}
