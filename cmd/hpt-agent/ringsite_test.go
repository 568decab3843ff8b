package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A ringSite is a git server, an S3 server, and hosts that are folders.
type ringSite struct {
	t      *testing.T
	dir    string
	repo   *gittest.Repo
	source string
	s3     *s3test.Server
}

const ringHiera = `version: 5
defaults: {datadir: data, data_hash: yaml_data}
hierarchy:
  - {name: ring, path: "%{ring}.yaml"}
`

// newRingSite takes hpt::rollout for each ring. Nothing is committed yet.
func newRingSite(t *testing.T, policies map[string]string) *ringSite {
	s := &ringSite{t: t, dir: t.TempDir(), repo: gittest.New(t), s3: s3test.Start(t, "fleet")}
	s.source = gittest.HTTP(t, s.repo).URL
	gittest.Write(t, s.dir, map[string]string{"empty.toml": ""})
	gittest.Write(t, s.repo.Work, map[string]string{"hiera.yaml": ringHiera})
	for ring, policy := range policies {
		s.setPolicy(ring, policy)
	}
	return s
}

func (s *ringSite) setPolicy(ring, policy string) {
	gittest.Write(s.t, s.repo.Work, map[string]string{"data/" + ring + ".yaml": "hpt::rollout: " + policy + "\n"})
}

// ringConfig writes version to each host's file "version".
func ringConfig(version string) string {
	return fmt.Sprintf("[[file]]\ndest = \"${{ facts.home }}/version\"\ncontent = %q\n", version)
}

// ringCheck fails on a host that has the named file.
func ringCheck(file string) string {
	return "[[check]]\nname = \"well\"\nwithin = \"0s\"\ncmd = \"echo printed-by-the-check; test ! -e ${{ facts.home }}/" + file + "\"\n"
}

// push commits a site.toml with further paragraphs in its message, and returns the commit.
func (s *ringSite) push(config string, paragraphs ...string) string {
	gittest.Write(s.t, s.repo.Work, map[string]string{"site.toml": config})
	s.repo.Git("add", "--all")
	s.repo.Git("commit", "-q", "--allow-empty", "-m", strings.Join(append([]string{"Change the site"}, paragraphs...), "\n\n"))
	s.repo.Push()
	return s.repo.Git("rev-parse", "HEAD")
}

type ringHost struct {
	*ringSite
	name, home string
}

// host writes an agent config. Lines of extra go at its top.
func (s *ringSite) host(name, ring string, extra ...string) ringHost {
	h := ringHost{s, name, filepath.Join(s.dir, name)}
	gittest.Write(s.t, h.home, map[string]string{
		"facts.d/home.yaml": "home: " + h.home + "\n",
		"agent.toml": fmt.Sprintf("source = %q\nhost = %q\n%s\n[scope]\nring = %q\n[s3]\nendpoint = %q\nregion = %q\n[report]\nbucket = \"s3://fleet/live\"\n",
			s.source, name, strings.Join(extra, "\n"), ring, s.s3.URL, s3test.Region),
	})
	return h
}

func (s *ringSite) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testhost.Binary(s.t), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "AWS_ACCESS_KEY_ID=" + s3test.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3test.SecretKey}
	return cmd
}

func (s *ringSite) finish(cmd *exec.Cmd) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return result{status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

// startFleet runs that command as CI would: with no agent config. The function
// that it returns awaits its end, and wants a status and some texts in what it prints.
func (s *ringSite) startFleet(args string) (want func(status int, texts ...string)) {
	cmd := s.command(slices.Concat([]string{"fleet"}, strings.Fields(args), []string{"--config", filepath.Join(s.dir, "empty.toml"),
		"--bucket", "s3://fleet/live", "--endpoint", s.s3.URL, "--region", s3test.Region})...)
	var printed strings.Builder
	cmd.Stdout, cmd.Stderr = &printed, &printed
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Process.Kill() })
	return func(status int, texts ...string) {
		s.t.Helper()
		_ = cmd.Wait()
		for _, text := range append(texts, "") {
			if cmd.ProcessState.ExitCode() != status || !strings.Contains(printed.String(), text) {
				s.t.Fatalf("fleet %s: want status %d and %q, got %s:\n%s", args, status, text, cmd.ProcessState, &printed)
			}
		}
	}
}

func (s *ringSite) wantFleet(args string, status int, texts ...string) {
	s.t.Helper()
	s.startFleet(args)(status, texts...)
}

func (h ringHost) agent(args ...string) *exec.Cmd {
	return h.command(append(args, "--config", filepath.Join(h.home, "agent.toml"), "--state-dir", filepath.Join(h.home, "state"))...)
}

func (h ringHost) do(args ...string) string {
	h.t.Helper()
	r := h.finish(h.agent(args...))
	if r.status != 0 {
		h.t.Fatalf("%s: %v: status %d\n%s%s", h.name, args, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

func (h ringHost) run(args ...string) result {
	h.t.Helper()
	r := h.finish(h.agent(append([]string{"run", "--once", "--json"}, args...)...))
	if err := json.Unmarshal([]byte(r.stdout), &r.Report); err != nil {
		h.t.Fatalf("%s printed no report: %v\n%s%s", h.name, err, r.stdout, r.stderr)
	}
	return r
}

func (h ringHost) version() string {
	text, _ := os.ReadFile(filepath.Join(h.home, "version"))
	return string(text)
}

// want runs once, and wants the host to converge on a version, held for a reason or for none.
func (h ringHost) want(version, held string) result {
	h.t.Helper()
	r, kind := h.run(), ""
	if r.Held != nil {
		kind = string(r.Held.Kind)
	}
	if r.status != 0 || h.version() != version || kind != held {
		h.t.Fatalf("%s has version %q, want %q and held %q:\n%s%s", h.name, h.version(), version, held, r.stdout, r.stderr)
	}
	return r
}
