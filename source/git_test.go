package source_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

// trust turns verification on, for a new key.
func trust(t *testing.T, options *source.Options) *gittest.Signer {
	t.Helper()
	signer, dir := gittest.SSHSigner(t, "ed25519"), t.TempDir()
	gittest.Write(t, dir, files{"signers": signer.Allowed()})
	options.Verify.AllowedSigners, options.Floor = filepath.Join(dir, "signers"), new(source.Floor)
	return signer
}

func served(t *testing.T) (*gittest.Repo, *gittest.HTTPServer, source.Options) {
	t.Helper()
	repo := gittest.New(t)
	server := gittest.HTTP(t, repo)
	return repo, server, source.Options{URL: server.URL, CacheDir: t.TempDir()}
}

func rewind(repo *gittest.Repo, to string) {
	repo.Git("reset", "-q", "--hard", to)
	repo.Push()
}

func TestOnlyDescendantsOfTheLastVerifiedCommitAreTaken(t *testing.T) {
	eachTransport(t, "bare ssh ssh-v0", func(t *testing.T, repo *gittest.Repo, options source.Options) {
		signer := trust(t, &options)
		first := signer.Commit(repo, files{"f": "1"})
		wantRevision(t, options, first)
		repo.Grow(40) // unsigned, and more than one step of deepening
		second := signer.Commit(repo, files{"f": "2"})
		wantFile(t, wantRevision(t, options, second), "f", "2")

		must(t, os.RemoveAll(options.CacheDir))
		rewind(repo, first)
		wantPullError(t, options, "does not descend from "+second[:12])
		rewritten := signer.Commit(repo, files{"f": "3"})
		wantPullError(t, options, "does not descend from "+second[:12])

		signer.Git(repo, "merge", "-q", "-S", "-s", "ours", "-m", "Merge", second)
		repo.Push()
		wantFile(t, pull(t, options), "f", "3")

		rewind(repo, rewritten)
		wantPullError(t, options, "allow_rewind")
		options.Verify.AllowRewind = true
		wantRevision(t, options, rewritten)
		options.Verify.AllowRewind = false
		wantRevision(t, options, signer.Commit(repo, files{"f": "4"}))
	})
}

func TestAVerifiedOrRefusedTipCostsOneListingAndNoWrite(t *testing.T) {
	t.Parallel()
	repo, server, options := served(t)
	signer := trust(t, &options)
	wantQuietPolls := func(first int, refusal string) {
		t.Helper()
		var state string
		for i, want := range []int{first, 1} {
			before := server.Requests()
			if refusal == "" {
				pull(t, options)
			} else {
				wantPullError(t, options, refusal)
			}
			if got := server.Requests() - before; got != want {
				t.Fatalf("poll %d made %d requests, want %d", i, got, want)
			}
			now := gittest.State(t, options.CacheDir) + options.Floor.Revision
			if i > 0 && now != state {
				t.Fatalf("a poll wrote:\n%s\nthen\n%s", state, now)
			}
			state = now
		}
	}
	root := repo.Grow(30)
	wantQuietPolls(3, "the commit is not signed")
	signer.Commit(repo, files{"f": "1"})
	wantQuietPolls(3, "")
	signer.Commit(repo, files{"f": "2"})
	wantQuietPolls(3, "") // a child proves its own descent
	rewind(repo, "HEAD~1")
	signer.Commit(repo, files{"f": "amended"})
	wantQuietPolls(3, "does not descend")
	rewind(repo, root+"~5")
	signer.Commit(repo, files{"f": "rewritten"})
	wantQuietPolls(9, "does not descend")
	if snapshots := glob(t, options.CacheDir+"/snapshots/*"); len(snapshots) != 2 {
		t.Errorf("refused commits were unpacked: %q", snapshots)
	}
}

func TestKeysAreJudgedAgainForACachedTip(t *testing.T) {
	t.Parallel()
	repo, server, options := served(t)
	options.Ref = repo.Commit(files{"f": "unsigned"})
	pull(t, options)
	signer := trust(t, &options)
	wantPullError(t, options, "is not signed")

	pinned := signer.Commit(repo, files{"f": "signed"})
	for _, options.Ref = range []string{"main", pinned} {
		overwrite(t, options.Verify.AllowedSigners, signer.Allowed())
		wantRevision(t, options, pinned)
		overwrite(t, options.Verify.AllowedSigners, "# nobody\n")
		wantPullError(t, options, "is not in allowed_signers")
	}
	server.Close()
	overwrite(t, options.Verify.AllowedSigners, signer.Allowed())
	wantRevision(t, options, pinned)

	options.URL, options.Ref = t.TempDir(), ""
	wantPullError(t, options, "a plain folder cannot be signed")
}

func TestASignedTagVouchesOnlyUnderItsOwnName(t *testing.T) {
	eachTransport(t, "bare http", func(t *testing.T, repo *gittest.Repo, options source.Options) {
		signer := trust(t, &options)
		repo.Commit(files{"f": "1"})
		signer.Git(repo, "tag", "-s", "-m", "One", "v1")
		repo.Grow(3)
		signer.Git(repo, "tag", "-s", "-m", "Two", "v2")
		repo.Git("tag", "-a", "-m", "Plain", "plain")
		repo.Git("tag", "light")
		repo.Git("update-ref", "refs/tags/live", "refs/tags/v2")
		repo.Push()
		for _, c := range [][2]string{
			{"v1", ""}, {"v2", ""}, {"v1", "does not descend"}, {"plain", "and the tag is not signed"},
			{"light", "the commit is not signed;"}, {"main", "the commit is not signed;"}, {"live", `the tag was made as "v2"`},
		} {
			if options.Ref = c[0]; c[1] == "" {
				wantRevision(t, options, repo.Git("rev-parse", c[0]+"^{}"))
			} else {
				wantPullError(t, options, c[1])
			}
		}
	})
}

func TestASignatureCoversEveryByteOfACommit(t *testing.T) {
	t.Parallel()
	repo, _, options := served(t)
	signer := trust(t, &options)
	repo.Commit(files{"f": "other"})
	signer.Commit(repo, files{"f": "signed"})
	raw := repo.Git("cat-file", "commit", "HEAD") + "\n"
	for old, changed := range map[string]string{
		repo.Git("rev-parse", "HEAD^{tree}"): repo.Git("rev-parse", "HEAD~^{tree}"),
		"\ngpgsig ":                          "\nextra header\ngpgsig ",
		"Change something\n":                 "Change something\n\nHpt-Rollout: now\n",
	} {
		rewind(repo, gittest.GitWithInput(t, repo.Work, strings.Replace(raw, old, changed, 1), "hash-object", "-t", "commit", "-w", "--stdin"))
		wantPullError(t, options, "does not match its SSH signature")
	}
}

func TestPullRevisionTakesOnlySignedFirstParents(t *testing.T) {
	eachTransport(t, "bare http", func(t *testing.T, repo *gittest.Repo, options source.Options) {
		signer := trust(t, &options)
		old := signer.Commit(repo, files{"f": "old"})
		unsigned := repo.Grow(20)
		repo.Git("switch", "-q", "-c", "side")
		side := signer.Commit(repo, files{"f": "side"})
		repo.Git("switch", "-q", "main")
		signer.Git(repo, "merge", "-q", "-S", "--no-ff", "-m", "Merge", "side")
		repo.Push()
		for range 2 { // the second time with the history noted, and the mirror lost
			opened, err := source.Open(options)
			must(t, err)
			tip, err := opened.Pull(t.Context())
			must(t, err)
			snapshot, err := opened.PullRevision(t.Context(), old)
			must(t, err)
			wantFile(t, snapshot, "f", "old")
			for revision, want := range map[string]string{unsigned: "is not signed", side: "first parents", "": "first parents"} {
				_, err = opened.PullRevision(t.Context(), revision)
				wantError(t, err, want)
			}
			must(t, tip.Close())
			must(t, snapshot.Close())
			must(t, os.RemoveAll(options.CacheDir+"/git"))
		}
	})
}

// No Trim follows a pull that fails.
func TestRefusedCommitsDoNotPileUp(t *testing.T) {
	t.Parallel()
	repo, _, options := served(t)
	trust(t, &options)
	repo.Commit(files{"f": "1"})
	wantPullError(t, options, "is not signed")
	folder := glob(t, options.CacheDir+"/git/*/objects/pack")[0]
	for i := range 100 {
		gittest.Write(t, folder, files{strconv.Itoa(i) + ".pack": ""})
	}
	repo.Commit(files{"f": "2"})
	wantPullError(t, options, "is not signed")
	if packs := glob(t, folder+"/*.pack"); len(packs) != 1 {
		t.Errorf("the cache holds %d fetches, want only the last", len(packs))
	}
}
