package converge

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// editedFile applies steps to a file that holds text. It returns what became of both, and how
// often the file was replaced.
func editedFile(t *testing.T, text string, steps []string, each string) (outcome []string, writes int) {
	t.Helper()
	dir := t.TempDir()
	site := strings.ReplaceAll(strings.Join(steps, each)+each, "DEST", dir+"/host/app.conf")
	gittest.Write(t, dir, map[string]string{"host/app.conf": text, "site.toml": site})
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		defer unix.Close(events)
		_, err = unix.InotifyAddWatch(events, dir+"/host", unix.IN_MOVE) // events that alternate are not merged
	}
	if err != nil {
		t.Fatal(err)
	}
	report := (&Agent{StateDir: dir + "/state", Source: dir}).Apply(t.Context(), dir+"/site.toml")
	if len(report.Steps) != len(steps) {
		t.Fatalf("%+v", report)
	}
	for _, s := range report.Steps {
		outcome = append(outcome, strings.ReplaceAll(fmt.Sprintln(s.Result, s.Action, s.Changes, s.Error), dir, ""))
	}
	seen := make([]byte, 64<<10)
	_, _ = unix.Read(events, seen) // there may be none
	edited, _ := os.ReadFile(dir + "/host/app.conf")
	return append(outcome, string(edited)), strings.Count(string(seen), "app.conf")
}

var editSteps = map[string]func(i int, absent bool) string{
	"line": func(i int, absent bool) string {
		return fmt.Sprintf("[[line]]\ndest = 'DEST'\nname = 'l%d'\nline = 'key%[1]d = new'\nmatch = '^key%[1]d '\nabsent = %t\n", i, absent)
	},
	"block": func(i int, absent bool) string {
		return fmt.Sprintf("[[block]]\ndest = 'DEST'\nname = 'b%d'\ncontent = 'in%[1]d = new'\nabsent = %t\n", i, absent)
	},
	"setting": func(i int, absent bool) string {
		return fmt.Sprintf("[[setting]]\ndest = 'DEST'\nkey = 'key%d'\nvalue = 'new'\nabsent = %t\n", i, absent)
	},
}

func TestNeighbouringEditsShareOneWrite(t *testing.T) {
	for kind, spell := range editSteps {
		var steps []string
		for i := range 30 {
			steps = append(steps, spell(i, false))
		}
		outcome, writes := editedFile(t, "key3 = new\nkey7 = old\n", steps, "")
		if text := outcome[len(steps)]; writes != 1 || strings.Count(text, "= new") < len(steps) {
			t.Errorf("%s: %d writes left:\n%s", kind, writes, text)
		}
	}
}

// A step with a validator always makes its own edit.
func TestJoinedEditsDoWhatSingleOnesWould(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 3))
	for round := range testhost.Rounds(10) {
		var text string
		var steps []string
		kind := "line"
		for _, i := range random.Perm(8) {
			// A key that is there twice makes its step fail.
			for range []int{0, 0, 0, 1, 1, 1, 1, 2}[random.IntN(8)] {
				text += fmt.Sprintf("key%d = %s\n", i, []string{"old", "new"}[random.IntN(2)])
			}
			if random.IntN(4) == 0 {
				kind = []string{"line", "block", "setting"}[random.IntN(3)]
			}
			steps = append(steps, editSteps[kind](i, random.IntN(4) == 0))
		}
		joined, _ := editedFile(t, text, steps, "")
		single, _ := editedFile(t, text, steps, "validate = 'test -f %s'\n")
		if !slices.Equal(joined, single) {
			t.Fatalf("round %d: joined:\n%s\none by one:\n%s", round, joined, single)
		}
	}
}

func TestEditsThatGetInEachOthersWayAreMadeOneByOne(t *testing.T) {
	line := func(name, attributes string) string {
		return fmt.Sprintf("[[line]]\ndest = 'DEST'\nname = %q\n%s\n", name, attributes)
	}
	for _, steps := range [][]string{
		{line("a", "line = 'a'"), line("b", "line = 'b'\nmatch = '^a$'")},
		{line("a", "line = 'a'"), line("b", "line = 'b = 1'\nmatch = '^b'"), line("c", "line = 'bc = 1'")},
		{line("a", "line = 'a'"), line("b", "match = '^b'\nabsent = true"), line("c", "line = 'bc'")},
	} {
		joined, _ := editedFile(t, "# start\n", steps, "")
		single, _ := editedFile(t, "# start\n", steps, "validate = 'test -f %s'\n")
		if !slices.Equal(joined, single) {
			t.Errorf("joined:\n%s\none by one:\n%s", joined, single)
		}
	}
}

func TestARefusedWriteBlamesTheOneStep(t *testing.T) {
	dir := t.TempDir()
	agent := &Agent{StateDir: dir + "/state", ConfigFile: dir + "/agent.toml"}
	site, settings := "", fmt.Sprintf("source = %q\n", dir)
	for _, line := range []string{"# first", "this breaks the agent config", "# last"} {
		site += fmt.Sprintf("[[line]]\ndest = %q\nline = %q\n", agent.ConfigFile, line)
	}
	gittest.Write(t, dir, map[string]string{"agent.toml": settings, "site.toml": site})
	var results []string
	for _, s := range agent.Apply(t.Context(), dir+"/site.toml").Steps {
		results = append(results, strings.TrimSpace(string(s.Result)+" "+s.Action))
	}
	edited, _ := os.ReadFile(agent.ConfigFile)
	if want := []string{"changed create", "failed create", "skipped"}; !slices.Equal(results, want) || string(edited) != settings+"# first\n" {
		t.Errorf("got %q, and the file holds %q", results, edited)
	}
}
