package archive

import (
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
