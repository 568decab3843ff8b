package revision

import (
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestASourceWithoutCommitsSaysRolloutNowInAFile(t *testing.T) {
	for name, want := range map[string]bool{".hpt-rollout": true, "hosts/.hpt-rollout": true, "other/.hpt-rollout": false} {
		dir := t.TempDir()
		gittest.Write(t, dir, map[string]string{
			"agent.toml": "source = 'site'\npath = 'hosts'", "site/hosts/site.toml": "",
		})
		env, err := runenv.Open(runenv.Options{ConfigFile: filepath.Join(dir, "agent.toml"), StateDir: filepath.Join(dir, "state")})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(env.Close)
		source := PeekSource(env)
		before, err := source.Pull(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		gittest.Write(t, dir, map[string]string{"site/" + name: "# why\r\nHpt-Rollout: now\r\n"})
		tip, err := source.Pull(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		changes, err := source.History(t.Context(), tip, before.Revision)
		if err != nil || len(changes) != 1 || changes[0].Revision != tip.Revision || changes[0].Now != want {
			t.Errorf("with %s the history is %+v (%v), want the tip with Now %t", name, changes, err, want)
		}
	}
}
