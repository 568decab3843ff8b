package crypt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func (k *Keyring) hostKeyFiles() []string {
	return []string{filepath.Join(k.SSHDir, "ssh_host_ed25519_key"), filepath.Join(k.SSHDir, "ssh_host_rsa_key")}
}

// Sources returns every place from which the keyring may read a key.
func (k *Keyring) Sources() []PEM {
	sources := []PEM{k.Private, k.Cert}
	if k.AgeKey != "" {
		return append(sources, PEM{File: k.AgeKey})
	}
	for _, file := range k.hostKeyFiles() {
		sources = append(sources, PEM{File: file})
	}
	return sources
}

// Digest sums up what is there, if anything. It is "" for a file that may be read only
// once, such as a pipe. It differs from the file's plain digest, which others may store.
func (p PEM) Digest() string {
	text, outcome := []byte(os.Getenv(p.Variable)), "variable"
	if len(text) == 0 {
		info, err := os.Stat(p.File)
		if err == nil && !info.Mode().IsRegular() {
			return ""
		}
		if err == nil {
			text, err = readKey(p.File)
		}
		outcome = fmt.Sprint("file ", err == nil, errors.Is(err, fs.ErrNotExist))
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s", outcome, text)))
}
