package hieradata_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

func newAgeKey(t *testing.T) (hieradata.Keys, string) {
	t.Helper()
	text, recipient, err := hieradata.GenerateKey()
	must(t, err)
	return hieradata.Keys{AgeKey: filepath.Join(files{"key": text}.write(t), "key")}, recipient
}

func encrypt(t *testing.T, plain string, recipients ...string) string {
	t.Helper()
	encrypted, err := hieradata.Encrypt([]byte(plain), recipients)
	must(t, err)
	return encrypted
}

func wantPlain(t *testing.T, encrypted string, keys hieradata.Keys, want string) {
	t.Helper()
	if plain, err := hieradata.Decrypt(encrypted, keys); string(plain) != want || err != nil {
		t.Errorf("got %q, %v; want %q", plain, err, want)
	}
}

func TestBytesRoundTrip(t *testing.T) {
	keys, recipient := newAgeKey(t)
	_, other := newAgeKey(t)
	for _, plain := range []string{"x", "x\n", "", "\r\n\x00\xff", strings.Repeat("long", 50_000)} {
		wantPlain(t, encrypt(t, plain, other, recipient)+"\n", keys, plain)
	}
}

func TestAgreesWithTheAgeProgram(t *testing.T) {
	keys, recipient := newAgeKey(t)
	binary := command(t, "one", "age", "-r", recipient)
	wantPlain(t, "ENC[AGE,"+base64.StdEncoding.EncodeToString([]byte(binary))+"]", keys, "one")

	armor := command(t, "two", "age", "-a", "-r", recipient)
	lines := strings.Split(strings.TrimSpace(armor), "\n")
	wantPlain(t, "ENC[AGE,"+strings.Join(lines[1:len(lines)-1], "\n")+"]", keys, "two")
	wantPlain(t, "ENC[AGE,"+base64.StdEncoding.EncodeToString([]byte(armor))+"]", keys, "two")

	ours, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(encrypt(t, "three", recipient), "ENC[AGE,"), "]"))
	must(t, err)
	if got := command(t, string(ours), "age", "-d", "-i", keys.AgeKey); got != "three" {
		t.Errorf("age read %q", got)
	}
}

func TestAgeInData(t *testing.T) {
	keys, recipient := newAgeKey(t)
	_, stranger := newAgeKey(t)
	encrypted := encrypt(t, "p%{w}\n", recipient)
	options := files{
		"data/host.yaml": "exact: " + encrypted + "\nfolded: >\n  " + encrypted[:50] + "\n  " + encrypted[50:] +
			"\nblock: |\n  " + encrypted[:50] + "\n  " + encrypted[50:] + "\ndb: {user: app, pin: '" + encrypted + "'}" +
			"\nforeign: " + encrypt(t, "x", stranger) + "\ncut: " + encrypted[:60] + "\ngpg: ENC[GPG,YQ==]" +
			"\nbinary: " + encrypt(t, "\xff", recipient),
		"data/common.yaml": `url: "x:%{lookup('exact')}"`,
	}.options()
	options.Keys = hieradata.Keys{AgeKey: "/dev/null/absent"}
	wantValue(t, options, "nothing", "null")
	_, err := lookup(options, "exact")
	wantError(t, err, "data/host.yaml:1", "cannot read the key")

	var told []string
	options.Keys, options.OnSecret = keys, func(text string) { told = append(told, text) }
	for key, want := range map[string]string{"exact": `"p%{w}\n"`, "folded": `"p%{w}\n"`, "block": `"p%{w}\n"`, "url": `"x:p%{w}\n"`} {
		if told = nil; !wantValue(t, options, key, want).Value.IsMarked() || !slices.Contains(told, "p%{w}\n") {
			t.Errorf("%s is not treated as a secret; told %q", key, told)
		}
	}
	if db := wantValue(t, options, "db", `{"pin":"p%{w}\n","user":"app"}`).Value; db.GetAttr("user").IsMarked() || !db.GetAttr("pin").IsMarked() {
		t.Errorf("db = %#v", db)
	}
	if e, err := open(t, options).Explain("db", hieradata.Merge{}); string(e.Value) != `{"user":"app","pin":"(sensitive)"}` {
		t.Errorf("explained %s, %v", e.Value, err)
	}
	for key, fault := range map[string][2]string{
		"foreign": {"9", "not encrypted for"}, "cut": {"10", "cut short"}, "gpg": {"11", "not supported"},
		"binary": {"12", "binary"},
	} {
		_, err := lookup(options, key)
		wantError(t, err, "data/host.yaml:"+fault[0], fault[1])
	}

	options.Keys, options.Offline = hieradata.Keys{AgeKey: "/dev/null/absent"}, true
	for _, key := range []string{"exact", "url", "db.pin", "foreign"} {
		if result, err := lookup(options, key); err != nil || result.Value.IsKnown() || !secret.In(result.Value) {
			t.Errorf("offline, %s = %#v, %v", key, result.Value, err)
		}
	}
	_, err = lookup(options, "cut")
	wantError(t, err, "data/host.yaml:10", "cut short")
}

func TestSensitiveSpreads(t *testing.T) {
	options := files{"data/common.yaml": `
lookup_options: {db: {convert_to: Sensitive}, all: {merge: unique}, bad: {convert_to: Sensitive}}
db: {pin: 1234, names: [a]}
text: "pin %{lookup('db.pin')}"
keyed: {"%{lookup('db.pin')}": x}
all: ["%{alias('db.names')}"]
`}.options()
	var known secret.Known
	options.OnSecret = known.Add
	for key, want := range map[string]string{"db.pin": "1234", "text": `"pin 1234"`, "keyed": `{"1234":"x"}`, "all": `["a"]`} {
		if !secret.In(wantValue(t, options, key, want).Value) {
			t.Errorf("%s is not a secret", key)
		}
	}
	if got := known.Redact("1234"); got != secret.Placeholder {
		t.Errorf("redacted to %q", got)
	}
}

func TestPKCS7(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	command(t, "", "eyaml", "createkeys")
	block := command(t, "hush %{environment}\n", "eyaml", "encrypt", "--stdin", "-o", "block", "-l", "k")
	loop := command(t, "%{hush('x')}", "eyaml", "encrypt", "--stdin", "-o", "string", "-l", "loop")
	nested := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{0x30, 0x80}, 1<<20))
	t.Chdir(t.TempDir())

	options := files{"data/host.yaml": "nested: ENC[PKCS7," + nested + "]\n" + loop + block}.options()
	_, err := lookup(options, "k")
	wantError(t, err, "data/host.yaml:3", "set pkcs7_private_key")
	options.Keys = hieradata.Keys{PKCS7PrivateKey: dir + "/keys/private_key.pkcs7.pem", PKCS7PublicKey: dir + "/keys/public_key.pkcs7.pem"}
	if !wantValue(t, options, "k", `"hush production\n"`).Value.IsMarked() {
		t.Error("the value is not a secret")
	}
	wantPlain(t, strings.TrimPrefix(block, "k: >"), options.Keys, "hush %{environment}\n")
	_, err = lookup(options, "nested")
	wantError(t, err, "data/host.yaml:1", "damaged")
	if _, err = lookup(options, "loop"); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("a fault inside a secret: %v", err)
	}

	private, err := os.ReadFile(options.Keys.PKCS7PrivateKey)
	must(t, err)
	t.Setenv("PRIVATE", string(private))
	beside := files{
		"hiera.yaml":       "version: 5\ndefaults: {lookup_key: eyaml_lookup_key, options: {pkcs7_private_key_env_var: PRIVATE}}",
		"data/common.yaml": block,
	}.options()
	beside.Dir = dir
	wantValue(t, beside, "k", `"hush production\n"`)
}

func TestRekey(t *testing.T) {
	oldKeys, oldRecipient := newAgeKey(t)
	newKeys, newRecipient := newAgeKey(t)
	one, two := encrypt(t, "one", oldRecipient), encrypt(t, "two", oldRecipient)
	before := "\uFEFF# write ENC[AGE,...]\r\np: ENC[PKCS7,YQ==]\r\na: "
	text := before + one + "  # note\r\nb: >\r\n  " + two[:40] + "\r\n  " + two[40:]

	out, count, err := hieradata.Rekey("f", []byte(text), oldKeys, []string{newRecipient})
	must(t, err)
	rest, kept := strings.CutPrefix(string(out), before)
	a, b, between := strings.Cut(rest, "  # note\r\nb: >\r\n  ")
	if count != 2 || !kept || !between {
		t.Fatalf("%d values in %q", count, out)
	}
	wantPlain(t, a, newKeys, "one")
	wantPlain(t, b, newKeys, "two")

	_, _, err = hieradata.Rekey("f", out, oldKeys, []string{newRecipient})
	wantError(t, err, "f:3", "not encrypted for")
	_, _, err = hieradata.Rekey("f", []byte("a\x00:\x00"), oldKeys, []string{newRecipient})
	wantError(t, err, "f:1", "UTF-16")
}

func TestPrivateKeyAsRecipientIsNotRepeated(t *testing.T) {
	keyFile, _, err := hieradata.GenerateKey()
	must(t, err)
	if _, err := hieradata.Encrypt(nil, []string{keyFile}); err == nil || strings.Contains(err.Error(), "AGE-SECRET") {
		t.Errorf("got %v", err)
	}
}
