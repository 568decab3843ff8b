package archive

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestAStripThatLosesAFileShowsInAPlan(t *testing.T) {
	testhost.Need(t, "tar", "zip")
	h := steptest.NewHost(t)
	a := newArchive(h)
	h.Sh("mkdir app lib empty; touch app/f lib/f README ._app .DS_Store; ln -s app current")
	for pack, want := range map[string]string{
		"tar -czf src app README":         `entry "README": strip = 1 would drop it`,
		"tar -cf src app current":         `entry "current": strip = 1 would drop it`,
		"zip -qr - app README | cat >src": `entry "README": strip = 1 would drop it`,
		"tar -cf src app lib":             `entry "lib/f": strip = 1 would put it in the place of "app/f"`,
	} {
		h.Sh(pack)
		if _, err := h.Plan(a); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", pack, err)
		}
	}
	h.Sh("tar --hard-dereference -cf src ._app .DS_Store app empty app/f")
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Expect("ls out/app", "f")

	// A rollback may have to go back to what an older agent unpacked.
	h.Fallback = true
	h.Sh("tar -cf src app README; rm -r out")
	h.Converge(a, "create; sha256 >"+digest(h))
}

func TestFinderFoldersAreLeftOut(t *testing.T) {
	testhost.Need(t, "zip")
	h := steptest.NewHost(t)
	h.Sh("mkdir -p app __MACOSX/app; touch app/app __MACOSX/._app __MACOSX/app/._app; zip -qr - app __MACOSX >src")
	h.Converge(newArchive(h), "create; sha256 >"+digest(h))
	h.Expect("ls -AF out/app | xargs", ".hpt-archive app")
}

func TestExclude(t *testing.T) {
	h := steptest.NewHost(t)
	a := newArchive(h)
	for _, pattern := range []string{"", "/", "../a", "[a"} {
		h.Refuses(&Archive{Src: a.Src, Exclude: []string{pattern}}, "exclude")
	}
	const look = "cd out/app; find * | sort | xargs"
	h.Sh("mkdir -p app/docs app/lib/docs app/test app/lib/test; cd app; touch ../NOTICE conf a.md docs/f lib/docs/f lib/b.md test/f lib/test/f; cd ..; tar -cf src NOTICE app")
	a.Exclude = []string{"NOTICE", "docs/", "*.md", "/test"}
	h.Converge(a, "create; sha256 >"+digest(h))
	h.Expect(look, "conf lib lib/test lib/test/f")
	slices.Reverse(a.Exclude)
	h.Converge(a, "")

	// An edited file that becomes excluded is no longer the archive's to replace.
	h.Sh("echo mine >out/app/conf")
	a.Exclude = []string{"NOTICE", "app/lib", "conf"}
	h.Converge(a, `update; exclude *.md, /test, NOTICE, docs/>NOTICE, app/lib, conf; added "conf">kept`)
	h.Expect(look+"; cat conf", "a.md conf docs docs/f test test/f\nmine")
}
