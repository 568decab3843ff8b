package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestSignedCommits(t *testing.T) {
	t.Parallel()
	for key, newSigner := range map[string]func(testing.TB) *gittest.Signer{
		"allowed_signers": func(t testing.TB) *gittest.Signer { return gittest.SSHSigner(t, "ed25519") },
		"gpg_keyring":     gittest.GPGSigner,
	} {
		t.Run(key, func(t *testing.T) {
			repo, signer := gittest.New(t), newSigner(t)
			s := overHTTPS(t, gittest.HTTPS(t, repo), "[verify]\n"+key+" = 'keys'\n")
			s.write(map[string]string{"etc/keys": map[string]string{"allowed_signers": signer.Allowed(), "gpg_keyring": signer.Public}[key]})
			first := signer.Commit(repo, s.motd("first"))
			s.wantTaken(first, "first")
			s.wantTaken(signer.Commit(repo, s.motd("second")), "second")

			repo.Commit(s.motd("unsigned"))
			s.wantExplained("the commit is not signed")
			newSigner(t).Commit(repo, s.motd("stranger"))
			s.wantExplained("is not in " + key)
			repo.Git("branch", "ahead")
			repo.Git("reset", "-q", "--hard", first)
			repo.Push()
			if err := os.RemoveAll(s.path("state/source/git")); err != nil {
				t.Fatal(err)
			}
			s.wantExplained("does not descend from")

			// A plan of another branch must not make main look rewound.
			repo.Git("reset", "-q", "--hard", "ahead")
			third := signer.Commit(repo, s.motd("third"))
			repo.Git("switch", "-q", "-c", "feature")
			signer.Commit(repo, s.motd("feature"))
			succeed(t, s.confine("plan", "--ref", "feature")...)
			s.wantTaken(third, "third")
		})
	}
}

// The first parent of a merge may be signed, and lack what the host enforces.
func TestARingIsNotRewoundToAFirstParent(t *testing.T) {
	t.Parallel()
	s, signer := twoRings(t), gittest.SSHSigner(t, "ed25519")
	web := s.host("web1", "main", "verify = {allowed_signers = 'keys'}")
	gittest.Write(t, web.home, map[string]string{"keys": signer.Allowed()})
	commit := func(version string) string {
		gittest.Write(t, s.repo.Work, map[string]string{"site.toml": ringConfig(version)})
		s.repo.Git("add", "--all")
		signer.Git(s.repo, "commit", "-q", "-S", "-m", version+"\n\nHpt-Rollout: now")
		return s.repo.Git("rev-parse", "HEAD")
	}
	root, enforced := commit("root"), commit("enforced")
	s.repo.Push()
	web.want("enforced", "")

	s.repo.Git("reset", "-q", "--hard", root)
	commit("beside")
	signer.Git(s.repo, "merge", "-q", "-S", "-s", "ours", "-m", "Merge", enforced)
	s.repo.Push()
	web.want("enforced", "waiting")

	commit("after")
	signer.Commit(s.repo, nil)
	web.want("after", "waiting")
}

func TestASignedRevisionMustPinWhatItRefersTo(t *testing.T) {
	t.Parallel()
	repo, signer := gittest.New(t), gittest.SSHSigner(t, "ed25519")
	roles := repo.Sibling("roles")
	s := newSandbox(t, map[string]string{"etc/agent.toml": fmt.Sprintf("source = %q\n[verify]\nallowed_signers = 'keys'\n", repo.Bare), "etc/keys": signer.Allowed()})
	pinned := roles.Commit(s.motd("shared"))
	imports := fmt.Sprintf("imports = ['roles://site.toml']\n[git.roles]\nurl = %q\n", roles.Bare)
	for site, want := range map[string]string{
		imports + "ref = 'main'": "ref must be a commit",
		"[bucket.b]\nurl = 'http://127.0.0.1:1'\nname = 'acme'\n" + s.fileFrom("b://motd"): "?sha256=HEX",
	} {
		signer.Commit(repo, map[string]string{"site.toml": site})
		if r := agent(t, s.confine("run", "--once")...); r.status != 1 || !strings.Contains(r.Error, want) || !strings.Contains(r.Error, "site.toml:") {
			t.Errorf("exit status %d and error %q, want 1 and %q at its line", r.status, r.Error, want)
		}
	}
	s.wantTaken(signer.Commit(repo, map[string]string{"site.toml": imports + "ref = '" + pinned + "'"}), "shared")
}
