// Package packaging_test builds the real packages, and installs them in
// throwaway hosts.
package packaging_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// The tests install the older version, and upgrade to the newer.
const (
	older = "0.0.0+git20260101000000.abc1234"
	newer = "1.0.0~rc1"
)

func deb(version string) string { return "hpt-agent_" + version + "-1_amd64.deb" }
func rpm(version string) string { return "hpt-agent-" + version + "-1.x86_64.rpm" }

// built is the folder of the packages. It is beside the test binary, where go
// test cleans up.
var built = sync.OnceValues(func() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dist := self + ".dist"
	if err := writeSigningKey(dist); err != nil {
		return "", err
	}
	for version, key := range map[string]string{older: "", newer: dist + "/secret.asc"} {
		build := exec.Command("make", "-C", "..", "package", "ARCHES=amd64", "VERSION="+version, "DIST="+dist, "RPM_KEY="+key)
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("cannot build the packages: %w\n%s", err, output)
		}
	}
	return dist, nil
})

// writeSigningKey writes secret.asc and public.asc.
func writeSigningKey(dir string) error {
	key, err := openpgp.NewEntity("Packager", "", "packager@example.com", nil)
	if err != nil {
		return err
	}
	export := func(name, kind string, serialize func(io.Writer) error) error {
		var text bytes.Buffer
		armored, err := armor.Encode(&text, kind, nil)
		if err != nil {
			return err
		}
		return errors.Join(serialize(armored), armored.Close(), os.WriteFile(filepath.Join(dir, name), append(text.Bytes(), '\n'), 0o600))
	}
	return errors.Join(os.MkdirAll(dir, 0o700), export("public.asc", openpgp.PublicKeyType, key.Serialize),
		export("secret.asc", openpgp.PrivateKeyType, func(w io.Writer) error { return key.SerializePrivate(w, nil) }))
}

func dist(t *testing.T) string {
	t.Helper()
	testhost.SkipIfShort(t)
	testhost.Need(t, "make")
	tool(t, "nfpm")
	dir, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// tool returns the path of a program that "make tools" installs.
func tool(t *testing.T, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	path := filepath.Join(cache, "hpt-agent", "tools", name)
	if _, err := os.Stat(path); err != nil {
		testhost.Skip(t, name+` is missing; run "make tools"`)
	}
	return path
}

// withPackages ships both versions of one format.
func withPackages(t *testing.T, name func(version string) string) testhost.Option {
	return testhost.WithFiles(func(dir string) {
		sh(t, "cd "+dist(t)+" && cp "+name(older)+" "+name(newer)+" "+dir)
	})
}

func sh(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// prints wants text in the output of a script, whatever its exit status.
func prints(t *testing.T, script, text string) {
	t.Helper()
	if got := sh(t, "{ "+script+"; } || true"); !strings.Contains(got, text) {
		t.Fatalf("%s: want %q in:\n%s", script, text, got)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// read returns "" for a file that is not there.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// motd is a config that puts text in /etc/motd.
func motd(text string) string {
	return "[[file]]\ndest = '/etc/motd'\ncontent = \"" + text + "\"\n"
}
