package crashtest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func (s *site) look(t *testing.T) view {
	taken, err := takeImage(s.host)
	must(t, err)
	seen := view{}
	for _, entry := range taken[1:] {
		switch name := entry.path[len(s.host)+1:]; {
		case strings.HasPrefix(name, "app/."): // the archive's marker
		case strings.Contains(name, ".hpt-kept"): // what a full disk had no room to back up
		case strings.HasPrefix(name, "app/"):
			seen["app"] += entry.content
		case entry.mode.IsDir():
			seen[name] = fmt.Sprintf("%o/", entry.mode.Perm())
		case entry.mode.Type() == fs.ModeSymlink:
			seen[name] = "-> " + entry.content
		default:
			seen[name] = fmt.Sprintf("%o %s", entry.mode.Perm(), entry.content)
		}
	}
	return seen
}

// wantWhole checks that each path is wholly as it was, or wholly as it is to be.
func (s *site) wantWhole(t *testing.T) {
	t.Helper()
	seen := s.look(t)
	for name := range seen.with(s.from).with(s.toward) {
		// No one call turns a link into a folder.
		between := name == "tree/link" && seen[name] == ""
		if seen[name] != s.from[name] && seen[name] != s.toward[name] && !between && !strings.Contains(name, ".hpt-") {
			t.Errorf("%s is %q, which is neither %q nor %q", name, seen[name], s.from[name], s.toward[name])
		}
	}
}

// wantRecovery checks that one more run ends the story as if nothing had happened.
func (s *site) wantRecovery(t *testing.T, flags ...string) report {
	t.Helper()
	s.offer(t, s.after)
	if s.name == onProbation.name {
		s.sicken(t)
	}
	r := s.run(t, nil, flags...)
	if r.Status != s.status || len(r.Warnings) > 0 {
		t.Fatalf("the next run is not %s, or warns: %s", s.status, strings.Join(strings.Fields(r.text), " "))
	}
	if diff := cmp.Diff(s.end, s.look(t)); diff != "" {
		t.Errorf("the host (-want +got):\n%s", diff)
	}
	s.wantCommandsRun(t)
	s.wantTidyState(t)
	return r
}

func (s *site) wantCommandsRun(t *testing.T) {
	t.Helper()
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(s.end)) {
		if name, ok := strings.CutPrefix(name, "conf.d/"); ok {
			listed = append(listed, name)
		}
	}
	content := func(name string) string { return s.end[name][len("644 "):] }
	last := map[string]string{"conf": content("conf"), "hosts": content("hosts"), "conf.d": strings.Join(listed, " ") + "\n"}
	for name := range s.end {
		if strings.HasPrefix(name, "many/") {
			last["many"] += content(name) // they are all alike
		}
	}
	for name, want := range last {
		if saw, _ := os.ReadFile(s.out + "/" + name); string(saw) != want {
			t.Errorf("a refresh was lost: the last one saw %s as %q, not %q", name, saw, want)
		}
	}
	if log, _ := os.ReadFile(s.out + "/log"); string(log) != s.log {
		t.Errorf("the one-time commands ran as %q, want %q", log, s.log)
	}
}

var litter = regexp.MustCompile(`\.tmp$|tmp_hpt_|^trail$`)

func (s *site) wantTidyState(t *testing.T) {
	t.Helper()
	taken, err := takeImage(s.state)
	must(t, err)
	// A revision that has replaced another keeps its journal for its probation. One that
	// overtook a revision which had just converged keeps that one's too.
	journals, _ := os.ReadDir(s.state + "/undo")
	if most := map[string]int{update.name: 1, groupUpdate.name: 1, overtaken.name: 2, "fixed": 1}[s.name]; len(journals) > most {
		t.Errorf("the journals %v are left in the state", journals)
	}
	for _, entry := range taken[1:] {
		name := entry.path[len(s.state)+1:]
		if litter.MatchString(name) {
			t.Errorf("%s is left in the state", name)
		}
		if filepath.Ext(name) == ".json" && !json.Valid([]byte(entry.content)) {
			t.Errorf("%s in the state is damaged: %q", name, entry.content)
		}
	}
}
