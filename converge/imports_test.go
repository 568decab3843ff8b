package converge

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func (h *daemonHost) runOnce() *Report {
	h.Helper()
	report := h.RunOnce(h.Context())
	if report.Status != Converged {
		h.Fatalf("%+v", report)
	}
	return report
}

// onImportingHost enforces a revision that imports a config from a server, and then
// drops the cached copy. requests counts from there.
func onImportingHost(t *testing.T, test func(h *daemonHost, requests *atomic.Int32)) {
	const imported = "[output.from]\nvalue = 'afar'\n"
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, imported)
	}))
	t.Cleanup(server.Close)
	imports := fmt.Sprintf("imports = ['%s/more.toml?sha256=%x']\n", server.URL, sha256.Sum256([]byte(imported)))
	onDaemonHost(t, "", func(h *daemonHost) {
		h.write("repo/site.toml", imports+h.fileStep("motd", "one"))
		h.write("repo/next/site.toml", h.fileStep("motd", "two"))
		h.runOnce()
		h.remove("state/content")
		requests.Store(0)
		test(h, &requests)
	})
}

func TestAnImportThatIsDroppedIsNotAskedFor(t *testing.T) {
	for name, drop := range map[string]func(*daemonHost){
		"by a push":       func(h *daemonHost) { h.write("repo/site.toml", h.fileStep("motd", "two")) },
		"by another path": func(h *daemonHost) { h.configure("repo", "path = 'next'") },
	} {
		t.Run(name, func(t *testing.T) {
			onImportingHost(t, func(h *daemonHost, requests *atomic.Int32) {
				drop(h)
				h.runOnce()
				h.wantFile("motd", "two")
				if n := requests.Load(); n != 0 {
					h.Errorf("its server had %d requests", n)
				}
			})
		})
	}
}

func TestAnImportThatStaysIsFetchedOnce(t *testing.T) {
	onImportingHost(t, func(h *daemonHost, requests *atomic.Int32) {
		if report := h.runOnce(); len(report.Outputs) != 1 || requests.Load() != 1 {
			h.Errorf("%d requests gave the outputs %s", requests.Load(), report.Outputs)
		}
	})
}

func TestAnImportIsStillEnforcedWhileTheSourceIsDown(t *testing.T) {
	onImportingHost(t, func(h *daemonHost, requests *atomic.Int32) {
		h.remove("repo")
		h.write("motd", "drift")
		report := h.RunOnce(h.Context())
		h.wantFile("motd", "one")
		if report.SourceError == "" || len(report.Outputs) != 1 || requests.Load() != 1 {
			h.Errorf("%d requests gave %+v", requests.Load(), report)
		}
	})
}
