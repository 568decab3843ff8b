package verify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

const payload = "tree 4b825dc6\n\nChange something\n"

func file(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	gittest.Write(t, dir, map[string]string{"keys": content})
	return filepath.Join(dir, "keys")
}

// wantVerdict takes "" for a signature that is accepted.
func wantVerdict(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func check(signers, keyring string, now time.Time, message, signature string) error {
	keys, err := Load(signers, keyring, now)
	if err != nil {
		return err
	}
	return keys.Git([]byte(message), []byte(signature))
}

func TestAllowedSigners(t *testing.T) {
	signer, other := gittest.SSHSigner(t, "ed25519"), gittest.SSHSigner(t, "ecdsa")
	signature := signer.Sign("git", payload)
	now := time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)
	for lines, want := range map[string]string{
		"a@b KEY": "",
		"\ufeff# ops\r\n\r\n\"a b\"\tKEY comment\r\n": "",
		"a@b OTHER\na@b KEY":                          "",
		"a@b OTHER":                                   "is not in allowed_signers",
		"":                                            "is not in allowed_signers",
		`a@b namespaces="file,g?t" KEY`:               "",
		`a@b namespaces="file" KEY`:                   `keys:1 does not allow the namespace "git"`,
		`a@b namespaces="*,!git" KEY`:                 "does not allow the namespace",
		`a@b namespaces="" KEY`:                       "does not allow the namespace",
		`a@b valid-after="20300101",valid-before="203006151201Z" KEY`: "",
		`a@b valid-before="20300615115959Z" KEY`:                      "allowed only until 2030-06-15T11:59:59Z",
		`a@b valid-before="20300615115958utc" KEY`:                    "allowed only until 2030-06-15T11:59:58Z",
		`a@b valid-after="20310101" KEY`:                              "allows only from 2031",
		"a@b valid-before=\"20200101\" KEY\na@b KEY":                  "",
		"a@b cert-authority KEY":                                      "is not in allowed_signers",
		"a@b KEY\nKEY":                                                "keys:2: a line must read PRINCIPAL",
		`valid-before="20200101" KEY`:                                 "put a principal",
		`a@b valid-before="2030" KEY`:                                 "is not a time",
		`a@b valid-until="20200101" KEY`:                              `unknown option "valid-until"`,
	} {
		signers := file(t, strings.NewReplacer("KEY", signer.Public, "OTHER", other.Public).Replace(lines))
		t.Run(lines, func(t *testing.T) { wantVerdict(t, check(signers, "", now, payload, signature), want) })
	}
}

func TestSSHSignatures(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		signer := gittest.SSHSigner(t, kind)
		signers, signature := file(t, signer.Allowed()), signer.Sign("git", payload)
		short := gittest.Run(t, payload, "ssh-keygen", "-q", "-Y", "sign", "-n", "git", "-O", "hashalg=sha256", "-f", signer.Key)
		for _, c := range []struct{ message, signature, want string }{
			{payload, signature, ""},
			{payload, short, ""},
			{payload + "x", signature, "does not match its SSH signature"},
			{payload, signer.Sign("file", payload), `is signed for the namespace "file", not git`},
			{payload, signature[:100], "cannot be read"},
			{payload, "", "is not signed"},
			{payload, "-----BEGIN SIGNED MESSAGE-----\n", "neither SSH nor OpenPGP"},
		} {
			wantVerdict(t, check(signers, "", time.Now(), c.message, c.signature), c.want)
		}
	}
}

func TestSSHCertificates(t *testing.T) {
	authority, user := gittest.SSHSigner(t, "ed25519"), gittest.SSHSigner(t, "ed25519")
	signers := file(t, "*@ops.example cert-authority "+authority.Public)
	for options, want := range map[string]string{
		"-n ann@ops.example":                      "",
		"-n ann@dev.example":                      "no user certificate for a principal",
		"-n ann@ops.example -h":                   "no user certificate for a principal",
		"-n ann@ops.example -V 20200101:20210101": "expired",
	} {
		gittest.Run(t, "", "ssh-keygen", append(strings.Fields(options), "-q", "-s", authority.Key, "-I", "ann", user.Key+".pub")...)
		signature := gittest.Run(t, payload, "ssh-keygen", "-q", "-Y", "sign", "-n", "git", "-f", user.Key+"-cert.pub")
		wantVerdict(t, check(signers, "", time.Now(), payload, signature), want)
		wantVerdict(t, check(file(t, authority.Allowed()), "", time.Now(), payload, signature), "is not in allowed_signers")
	}
}

func TestOpenPGP(t *testing.T) {
	signer, other := gittest.GPGSigner(t), gittest.GPGSigner(t)
	signature, now := signer.GPG(payload, "--armor", "--detach-sign"), time.Now()
	keyring := file(t, other.Public+signer.Public)
	wantVerdict(t, check("", keyring, now, payload, signature), "")
	wantVerdict(t, check("", keyring, now.Add(-time.Hour), payload, signature), "")
	wantVerdict(t, check("", file(t, signer.GPG("", "--export")), now, payload, signature), "")
	wantVerdict(t, check("", keyring, now, payload+"x", signature), "does not match its OpenPGP signature")
	wantVerdict(t, check("", keyring, now.AddDate(2, 0, 0), payload, signature), "has expired")
	wantVerdict(t, check("", keyring, now, payload, signature[:60]), "cannot be read")
	wantVerdict(t, check("", file(t, other.Public), now, payload, signature), "is not in gpg_keyring")
	wantVerdict(t, check("", file(t, ""), now, payload, signature), "is not in gpg_keyring")
	wantVerdict(t, check("", filepath.Join(signer.Key, "pubring.kbx"), now, payload, signature), "write it with gpg --export")

	certificates, _ := filepath.Glob(filepath.Join(signer.Key, "openpgp-revocs.d", "*.rev"))
	revocation, err := os.ReadFile(certificates[0])
	if err != nil {
		t.Fatal(err)
	}
	signer.GPG(strings.Replace(string(revocation), ":-----BEGIN", "-----BEGIN", 1), "--import")
	revoked := signer.GPG("", "--armor", "--export")
	wantVerdict(t, check("", file(t, revoked), time.Now(), payload, signature), "is revoked")
	wantVerdict(t, check("", file(t, signer.Public+revoked), time.Now(), payload, signature), "is revoked")
}
