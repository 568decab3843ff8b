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
		`|client-key-data"?:\s*"?` + base64 + `{40}` + // a kubeconfig
		`|` + encodedArmor + `(?:BQUklWQVRF|BSU0EgUFJJVkFU|BFQyBQUklWQVRF|BPUEVOU1NIIFBS)`) // PRIVATE, RSA, EC, OPENSSH
})

// encodedArmor is how "-----BEGIN" starts in base64, as in a Kubernetes secret.
const encodedArmor = "LS0tLS1CRUdJTi"

// keyHints spare most text the regular expression, which is far slower.
var keyHints = []string{"BEGIN ", "AGE-", "PuTTY-", "PrivateKey", "PresharedKey", "client-key-data", encodedArmor}

// IsPrivateKey reports whether data holds a private key: in DER, PKCS #12, a Java key store
// or a keytab, or as text in PEM of any sort, OpenSSH, PGP, age, PuTTY, OpenVPN, WireGuard
// or a kubeconfig.
func IsPrivateKey(data []byte) bool {
	if isDERKey(data) || isKeyStore(data) {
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

// keyStores are binary formats, known by how they start and by the object identifier that
// marks a key. A store of certificates alone has none, and must stay readable.
var keyStores = []struct{ start, mark string }{
	{"\x30", "\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x01"},         // PKCS #12, keyBag
	{"\x30", "\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02"},         // PKCS #12, pkcs8ShroudedKeyBag
	{"\xfe\xed\xfe\xed", "\x06\x0a\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01"}, // JKS
	{"\x05\x02\x00\x00", ""}, // a keytab holds nothing else
}

func isKeyStore(data []byte) bool {
	for _, store := range keyStores {
		if bytes.HasPrefix(data, []byte(store.start)) && bytes.Contains(data, []byte(store.mark)) {
			return true
		}
	}
	return false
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
