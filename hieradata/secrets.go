package hieradata

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/crypt"
	"github.com/hpt-agent/hpt-agent/hieradata/internal/hierarchy"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Keys are the paths of the files that decrypt values. With no AgeKey, the
// host's SSH keys are tried. The PKCS7 paths win over those in hiera.yaml.
type Keys struct{ AgeKey, PKCS7PrivateKey, PKCS7PublicKey string }

func (k Keys) keyring() *crypt.Keyring {
	return &crypt.Keyring{
		AgeKey: k.AgeKey, SSHDir: crypt.HostKeys,
		Private: crypt.PEM{File: k.PKCS7PrivateKey}, Cert: crypt.PEM{File: k.PKCS7PublicKey},
	}
}

// keyrings returns a function that gives each level its keys.
func keyrings(options Options) func(*hierarchy.Level) *crypt.Keyring {
	made := map[*hierarchy.Level]*crypt.Keyring{}
	return func(level *hierarchy.Level) *crypt.Keyring {
		if made[level] == nil {
			ring := options.Keys.keyring()
			if ring.Private.File == "" {
				ring.Private = levelKey(options, level, "private")
			}
			if ring.Cert.File == "" {
				ring.Cert = levelKey(options, level, "public")
			}
			for _, source := range ring.Sources() {
				options.tellOfKey(source)
			}
			made[level] = ring
		}
		return made[level]
	}
}

// levelKey finds a PKCS7 key as hiera-eyaml does. A relative path that is not
// in the working directory is also tried beside a local hiera.yaml.
func levelKey(options Options, level *hierarchy.Level, half string) crypt.PEM {
	option := func(name string) string {
		if v := level.Options.Get(name); v != nil {
			return v.Text
		}
		return ""
	}
	file := cmp.Or(option("pkcs7_"+half+"_key"), "keys/"+half+"_key.pkcs7.pem")
	if _, err := os.Stat(file); err != nil && options.Dir != "" && !filepath.IsAbs(file) {
		options.tellOfKey(crypt.PEM{File: file})
		file = filepath.Join(options.Dir, filepath.Dir(options.Config), file)
	}
	return crypt.PEM{File: file, Variable: option("pkcs7_" + half + "_key_env_var")}
}

// GenerateKey returns the text of a new age key file, and its recipient.
func GenerateKey() (keyFile, recipient string, err error) { return crypt.GenerateKey() }

// Encrypt returns plain as ENC[AGE,...] for recipients, which are age or SSH public keys.
func Encrypt(plain []byte, recipients []string) (string, error) {
	var encrypted string
	parsed, err := crypt.ParseRecipients(recipients)
	if err == nil {
		encrypted, err = parsed.Encrypt(plain)
	}
	if err != nil {
		return "", fmt.Errorf("cannot encrypt: %w", err)
	}
	return encrypted, nil
}

// Decrypt returns the exact bytes of one ENC[...] value. Space around it is ignored.
func Decrypt(text string, keys Keys) ([]byte, error) {
	text = strings.TrimSpace(input.TrimBOM(text))
	tokens := crypt.Scan(text)
	if len(tokens) != 1 || tokens[0].Start != 0 || tokens[0].End != len(text) && !tokens[0].Broken {
		return nil, errors.New("cannot decrypt: the input is not one value; give ENC[AGE,...] or ENC[PKCS7,...] and nothing else")
	}
	plain, err := keys.keyring().Decrypt(tokens[0])
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt: %w", err)
	}
	return plain, nil
}

// Rekey encrypts every ENC[AGE,...] in the file called name anew for
// recipients, keeps all other bytes, and counts the values.
func Rekey(name string, text []byte, keys Keys, recipients []string) ([]byte, int, error) {
	parsed, err := crypt.ParseRecipients(recipients)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot encrypt: %w", err)
	}
	return keys.keyring().Rekey(name, text, parsed)
}
