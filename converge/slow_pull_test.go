package converge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestDriftIsRepairedOnceAPullHasHadItsTime(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	t.Cleanup(func() { // snapshots are read-only
		_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	agent := Agent{ConfigFile: dir + "/agent.toml", StateDir: dir + "/state"}
	gittest.Write(t, dir, map[string]string{"agent.toml": "source = 'repo'", "repo/site.toml": fmt.Sprintf("[[file]]\ndest = '%s/motd'\n", dir)})
	agent.RunOnce(t.Context())
	if err := os.Remove(dir + "/motd"); err != nil {
		t.Fatal(err)
	}
	gittest.Write(t, dir, map[string]string{"agent.toml": "source = 'http://" + gittest.Silent(t) + "/repo'"})
	env, err := agent.open()
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close()
	report := deploy.Run(t.Context(), env, deploy.Enforce, deploy.Memory{PullLimit: 100 * time.Millisecond}).Report
	if _, err := os.Stat(dir + "/motd"); err != nil || !strings.Contains(report.SourceError, "within 100ms") {
		t.Errorf("%v after %+v", err, report)
	}
}
