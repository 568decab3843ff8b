package secret

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"strconv"
	"strings"
	"testing"
)

func TestPrivateKeysAreToldFromTalkOfThem(t *testing.T) {
	body := strings.Repeat("MIIEvQ+/", 8)
	pem := func(label, headers string) string {
		return "-----BEGIN " + label + "-----\n" + headers + body + "\n-----END " + label + "-----\n"
	}
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	inBase64 := func(label string) string {
		return "tls.key: " + base64.StdEncoding.EncodeToString([]byte(pem(label, "")))
	}
	store := func(start string, entry ...int) string {
		id, err := asn1.Marshal(asn1.ObjectIdentifier(entry))
		if err != nil {
			t.Fatal(err)
		}
		return start + "\x00\x00\x00\x02" + string(id) + body
	}
	keys := []string{
		inBase64("PRIVATE KEY"), inBase64("RSA PRIVATE KEY"), inBase64("EC PRIVATE KEY"), inBase64("OPENSSH PRIVATE KEY"),
		store("\x30\x82", 1, 2, 840, 113549, 1, 12, 10, 1, 1), store("\x30\x82", 1, 2, 840, 113549, 1, 12, 10, 1, 2),
		store("\xfe\xed\xfe\xed", 1, 3, 6, 1, 4, 1, 42, 2, 17, 1, 1), "\x05\x02\x00\x00\x00\x3c\x00\x01",
		pem("PRIVATE KEY", ""), pem("EC PRIVATE KEY", ""), pem("ENCRYPTED PRIVATE KEY", ""), pem("OPENSSH PRIVATE KEY", ""),
		pem("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n"),
		pem("PGP PRIVATE KEY BLOCK", "Version: GnuPG v2\n\n"), pem("OpenVPN Static key V1", ""),
		"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\nComment: \"a key\"\n" + body,
		strings.ReplaceAll(pem("PRIVATE KEY", ""), "\n", "\r\n"),
		"key: |\n  " + strings.ReplaceAll(pem("PRIVATE KEY", ""), "\n", "\n  "),
		`{"private_key": ` + strconv.Quote(pem("PRIVATE KEY", "")) + "}",
		strings.Repeat(pem("CERTIFICATE", ""), 10_000) + pem("PRIVATE KEY", ""),
		strings.Repeat("#", 256<<10-20) + pem("PRIVATE KEY", ""),
		"# public key: age1...\nAGE-SECRET-KEY-1" + strings.Repeat("Q", 58) + "\n",
		"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\n",
		"[Interface]\nPrivateKey = " + body[:43] + "=\n",
		"users:\n- user:\n    client-key-data: " + body,
		string(der),
	}
	others := []string{
		inBase64("CERTIFICATE"), inBase64("PUBLIC KEY"), inBase64("RSA PUBLIC KEY"),
		store("\x30\x82", 1, 2, 840, 113549, 1, 12, 10, 1, 3), store("\xfe\xed\xfe\xed", 2, 5, 4, 3),
		"", "0 is no key", pem("CERTIFICATE", ""), pem("PUBLIC KEY", ""), pem("PGP PUBLIC KEY BLOCK", "\n"),
		"A key starts with -----BEGIN PRIVATE KEY----- and is secret.\n",
		"-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----\n",
		`if (text.startsWith("-----BEGIN RSA PRIVATE KEY-----\n")) {`,
		"An age key starts with AGE-SECRET-KEY-1.", "PrivateKey = <yours>\n",
		"\x7fELF\x00" + pem("PRIVATE KEY", ""),
	}
	for i, text := range append(keys, others...) {
		if got, err := ScanForPrivateKey(strings.NewReader(text)); err != nil || got != (i < len(keys)) {
			t.Errorf("%.80q: got %t and %v", text, got, err)
		}
	}
}
