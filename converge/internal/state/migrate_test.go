package state

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// formatOne returns a directory as the release that wrote format 1 would have left it.
func formatOne(t *testing.T, files map[string]string, records ...edit) Dir {
	dir := Dir(t.TempDir())
	if err := dir.createDatabase(append(records, edit{digestKey, "key"})...); err != nil {
		t.Fatal(err)
	}
	files[formatFile] = "1\n"
	for name, text := range files {
		if err := os.WriteFile(dir.path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFormatOneKeepsItsRevisionsRolloutAndChanges(t *testing.T) {
	files := map[string]string{
		"enforced.json": `[{"declarer":"config","source":"s","revision":"new","path":"."}]`,
		"verified.json": `[{"source":"s","revision":"newest"}]`,
		"rollout.json":  `{"name":"web1","failed":"older"}`,
	}
	dir := formatOne(t, files, edit{"change/config\x00service.web", `{"address":"service.web","kind":"service",` +
		`"fields":[{"name":"enabled","from":"false","to":"true"},{"name":"state","from":"stopped","to":"running"}]}`})
	check := func(open func() (*Store, error), wantFormat int) {
		t.Helper()
		store, err := open()
		if err != nil {
			t.Fatal(err)
		}
		position, changes := store.Ledger(Configured).Position(), store.Ledger(Configured).Changes()
		store.Close()
		copied, err := dir.Revisions()
		for _, revisions := range []Revisions{position.Revisions, copied} {
			if err != nil || !slices.Equal(revisions.Enforced, []Enforced{{Owner: Configured, Source: "s", Revision: "new", Path: "."}}) || revisions.Verified["s"].Revision != "newest" {
				t.Errorf("the revisions are %+v (%v)", revisions, err)
			}
		}
		if position.Rollout.Name != "web1" || position.Rollout.Failed != "older" {
			t.Errorf("the rollout is %+v", position.Rollout)
		}
		if len(changes) != 1 || !slices.Equal(changes[0].Undo, []string{"{}", `{"was_enabled":false}`, `{"job":"start"}`}) {
			t.Errorf("the changes are %+v", changes)
		}
		if found, err := dir.readFormat(); found != wantFormat {
			t.Errorf("the format is %d (%v), want %d", found, err, wantFormat)
		}
	}
	check(dir.OpenDryRun, 1)
	check(dir.Open, 2)
	check(dir.Open, 2)

	// Losing the number loses nothing else.
	if err := os.Remove(dir.path(formatFile)); err != nil {
		t.Fatal(err)
	}
	check(dir.Open, 2)

	// A kill before the new number is written leaves the old files, and the migration is repeated.
	for name, text := range files {
		if err := os.WriteFile(dir.path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	check(dir.Open, 2)
}

func TestADamagedRecordOfVerifiedRevisionsIsNotDropped(t *testing.T) {
	for _, text := range []string{"[{", "", "[]", "null", `[{"source":"s"}]`} {
		dir := formatOne(t, map[string]string{"verified.json": text})
		if _, err := dir.Open(); err == nil || dir.Readable() == nil {
			t.Errorf("with %q the state opens, and would take a rewound source", text)
		}
		if found, _ := dir.readFormat(); found != 1 {
			t.Errorf("the format is %d", found)
		}
	}
}

func TestStateIsNotMigratedUnderAnOlderDaemon(t *testing.T) {
	dir := formatOne(t, map[string]string{daemonFile: `{"pid":-1,"version":"1.0.0"}`})
	unlock, err := dir.LockDaemon()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := dir.Open(); err == nil || !strings.Contains(err.Error(), "a daemon of version 1.0.0") {
		t.Errorf("the state opened with %v", err)
	}
	if found, _ := dir.readFormat(); found != 1 {
		t.Errorf("the format is %d", found)
	}
	unlock()
	store, err := dir.Open()
	if err != nil {
		t.Fatal(err)
	}
	store.Close()
}
