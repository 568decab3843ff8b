package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestEnrollKeepsACredentialPrivate(t *testing.T) {
	t.Parallel()
	const token = "t0ps3cret"
	repo := gittest.New(t)
	repo.Commit(map[string]string{"site.toml": ""})
	backend := gittest.Backend(t, repo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()

	dir := t.TempDir()
	config := filepath.Join(dir, "agent.toml")
	gittest.Write(t, dir, map[string]string{"agent.toml": "host = 'web1'\n"})
	for _, password := range []string{token + "-wrong", token} {
		url := strings.Replace(server.URL, "//", "//ci:"+password+"@", 1) + "/" + filepath.Base(repo.Bare)
		output, err := exec.Command(testhost.Binary(t), "enroll", url, "--config", config, "--state-dir", dir+"/state").CombinedOutput()
		if (err == nil) != (password == token) || strings.Contains(string(output), token) {
			t.Fatalf("with %s: %v\n%s", password, err, output)
		}
	}
	if info, err := os.Stat(config); err != nil || info.Mode() != 0o600 {
		t.Errorf("the config is %v, %v; want mode 600", info, err)
	}
}
