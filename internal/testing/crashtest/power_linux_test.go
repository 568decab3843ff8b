package crashtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// A boot is dear, so one cut hits several agents, each of which is held at its own call.
var cuts = []struct {
	name  string
	phase phase
	story story
	// The agent is held just after its first such call in the phase.
	effect effect
	path   string
}{
	{"pull", pulling, update, renames, "/state/source/snapshots"},
	{"state", recording, firstRun, writes, "/state/state.db"},
	{"prune", pruning, update, removes, "/host/retired/file"},
	{"rollback", rollingBack, rollback, renames, "/host/hosts"},
	{"group", applying, groupRollback, syncs, "/host/many"},
	{"apply", applying, update, renames, "/host/conf"},
}

// The last agent also has a service, which notes what it finds at each start.
const (
	service = `
[[service]]
name    = "reader"
running = true
enabled = true

`
	unit = `
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'cat /srv/apply/host/conf >>/run/starts || true'
[Install]
WantedBy=multi-user.target
`
)

func TestAPowerCutLosesNothing(t *testing.T) {
	t.Parallel()
	publish := testhost.WithFiles(func(dir string) {
		for _, cut := range cuts {
			s := siteIn("/srv/"+cut.name, cut.story)
			// A command's own writes are for the command to sync.
			edits := []string{"HOST", s.host, "OUT", s.out, "SYNC", "sync " + s.out + "/*"}
			if cut.name == "apply" {
				const step = "[[symlink]]"
				edits = append(edits, `"exec.reload"`, `["exec.reload", "service.reader"]`, step, service+step)
			}
			must(t, os.Rename(s.publish(t, strings.NewReplacer(edits...)).Bare, dir+"/"+cut.name))
		}
	})
	if !testhost.Enter(t, testhost.Systemd, testhost.Fresh, testhost.WithAgent, publish) {
		return
	}
	sites := make([]*site, len(cuts))
	for i, cut := range cuts {
		sites[i] = siteIn("/srv/"+cut.name, cut.story)
		sites[i].repo = testhost.Files(t) + "/" + cut.name
	}
	if testhost.Reboots(t) == 0 {
		gittest.Write(t, "/etc/systemd/system", map[string]string{"reader.service": unit})
		for _, s := range sites {
			s.begin(t, "file://"+s.repo)
		}
		// Otherwise ext4 would make up for a sync that is missing, at a rename or in time.
		const harden = "mount -o remount,noauto_da_alloc /; echo 0 >/proc/sys/vm/dirty_writeback_centisecs; sync"
		if output, err := exec.Command("sh", "-ec", harden).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		runUpToTheCut(t, sites)
	}
	if witness, _ := os.ReadFile("/srv/unsynced"); len(witness) > 0 {
		t.Fatal("the cut lost nothing, so it shows nothing")
	}
	for i, s := range sites {
		t.Run(cuts[i].name, func(t *testing.T) {
			s.wantWhole(t)
			s.wantRecovery(t)
		})
	}
	if starts, _ := os.ReadFile("/run/starts"); string(starts) != "newnew" {
		t.Errorf("since the cut the service has started with %q, want once at boot and once for the restart that was owed", starts)
	}
}

// runUpToTheCut starts each agent while those before it are held, and never returns.
func runUpToTheCut(t *testing.T, sites []*site) {
	if len(sites) == 0 {
		must(t, os.WriteFile("/srv/unsynced", []byte("lost"), 0o600))
		testhost.CutPower(t)
	}
	s, cut := sites[0], cuts[len(cuts)-len(sites)]
	var made course
	passed := false
	r := s.run(t, func(c call) verdict {
		made = append(made, c)
		if passed {
			runUpToTheCut(t, sites[1:])
		}
		passed = c.effect == cut.effect && c.in(filepath.Dir(s.host)+cut.path) && s.phaseOf(made) == cut.phase
		return proceed
	})
	t.Fatalf("the run never came to the cut in the phase %s: %s", cut.phase, r.text)
}
