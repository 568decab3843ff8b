package converge

import (
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestARefusedRevisionDoesNotDelayTheSignedOne(t *testing.T) {
	onDaemonHost(t, "", func(h *daemonHost) {
		repo, signer := gittest.New(h), gittest.SSHSigner(h, "ed25519")
		motd := func(text string) map[string]string { return map[string]string{"site.toml": h.fileStep("motd", text)} }
		h.write("keys", signer.Allowed())
		h.configure(repo.Bare, "splay = '0s'\nverify = {allowed_signers = 'keys'}")
		signer.Commit(repo, motd("signed"))
		h.start()

		repo.Commit(motd("unsigned"))
		h.pass(4 * time.Minute)
		h.wantFile("motd", "signed")
		if why := h.status().LastRun.SourceError; !strings.Contains(why, "is not signed") {
			h.Errorf("the source's error is %q", why)
		}
		signer.Commit(repo, motd("mended"))
		h.pass(time.Minute)
		h.wantFile("motd", "mended")
		h.wantGaps(h.pulls.times()[1:], "1m0s 1m0s 1m0s 1m0s")
	})
}
