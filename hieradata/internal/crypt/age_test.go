package crypt

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestSSHHostKeys(t *testing.T) {
	testhost.Need(t, "ssh-keygen")
	for _, kind := range []string{"ed25519", "rsa"} {
		dir := t.TempDir()
		key := filepath.Join(dir, "ssh_host_"+kind+"_key")
		if out, err := exec.Command("ssh-keygen", "-q", "-N", "", "-t", kind, "-f", key).CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
		public, err := os.ReadFile(key + ".pub")
		if err != nil {
			t.Fatal(err)
		}
		recipients, err := ParseRecipients([]string{string(public)})
		if err != nil {
			t.Fatal(err)
		}
		encrypted, err := recipients.Encrypt([]byte("hush"))
		if err != nil {
			t.Fatal(err)
		}
		for _, ring := range []*Keyring{{SSHDir: dir}, {AgeKey: key}} {
			if plain, err := ring.Decrypt(Scan(encrypted)[0]); string(plain) != "hush" {
				t.Errorf("%s: got %q, %v", kind, plain, err)
			}
		}
		if _, err := (&Keyring{SSHDir: t.TempDir()}).Decrypt(Scan(encrypted)[0]); err == nil || !strings.Contains(err.Error(), "age_key") {
			t.Errorf("with no key: %v", err)
		}
	}
}
