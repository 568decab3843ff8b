package content

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func globFiles() []string {
	return []string{"b.toml", "a.toml", "a.hcl", "r/web.toml", "r/db/main.toml", "r-x/y.toml", "dir.toml/f", "s [old]/é+1.toml", "q/db"}
}

// checkGlobs holds every origin to the same answers. base leads to globFiles.
func checkGlobs(r *run, base string) {
	r.t.Helper()
	for pattern, want := range map[string]string{
		"*.toml":          "a.toml,b.toml",
		"?.{toml,hcl}":    "a.hcl,a.toml,b.toml",
		"{a,?}.toml":      "a.toml,b.toml",
		"[b-z].toml":      "b.toml",
		"r/*":             "r/web.toml",
		"r/**":            "r/db/main.toml,r/web.toml",
		"r*/**/*.toml":    "r-x/y.toml,r/db/main.toml,r/web.toml",
		"**/a.*":          "a.hcl,a.toml",
		"*/db/*":          "r/db/main.toml",
		"s [old]/*.toml":  "s [old]/é+1.toml",
		"r/web.toml":      "r/web.toml",
		"r":               "",
		"missing/**":      "",
		"a.toml/*":        "",
		"a.toml/**":       "",
		"missing/x/*.hcl": "",
	} {
		refs, err := r.Glob(r.t.Context(), r.ref(base+pattern))
		var names []string
		for _, ref := range refs {
			name := strings.TrimPrefix(ref.String(), base)
			r.wantContent(ref.String(), name)
			names = append(names, name)
		}
		if got := strings.Join(names, ","); err != nil || got != want {
			r.t.Errorf("%s%s matches %q, %v; want %q", base, pattern, got, err, want)
		}
	}
	_, err := r.Glob(r.t.Context(), r.ref(base+"[a"))
	wantError(r.t, err, "pattern is not valid")
	_, err = r.Glob(r.t.Context(), r.ref(base+"*?sha256="+sum("")))
	wantError(r.t, err, "cannot have a sha256")
	r.wantInfo(base+"r/db", Info{IsDir: true})
	r.wantInfo(base+"a.hcl", Info{Size: 5})
}

func TestGlobLocal(t *testing.T) {
	dir := folderWith(t, globFiles()...)
	checkGlobs(newRun(t, dir, ""), "")
	checkGlobs(newRun(t, dir, ""), dir+"/")
}

func TestGlobBucket(t *testing.T) {
	server := s3test.Start(t, "acme")
	for _, name := range globFiles() {
		server.Put("acme", name, name)
	}
	server.Put("acme", "r/empty/", "")
	checkGlobs(bucketRun(t, server, ""), "b://")
}

func TestGlobLinks(t *testing.T) {
	dir := folderWith(t, "roles/web/main.toml", "out/keep", "loop/keep")
	must(t, os.Symlink("web", dir+"/roles/www"))
	must(t, os.Symlink(folderWith(t, "secret.toml"), dir+"/out/side"))
	must(t, os.Symlink(".", dir+"/loop/again"))
	r := newRun(t, dir, "")
	refs, err := r.Glob(t.Context(), r.ref("roles/*/main.toml"))
	if err != nil || len(refs) != 2 {
		t.Errorf("through a link inside: %v, %v", refs, err)
	}
	_, err = r.Glob(t.Context(), r.ref("out/**/*.toml"))
	wantError(t, err, "escapes")
	_, err = r.Glob(t.Context(), r.ref("loop/**"))
	wantError(t, err, "too many levels")
}

func TestIsGlob(t *testing.T) {
	for text, want := range map[string]bool{
		"a/*.toml": true, "b://?.hcl": true, "a.toml": false,
		"b://a?sha256=" + sum(""): false, "https://[::1]/a?v=1": false,
	} {
		if IsGlob(text) != want {
			t.Errorf("IsGlob(%q) = %v", text, !want)
		}
	}
}
