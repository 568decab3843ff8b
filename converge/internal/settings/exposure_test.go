package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

func settingsIn(t *testing.T, dir, config string) *Settings {
	t.Helper()
	s, err := Restore(filepath.Join(dir, "agent.toml"), []byte(config))
	if err != nil {
		t.Fatal(err)
	}
	s.Environment = func(string) (string, bool) { return "", false }
	return s
}

func writeWithMode(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, mode); err != nil {
		t.Fatal(err)
	}
}

func TestPlainHTTPNeedsSignatures(t *testing.T) {
	for config, refused := range map[string]bool{
		`source = "http://git.example.com/r"`:                                    true,
		`source = "HTTP://u:hunter2@192.0.2.1:8080/r"`:                           true,
		`source = "http://localhost.example.com/r"`:                              true,
		"source = 's3://b/p'\ns3.endpoint = 'http://minio.example.com:9000'":     true,
		"source = 'http://git.example.com/r'\nverify.allowed_signers = 'people'": false,
		"source = 'http://git.example.com/r'\nverify.gpg_keyring = 'people'":     false,
		"source = 's3://b/p'\ns3.endpoint = 'minio.example.com:9000'":            false,
		"source = 's3://b/p'\ns3.endpoint = 'http://127.0.0.1:9000'":             false,
		"source = '/srv/r'\ns3.endpoint = 'http://minio.example.com'":            false,
		`source = "s3://b/p"`:                  false,
		`source = "https://git.example.com/r"`: false,
		`source = "git@git.example.com:r"`:     false,
		`source = "http://LocalHost:8080/r"`:   false,
		`source = "http://127.0.0.2/r"`:        false,
		`source = "http://[::1]:80/r"`:         false,
	} {
		s := settingsIn(t, t.TempDir(), config)
		err, exposures := s.CheckEnrollable(), s.Exposures()
		if (err != nil) != refused || (len(exposures) == 1) != refused || strings.Contains(strings.Join(exposures, ""), "hunter2") {
			t.Errorf("%s: got %v and %q", config, err, exposures)
		}
	}
}

func TestOnlyOpenCredentialsAreClosed(t *testing.T) {
	for _, c := range []struct {
		config, file, text string
		before, after      os.FileMode
		refused            bool
	}{
		{"auth.token_file = 'f'", "f", "", 0o644, 0o640, true},
		{"auth.ssh_key = 'f'", "f", "", 0o666, 0o660, true},
		{"secrets.age_key = 'link'", "f", "", 0o444, 0o440, true},
		{"secrets.pkcs7_private_key = 'f'", "f", "", 0o604, 0o600, true},
		{"auth.token_file = 'f'", "f", "", 0o640, 0o640, false},
		{"auth.token_file = 'missing'", "f", "", 0o644, 0o644, false},
		{"auth = {known_hosts = 'f', ca_file = 'f'}\nsecrets.pkcs7_public_key = 'f'\nverify.allowed_signers = 'f'", "f", "", 0o644, 0o644, false},
		{"", "env", "AWS_SECRET_ACCESS_KEY=x", 0o644, 0o640, false},
		{"", "env", "https_proxy=http://u:p@proxy:3128", 0o644, 0o640, false},
		{"", "env", "https_proxy=http://proxy:3128\nAWS_REGION=eu-west-1", 0o644, 0o644, false},
		{"source = 'https://token@example.com/r'", "agent.toml", "", 0o644, 0o640, false},
		{"source = 'ssh://git@example.com/r'", "agent.toml", "", 0o644, 0o644, false},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, c.file)
		writeWithMode(t, path, c.text, c.before)
		if err := os.Symlink("f", filepath.Join(dir, "link")); err != nil {
			t.Fatal(err)
		}
		s := settingsIn(t, dir, c.config)
		if err := s.CheckEnrollable(); (err != nil) != c.refused {
			t.Errorf("%+v: enrolling gives %v", c, err)
		}
		var host hostfs.FS
		exposed := s.Exposures()
		closed := s.CloseCredentials(&host, func(string) bool { return false })
		host.InvalidateCache()
		info, err := os.Stat(path)
		if err != nil || info.Mode() != c.after || len(closed) != len(exposed) || (len(closed) == 1) != (c.before != c.after) || s.Exposures() != nil {
			t.Errorf("%+v: got mode %v, %v, exposed %q and closed %q", c, info.Mode(), err, exposed, closed)
		}
	}
}
