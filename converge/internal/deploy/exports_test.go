package deploy

import (
	"fmt"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestAChangedExportEndsAStepsBackOff(t *testing.T) {
	bucket := t.TempDir()
	h := newHost(t, fmt.Sprintf("host = 'lb'\nreport.bucket = 'file://%s'\n", bucket))
	h.repo.Commit(map[string]string{"site.toml": fmt.Sprintf(`[[exec]]
name = "serve"
always = true
cmd = 'printf "${{ join(" ", keys(exports("backend"))) }}" >%[1]s/motd; test -s %[1]s/motd'
`, h.dir)})
	h.memory.FailingRevision = h.run(Enforce, report.Failed, "").Revision
	h.memory.Failing = map[string]engine.Hold{"exec.serve": {Failing: true, Reason: "the next try is tomorrow"}}
	gittest.Write(t, h.dir, map[string]string{"motd": "not tried"})
	h.run(Enforce, report.Failed, "not tried")

	gittest.Write(t, bucket, map[string]string{"exports/backend/hosts/web1.json": `{"format":1,"value":1}`, "exports/backend/stamp": "1"})
	h.run(Enforce, report.Converged, "web1")
}
