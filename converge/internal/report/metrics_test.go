package report

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/metrics"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

func TestMetricsShowWhyARevisionIsNotTaken(t *testing.T) {
	status := Status{LastRun: &Report{Status: RolledBack, Ring: `a"b\`, Held: &rollout.Hold{Kind: "soak"}, Rollback: &Rollback{}}}
	var page metrics.Page
	status.addMetrics(&page, "", nil)

	// Whoever owns the exporter's folder could have left links in it.
	dir := t.TempDir()
	if err := os.Symlink("elsewhere", dir+"/agent.prom"); err != nil {
		t.Fatal(err)
	}
	if err := page.WriteFile(dir + "/agent.prom"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir + "/elsewhere"); err == nil {
		t.Error("a link was followed")
	}
	text, _ := os.ReadFile(dir + "/agent.prom")
	for _, want := range []string{`ring_info{ring="a\"b\\"} 1`, `revision_held{kind="soak"} 1`, "rolled_back 1", `last_run_status{status="rolled_back"} 1`} {
		if !strings.Contains(string(text), "\nhpt_agent_"+want+"\n") {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}
