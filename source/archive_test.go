package source_test

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

// pack gives each regular file its own name as content, unless it states a size.
func pack(t *testing.T, entries ...tar.Header) string {
	t.Helper()
	var packed strings.Builder
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	for _, entry := range entries {
		content := ""
		if entry.Typeflag == 0 && entry.Size == 0 {
			content, entry.Size = entry.Name, int64(len(entry.Name))
		}
		must(t, writer.WriteHeader(&entry))
		_, err := writer.Write([]byte(content))
		must(t, err)
	}
	_ = writer.Close() // it complains of a stated size
	must(t, zipper.Close())
	return packed.String()
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestArchivesOfGitAndTar(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "site.tar.gz")
	wantPullError(t, options, "no such object")
	repo := gittest.New(t)
	must(t, os.Symlink("dir/a", repo.Work+"/link"))
	repo.Commit(files{"dir/a": "text", "run": "#!/bin/sh\n", "big": "version https://git-lfs.github.com/spec/v1\noid sha256:00\n"})
	must(t, os.Link(repo.Work+"/dir/a", repo.Work+"/hard"))
	repo.Commit(nil)
	for _, packed := range []string{
		gittest.Run(t, "", "git", "-C", repo.Work, "archive", "--format=tar.gz", "HEAD"),
		gittest.Run(t, "", "tar", "-C", repo.Work, "-czf", "-", "."),
		gittest.Run(t, "", "tar", "-C", repo.Work, "-czf", "-", ".") + strings.Repeat("\x00", 512), // as bsdtar pads it
		gittest.Run(t, "", "tar", "-C", repo.Work, "-czf", "-", ".") + "\x00\x00\x00",              // less than a gzip header
	} {
		server.Put("acme", "site.tar.gz", packed)
		snapshot := wantRevision(t, options, digest(packed))
		for _, name := range []string{"dir/a", "link", "hard"} {
			wantFile(t, snapshot, name, "text")
		}
		if info, err := fs.Stat(snapshot.FS(), "run"); err != nil || info.Mode() != 0o555 {
			t.Errorf("run is %v (%v), want it executable", info, err)
		}
		if names, _ := fs.Glob(snapshot.FS(), "*"); len(names) != 5 {
			t.Errorf("the snapshot holds %q", names)
		}
		_, err := fs.ReadFile(snapshot.FS(), "big")
		wantError(t, err, "Git LFS pointer")
		wantQuietPoll(t, server, options, 1)

		overwrite(t, snapshot.Dir()+"/dir/a", "scribble")
		overwrite(t, options.CacheDir+"/archive.tar.gz", "damage")
		wantFile(t, pull(t, options), "dir/a", "text")
	}

	overwrite(t, options.CacheDir+"/region.json", fmt.Sprintf(`{"Endpoint":%q,"Bucket":"acme","Region":"moved-1"}`, server.URL))
	pull(t, options)
	wantQuietPoll(t, server, options, 1)
}

func TestUnsafeArchivesWriteNothing(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "site.tgz")
	link := tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: t.TempDir()}
	whole := pack(t, tar.Header{Name: "a"})
	for packed, want := range map[string]string{
		pack(t, tar.Header{Name: "../x"}):                                              "forbidden path",
		pack(t, tar.Header{Name: link.Linkname + "/x"}):                                "forbidden path",
		pack(t, tar.Header{Name: "a/../../x"}):                                         "forbidden path",
		pack(t, link, tar.Header{Name: "link/x"}):                                      "which is no folder",
		pack(t, link, tar.Header{Name: "./link"}):                                      "twice",
		pack(t, tar.Header{Name: "link/x"}, link):                                      "twice",
		pack(t, tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: "../x"}):       "no file in it",
		pack(t, link, tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: "link"}): "no file in it",
		pack(t, tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}):                      "neither a file",
		pack(t, tar.Header{Name: "huge", Size: 2 << 30}):                               "more than 1 GiB",
		pack(t, tar.Header{Name: "./", Typeflag: tar.TypeDir}):                         "holds no file",
		whole[:len(whole)-4]:                                                           "cut short",
		"<html>":                                                                       "not compressed with gzip",
	} {
		server.Put("acme", "site.tgz", packed)
		wantPullError(t, options, want)
		wantQuietPoll(t, server, options, 1)
	}
	if written := append(glob(t, link.Linkname+"/*"), glob(t, options.CacheDir+"/snapshots/*")...); written != nil {
		t.Errorf("written: %q", written)
	}
}

func TestSignedArchives(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "site.tar.gz")
	day := func(n int) string {
		return pack(t, tar.Header{Name: "site.toml", ModTime: time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC)}, tar.Header{Name: "older"})
	}
	server.Put("acme", "site.tar.gz", day(1))
	pull(t, options)
	signer, stranger := trust(t, &options), gittest.SSHSigner(t, "ed25519")
	publish := func(packed string) {
		server.Put("acme", "site.tar.gz", packed)
		server.Put("acme", "site.tar.gz.sig", signer.Sign("file", packed))
	}
	wantPullError(t, options, "the archive is not signed; upload its signature as site.tar.gz.sig")
	wantQuietPoll(t, server, options, 2)
	for signature, want := range map[string]string{
		stranger.Sign("file", day(1)): "is not in allowed_signers",
		signer.Sign("file", day(2)):   "does not match",
		signer.Sign("git", day(1)):    "namespace",
		"":                            "cannot be read",
	} {
		server.Put("acme", "site.tar.gz.sig", signature)
		wantPullError(t, options, want)
	}
	for _, packed := range []string{day(2), day(3)} {
		publish(packed)
		wantRevision(t, options, digest(packed))
		wantQuietPoll(t, server, options, 1)
	}

	opened, err := source.Open(options)
	must(t, err)
	tip, err := opened.Pull(t.Context())
	must(t, err)
	defer tip.Close()
	earlier, err := opened.PullRevision(t.Context(), digest(day(2)))
	must(t, err)
	defer earlier.Close()
	_, err = opened.PullRevision(t.Context(), digest(day(1)))
	wantError(t, err, "no verified copy")

	overwrite(t, options.Verify.AllowedSigners, stranger.Allowed())
	wantPullError(t, options, "is not in allowed_signers")
	overwrite(t, options.Verify.AllowedSigners, signer.Allowed())

	must(t, os.RemoveAll(options.CacheDir))
	publish(day(2))
	wantPullError(t, options, "is older than "+digest(day(3))[:12])
	wantQuietPoll(t, server, options, 1)
	options.Verify.AllowRewind = true
	wantRevision(t, options, digest(day(2)))
}
