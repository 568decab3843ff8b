package secret

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"regexp"
	"slices"
	"sync"
)

// privateKey matches the start of a key with some of its body, so that a manual or a
// program that only names a format does not count. The key may be indented, or be a
// JSON string.
var privateKey = sync.OnceValue(func() *regexp.Regexp {
	const (
		lineEnd = `(?:\r?\n|\\+[rn])`
		base64  = `[A-Za-z0-9+/=]`
		armor   = `---- ?BEGIN (?:[A-Z0-9 .-]*(?:PRIVATE|SECRET) KEY(?: BLOCK)?|OpenVPN [\w -]*key[\w ]*) ?-----?`
		headers = `(?:\s|\\+[rn]|[\w-]+: [^\n]*?` + lineEnd + `)*`
	)
	return regexp.MustCompile(armor + headers + `(?:` + base64 + `{40}|` + base64 + `+` + lineEnd + `)` +
		`|AGE-(?:SECRET-KEY|PLUGIN)-(?:[A-Z0-9]+-)*1[A-Z0-9]{20}` +
		`|(?m:^)\s*PuTTY-User-Key-File-\d+: ` +
		`|(?:PrivateKey|PresharedKey)\s*=\s*` + base64 + `{43}=` + // WireGuard
		`|client-key-data"?:\s*"?` + base64 + `{40}`) // a kubeconfig
})

// keyHints spare most text the regular expression, which is far slower.
var keyHints = []string{"BEGIN ", "AGE-", "PuTTY-", "PrivateKey", "PresharedKey", "client-key-data"}

// IsPrivateKey reports whether data is a private key in DER, or is text with one in it:
// PEM of any sort, OpenSSH, PGP, age, PuTTY, OpenVPN, WireGuard or a kubeconfig.
func IsPrivateKey(data []byte) bool {
	if isDERKey(data) {
		return true
	}
	hinted := slices.ContainsFunc(keyHints, func(hint string) bool { return bytes.Contains(data, []byte(hint)) })
	return hinted && !isBinary(data) && privateKey().Match(data)
}

// isBinary leaves out programs, many of which have a test key built in.
func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }

func isDERKey(data []byte) bool {
	const sequence = 0x30
	if len(data) == 0 || data[0] != sequence {
		return false
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(data)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(data)
	_, ec := x509.ParseECPrivateKey(data)
	return pkcs8 == nil || pkcs1 == nil || ec == nil
}

// ScanForPrivateKey is IsPrivateKey for a stream of any length.
func ScanForPrivateKey(r io.Reader) (bool, error) {
	const chunk, overlap = 256 << 10, 4 << 10
	var window bytes.Buffer
	for {
		_, err := io.CopyN(&window, r, chunk)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return false, err
		case IsPrivateKey(window.Bytes()):
			return true, nil
		case err != nil, isBinary(window.Bytes()):
			return false, nil
		}
		window.Next(window.Len() - overlap)
	}
}
