package setting

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

func TestOnlyTheEditIsTakenBack(t *testing.T) {
	// Another program has changed the file into since.
	for _, c := range []struct{ file, old, section, key, since, want string }{
		{"a.ini", "[s]\nk = 1 ; c\n", "s", "k", "[s]\nnew=1\nk=9 ; d\n", "[s]\nnew=1\nk=1 ; d\n"},
		{"a.ini", "[t]\n", "s", "k", "[t]\nnew = 1\n\n[s]\nk = 9\n", "[t]\nnew = 1\n"},
		{"a.ini", "", "s", "k", "[s]\nk = 9\nnew = 1\n", "[s]\nnew = 1\n"},
		{"a.env", "k=\"$HOME\"\n", "", "k", "new=1\nk=9\n", "new=1\nk=\"$HOME\"\n"},
		{"a.json", "{\n  \"a\": 1\n}\n", "", "p.k", `{"a":1,"p":{"k":9},"new":2}`, `{"a":1,"new":2}`},
		{"a.json", `{"k": [1.0]}`, "", "k", "{\n \"new\": 1,\n \"k\": 9\n}", "{\n \"new\": 1,\n \"k\": [1.0]\n}"},
		{"a.yml", "k: # c\n  - 1\n", "", "k", "k: 9 # c\nnew: 1\n", "k: # c\n  - 1\nnew: 1\n"},
		{"a.yml", "p:\n", "", "p.q.k", "p:\n  q:\n    k: 9\nnew: 1\n", "p:\nnew: 1\n"},
		{"a.yml", "k:\n", "", "k", "k: 9\nnew: 1\n", "k:\nnew: 1\n"},
		{"sshd_config", "Port 1\nPort 2\n", "User a", "k", "Port 3\n\nMatch User a\n\tk 9\n", "Port 3\n"},
	} {
		for _, how := range []string{"prune", "rollback"} {
			t.Run(c.file+" "+how, func(t *testing.T) {
				f := newFixture(t, c.file, c.old)
				s := f.step(c.section, c.key, "9")
				record := f.run(s)
				if f.write(f.dest, c.since); how == "prune" {
					f.prune(s)
				} else {
					f.run(rollback{record})
				}
				f.holds(c.want)
			})
		}
	}
}

func TestRollbackBringsBackARemovedKey(t *testing.T) {
	for _, c := range []struct{ file, old, since, want string }{
		{"a.yml", "k:\n  - 1\n", "new: 1\n", "new: 1\nk:\n  - 1\n"},
		{"a.yml", "k: |\n  x\n", "new: 1\n", "new: 1\nk: |\n  x\n"},
		{"a.json", `{"k": "x"}`, `{"new": 1}`, `{"new": 1, "k": "x"}`},
		{"a.ini", "k = x\n", "new = 1\n", "new = 1\nk = x\n"},
	} {
		f := newFixture(t, c.file, c.old)
		record := f.run(f.step("", "k", ""))
		f.write(f.dest, c.since)
		f.run(rollback{record})
		f.holds(c.want)
	}
}

func TestPruneGivesTheValueFirstFound(t *testing.T) {
	f := newFixture(t, "a.ini", "k = first\n")
	f.run(f.text("k", "first"))
	f.write(f.dest, "k = drift\n")
	f.run(f.text("k", "second"))
	last := f.text("k", "third")
	f.run(last)

	record := f.prune(last)
	f.holds("k = first\n")
	f.run(rollback{record})
	f.holds("k = third\n")
	f.run(last)
	f.prune(last)
	f.holds("k = first\n")

	// Neither a pruned step nor one that was rolled back leaves its earlier value behind.
	f.run(rollback{f.run(last)})
	f.write(f.dest, "k = chosen\n")
	f.run(last)
	f.prune(last)
	f.holds("k = chosen\n")
}

func TestOthersValueStays(t *testing.T) {
	f := newFixture(t, "a.ini", "k = 1\n")
	s := f.text("k", "2")
	record := f.run(s)
	f.write(f.dest, "k = 3\n")
	f.Fails(rollback{record}, "something else has changed k")
	f.prune(s)
	f.Warned("the setting stays")
	f.holds("k = 3\n")
}

func TestCreatedFileGoesAgain(t *testing.T) {
	f := newFixture(t, "unused", "")
	f.dest += ".d/a.json"
	s := f.text("k", "1")
	f.Misses(s, "create = true")
	s.Create = true
	f.run(rollback{f.run(s)})
	f.Sh(`test ! -e "$1"`, f.dest)
	f.run(s)
	f.prune(s)
	f.Sh(`test ! -e "$1"`, f.dest)
}

func TestSecretsStayPrivate(t *testing.T) {
	f := newFixture(t, "a.env", "K=earlier-password\n")
	f.Sh(`cd "${1%/*}"; chmod 755 . ..`, f.dest)
	s := f.text("K", "hunter2")
	s.Value = secret.Mark(s.Value)
	f.Misses(s, "everyone can read it")

	if err := os.Chmod(f.dest, 0o600); err != nil {
		t.Fatal(err)
	}
	change, err := f.Plan(s)
	if err != nil || change.Diffs[0].To != secret.Placeholder || change.Diffs[0].Patch != nil {
		t.Fatalf("got %+v, %v", change.Diffs, err)
	}
	stored := f.run(s) + f.Memo.Get(s.key().memoKey()) + s.Note(f.Host.Host)
	if strings.Contains(stored, "hunter2") || strings.Contains(stored, "earlier-password") {
		t.Errorf("the state holds a secret: %s", stored)
	}
	f.prune(s)
	f.holds("K=earlier-password\n")

	s.Dest, s.Create = f.dest+".new.env", true
	f.run(s)
	f.Expect(`stat -c %a "$1"`, "600", s.Dest)
}

func TestRefusedEditIsNotRemembered(t *testing.T) {
	f := newFixture(t, "a.ini", "k = 1\n")
	s := f.text("k", "2")
	s.Validator = "grep -q 1 %s"
	f.Fails(s, "validate did not accept")
	f.holds("k = 1\n")
	if memo := f.Memo.Get(s.key().memoKey()); memo != "" {
		t.Errorf("the memo is %q", memo)
	}
}
