package content

import (
	"strings"
	"testing"
)

func declared(t *testing.T) *Store {
	t.Helper()
	s := &Store{}
	must(t, s.DeclareBucket("assets", Bucket{URL: "s3.example", Name: "acme"}))
	must(t, s.DeclareGit("roles", Git{URL: "https://git.example/roles.git"}))
	return s
}

func TestResolve(t *testing.T) {
	digest := sum("x")
	repo, host := Ref{Origin: Repo, Path: "a/site.toml"}, Ref{Origin: Host, Path: "/etc/a/site.toml"}
	object, git := Ref{Origin: "assets", Path: "a/site.toml", SHA256: digest}, Ref{Origin: "roles", Path: "a/site.toml"}
	web := Ref{Origin: HTTP, Path: "https://web.example/a/site.toml?token=1", SHA256: digest}
	for _, c := range []struct {
		from Ref
		text string
		want Ref
	}{
		{repo, "../x", Ref{Origin: Repo, Path: "x"}},
		{repo, "repo:///x/", Ref{Origin: Repo, Path: "x"}},
		{repo, "/etc//x", Ref{Origin: Host, Path: "/etc/x"}},
		{repo, "r&sha256=1", Ref{Origin: Repo, Path: "a/r&sha256=1"}},
		{repo, "assets://k/é x", Ref{Origin: "assets", Path: "k/é x"}},
		{repo, "assets://k?sha256=" + strings.ToUpper(digest), Ref{Origin: "assets", Path: "k", SHA256: digest}},
		{repo, "roles://", Ref{Origin: "roles", Path: "."}},
		{repo, "HTTPS://web.example/x?v=1&sha256=" + digest, Ref{Origin: HTTP, Path: "https://web.example/x?v=1", SHA256: digest}},
		{host, "../x", Ref{Origin: Host, Path: "/etc/x"}},
		{host, "repo://x", Ref{Origin: Repo, Path: "x"}},
		{object, "x", Ref{Origin: "assets", Path: "a/x"}},
		{object, "repo://x", Ref{Origin: Repo, Path: "x"}},
		{git, "x", Ref{Origin: "roles", Path: "a/x"}},
		{git, "repo://x", Ref{Origin: "roles", Path: "x"}},
		{git, "assets://x", Ref{Origin: "assets", Path: "x"}},
		{web, "../b/x y?sha256=" + digest, Ref{Origin: HTTP, Path: "https://web.example/b/x%20y", SHA256: digest}},
		{web, "repo://x", Ref{Origin: Repo, Path: "x"}},
		{web, "/x", Ref{Origin: Host, Path: "/x"}},
	} {
		if got, err := declared(t).Resolve(c.from, c.text); err != nil || got != c.want {
			t.Errorf("%q in %s = %#v, %v; want %#v", c.text, c.from, got, err, c.want)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "empty",
		"a\nb":                     "line break",
		"../../x":                  "leaves the repository",
		"repo://../x":              "leaves the repository",
		"repo:///../x":             "leaves the repository",
		"assets://a/../../x":       "leaves assets://",
		"asets://x":                `unknown resolver "asets" (declared: assets, roles)`,
		"file:///etc/x":            "absolute path",
		"assets://x?sha256=abc":    "64 hexadecimal digits",
		"assets://x?sha256=":       "64 hexadecimal digits",
		"https://me:hunter2/@host": "not valid",
	} {
		_, err := declared(t).Resolve(Ref{Origin: Repo, Path: "a/site.toml"}, text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func TestURLNeedsOneDigest(t *testing.T) {
	ref, err := declared(t).Resolve(Ref{}, "https://me:hunter2@web.example/x?token=hunter2")
	must(t, err)
	wantError(t, ref.Validate(), "cannot use https://web.example/x: a URL needs a digest")
	ref, err = ref.WithSHA256(sum("x"))
	must(t, err)
	must(t, ref.Validate())
	_, err = ref.WithSHA256(sum("y"))
	wantError(t, err, "two different")
}

func TestDeclareRefuses(t *testing.T) {
	s, b, g := declared(t), Bucket{URL: "s3.example", Name: "acme"}, Git{URL: "https://git.example/x"}
	wantError(t, s.DeclareBucket("roles", b), "already names a git repository")
	wantError(t, s.DeclareGit("assets", g), "already names a bucket")
	wantError(t, s.DeclareBucket("https", b), "reserved")
	wantError(t, s.DeclareGit("repo", g), "reserved")
	wantError(t, s.DeclareGit("a/b", g), "cannot name a resolver")
	wantError(t, s.DeclareGit("x", Git{}), "url is required")
	wantError(t, s.DeclareGit("x", Git{URL: "git.example/roles"}), "url must be")
	wantError(t, s.DeclareGit("x", Git{URL: g.URL, SSHKey: "keys/deploy"}), "ssh_key must be")
	wantError(t, s.DeclareBucket("x", Bucket{URL: "s3.example"}), "name is required")
}
