package rollout

import (
	"strings"
	"testing"
	"time"
)

// commits reads a history, oldest first. After a revision's name, "!" makes it
// urgent, "-x" makes it revert x, and "=x" gives it the files of x.
func commits(text string) (history []Commit) {
	for word := range strings.FieldsSeq(text) {
		c := Commit{Revision: word[:1], Tree: word[:1], Now: strings.Contains(word, "!")}
		if _, reverted, ok := strings.Cut(word, "-"); ok {
			c.Reverts = []string{reverted}
		}
		if _, tree, ok := strings.Cut(word, "="); ok {
			c.Tree = tree
		}
		history = append([]Commit{c}, history...)
	}
	return history
}

// putMarks writes keys such as "canary/b/passed/c1", a second apart.
func putMarks(t *testing.T, b *memoryBucket, keys string) {
	for key := range strings.FieldsSeq(keys) {
		b.now = b.now.Add(time.Second)
		if err := b.Put(t.Context(), "rings/"+key, nil); err != nil {
			t.Fatal(err)
		}
	}
}

func question(history, running string, policy Policy) Question {
	all := commits(history)
	return Question{
		At: Instant{Boot: "1"}, Running: running, Tip: all[0].Revision, Policy: policy,
		History: func(string) []Commit { return all }, Usable: func(revision string) bool { return revision != "u" },
	}
}

func TestGate(t *testing.T) {
	first := Policy{Ring: "c", Soak: time.Minute}
	one, two := Policy{Ring: "m", After: "c", MinHosts: 1}, Policy{Ring: "m", After: "c", MinHosts: 2}
	for _, c := range []struct {
		name, history, running string
		policy                 Policy
		marks, want            string
		held                   HoldKind
	}{
		{"the newest that passed", "a b c d", "a", one, "c/b/passed/1 c/c/passed/1", "c", HoldWaiting},
		{"the tip", "a b", "a", one, "c/b/passed/1", "b", ""},
		{"too few passes", "a b c", "a", two, "c/b/passed/1 c/c/passed/2", "a", HoldWaiting},
		{"one failure outweighs any passes", "a b", "a", one, "c/b/passed/1 c/b/passed/2 c/b/failed/3", "a", HoldFailed},
		{"another ring's pass", "a b", "a", one, "x/b/passed/1", "a", HoldWaiting},
		{"a mark off the ref", "a b", "a", one, "c/z/passed/1", "a", HoldWaiting},
		{"never backwards", "a b c", "b", one, "c/a/passed/1", "b", HoldWaiting},
		{"nor after a force-push", "a! x y", "b", one, "c/a/passed/1", "b", HoldWaiting},
		{"but a rewound tip is followed", "a", "b", one, "c/a/passed/1", "a", ""},
		{"reverted", "a b c-b", "a", one, "c/b/passed/1", "a", HoldWaiting},
		{"built on what was reverted", "a b c d e-c", "a", one, "c/b/passed/1 c/d/passed/1", "b", HoldWaiting},
		{"unless the host has that already", "a b c d-b", "b", one, "c/c/passed/1", "c", HoldWaiting},
		{"reverted without a word", "a b c=a", "a", one, "c/b/passed/1", "a", HoldWaiting},
		{"empty commits revert nothing", "a b c=b d=b", "a", one, "c/c/passed/1", "c", HoldWaiting},
		{"urgent", "a b!", "a", one, "c/b/failed/1", "b", ""},
		{"urgent below the tip", "a b! c", "a", one, "", "b", HoldWaiting},
		{"urgent and reverted", "a b! c-b", "a", one, "", "a", HoldWaiting},
		{"urgent on top of what was reverted", "a b c! d-b", "a", one, "", "c", HoldWaiting},
		{"unusable", "a b u! d", "a", one, "c/b/passed/1 c/u/passed/1", "b", HoldWaiting},
		{"a new host of a new fleet", "a b", "", one, "c/b/started", "b", ""},
		{"a new host", "a b", "", one, "c/a/passed/1", "a", HoldWaiting},
		{"a new host with nothing to take", "a", "", one, "c/a/failed/1", "", HoldFailed},
		{"a new host and an urgent commit after the last pass", "a b! c", "", one, "c/a/passed/1", "b", HoldWaiting},
		{"an urgent commit of unknown age", "a! c", "z", one, "", "z", HoldWaiting},
		{"the first ring takes the tip", "a b c", "a", first, "c/a/passed/1 c/b/started c/b/passed/1", "c", ""},
		{"or joins a soak", "a b c", "a", first, "c/b/started", "b", HoldSoak},
		{"but not of what failed", "a b c", "a", first, "c/b/started c/b/failed/1", "c", ""},
		{"or a peer that skipped its revision", "a b c", "a", first, "c/a/passed/me c/b/passed/1", "b", HoldSoak},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newMemoryBucket()
			putMarks(t, b, c.marks)
			b.requests = requests{}
			h := Host{Name: "me", Bucket: b, Memory: &Memory{Runs: Lineage{Revision: "b", Ancestors: []string{"a"}}}}
			got, held := h.Gate(t.Context(), question(c.history, c.running, c.policy))
			if got != c.want || (held == nil) != (c.held == "") || held != nil && held.Kind != c.held || b.total() > 5 {
				t.Errorf("got %q, %+v, in %d requests; want %q, %q", got, held, b.total(), c.want, c.held)
			}
		})
	}
}

func TestNewHostWithoutMarksTakesNoOldUrgentCommit(t *testing.T) {
	for history, want := range map[string]string{"a! b c": "", "a b c!": "c"} {
		b := newMemoryBucket()
		b.fault = func() bool { return true }
		h := Host{Bucket: b, Memory: &Memory{}}
		if got, _ := h.Gate(t.Context(), question(history, "", Policy{After: "c", MinHosts: 1})); got != want {
			t.Errorf("%s: took %q, want %q", history, got, want)
		}
	}
}

func TestRefusalStandsUntilTheStampChangesOrItIsOld(t *testing.T) {
	b := newMemoryBucket()
	h, q := Host{Bucket: b, Memory: &Memory{}}, question("a b", "a", Policy{After: "c", MinHosts: 1})
	h.Gate(t.Context(), q)
	putMarks(t, b, "c/b/passed/by-hand")
	if got, _ := h.Gate(t.Context(), q); got != "a" || b.lists != 1 {
		t.Errorf("took %s after %d listings", got, b.lists)
	}
	q.At.Uptime += relist
	if got, _ := h.Gate(t.Context(), q); got != "b" {
		t.Errorf("still on %s", got)
	}
}

func TestSourceWithoutHistoryForgetsWhatWasTakenBack(t *testing.T) {
	for tips, want := range map[string]string{"b c": "b", "b a c": "a", "x b x c": "a"} {
		b := newMemoryBucket()
		h, got := Host{Bucket: b, Memory: &Memory{}}, ""
		for tip := range strings.FieldsSeq(tips) {
			if tip == "c" {
				putMarks(t, b, "c/b/passed/1")
			}
			q := question(tip, "a", Policy{After: "c", MinHosts: 1})
			q.Flat = true
			got, _ = h.Gate(t.Context(), q)
		}
		if got != want {
			t.Errorf("after the tips %s: took %s, want %s", tips, got, want)
		}
	}
}
