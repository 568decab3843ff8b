package hostkey_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/hostkey"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

func created(t *testing.T, machine string) (path, text string, key secret.Key) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "hpt-agent", "host.key")
	key, err := hostkey.Create(path, machine)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data), key
}

func readAs(t *testing.T, path, text, machine string) (secret.Key, error) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return hostkey.Read(path, machine)
}

func TestRunsThatStartTogetherGetOneKey(t *testing.T) {
	dir := t.TempDir()
	keys := make([]secret.Key, 8)
	var runs sync.WaitGroup
	for i := range keys {
		runs.Go(func() {
			var err error
			if keys[i], err = hostkey.Create(filepath.Join(dir, "host.key"), ""); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	for _, key := range keys {
		if !bytes.Equal(key, keys[0]) {
			t.Fatal("the keys differ")
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestDamageNeverGivesAnotherKey(t *testing.T) {
	path, text, key := created(t, "")
	for i := range len(text) {
		for _, damaged := range []string{text[:i], text[:i] + string(text[i]^1) + text[i+1:]} {
			got, err := readAs(t, path, damaged, "")
			if err == nil && !bytes.Equal(got, key) || err != nil && !strings.Contains(err.Error(), "is damaged") {
				t.Fatalf("%q gave another key, or the error %v", damaged, err)
			}
		}
	}
}

func TestKeySurvivesAnEditor(t *testing.T) {
	path, text, key := created(t, "a")
	got, err := readAs(t, path, "\ufeff"+strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n")), "a")
	if err != nil || !bytes.Equal(got, key) {
		t.Fatalf("got another key, or the error %v", err)
	}
}

func TestKeyOfAnotherMachineIsUsedOnlyOnPurpose(t *testing.T) {
	path, text, key := created(t, "a")
	if _, err := hostkey.Read(path, "b"); err == nil || !strings.Contains(err.Error(), "made on another machine") {
		t.Fatalf("a clone got %v", err)
	}
	got, err := readAs(t, path, regexp.MustCompile(`(?m)^machine.*\n`).ReplaceAllString(text, ""), "b")
	if err != nil || !bytes.Equal(got, key) {
		t.Fatalf("got another key, or the error %v", err)
	}
}
