package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/source"
)

// Format 1 kept these beside the database. A host in report mode has them without
// a database, and so without a format number.
const (
	formatOneEnforced = "enforced.json"
	formatOneRollout  = "rollout.json"
	formatOneVerified = "verified.json"
)

func formatOneFiles() []string {
	return []string{formatOneEnforced, formatOneRollout, formatOneVerified}
}

// checkNoOlderDaemon refuses to migrate under a daemon of an earlier version, which
// could then neither run nor take the push that lets the new version replace it.
func (d Dir) checkNoOlderDaemon() error {
	if found, err := d.readFormat(); err != nil || found == format {
		return err
	}
	if daemon, _ := d.Daemon(); daemon.Running && daemon.PID != os.Getpid() {
		return fmt.Errorf("a daemon of version %s still uses the state in %s, and could not read it after this one; "+
			"it makes way after its next run if \"hpt-agent run --check\" passes, so try again then, or stop it first", daemon.Version, d)
	}
	return nil
}

// upgrade migrates the directory on disk, or mends a damaged number. Until the new number
// is written the old files count, so after a kill either version can go on.
func (d Dir) upgrade(db *database) error {
	number := strconv.Itoa(format) + "\n"
	if text, _ := os.ReadFile(d.path(formatFile)); string(text) == number {
		return nil
	}
	if err := d.migrate(db); err != nil {
		return err
	}
	db.makeRoom()
	if err := d.write(formatFile, []byte(number)); err != nil {
		return err
	}
	for _, name := range formatOneFiles() {
		_ = os.Remove(d.path(name)) // nothing reads it any more
	}
	return nil
}

// migrate brings the records of an earlier format up to date. It may be repeated.
func (d Dir) migrate(db *database) error {
	found, err := d.readFormat()
	if err != nil || found == format {
		return err
	}
	return d.migrateToTwo(db)
}

// migrateToTwo moves the revisions and the rollout into the database, and gives
// each change to a unit its undo record.
func (d Dir) migrateToTwo(db *database) error {
	if db.records[revisionsKey]+db.records[rolloutKey] != "" && !slices.ContainsFunc(formatOneFiles(), d.has) {
		return nil // the database is in format 2, and only the number was lost
	}
	revisions, err := d.formatOneRevisions()
	if err != nil {
		return err
	}
	var memory rollout.Memory
	if d.readDisposable(formatOneRollout, &memory) != nil {
		memory = rollout.Memory{} // the host only soaks and reports again
	}
	var edits []edit
	for key, record := range db.records {
		if owner, ok := strings.CutPrefix(key, historyPrefix); ok {
			// The verdict and the return to the good revision were two writes.
			if history := decode[RollbackState](record); history.Phase == rollback.Undoing {
				enforced, _ := revisions.Find(Enforced{Owner: Owner(owner)})
				enforced.Owner = Owner(owner)
				revisions = revisions.Enforcing(enforced.At(history.Good))
			}
		} else if strings.HasPrefix(key, changePrefix) {
			edits = append(edits, edit{key, encode(decode[formatOneChange](record).withUndo())})
		}
	}
	for _, enforced := range revisions.Enforced {
		edits = append(edits, adoptionEdit(enforced.Owner, adoptionTries))
	}
	return db.commit(append(edits, revisionsEdit(revisions), edit{rolloutKey, unlessEmpty(encode(memory))})...)
}

func (d Dir) formatOneRevisions() (Revisions, error) {
	found, err := d.readFormat()
	if err != nil {
		return Revisions{}, err
	}
	revisions := Revisions{Upgrading: found == 1}
	if d.readDisposable(formatOneEnforced, &revisions.Enforced) != nil {
		revisions.Enforced = nil // the next pull records it again
	}
	var verified []formatOneFloor
	data, err := os.ReadFile(d.path(formatOneVerified))
	if err == nil {
		err = json.Unmarshal(data, &verified)
	}
	if err == nil && (len(verified) == 0 || slices.ContainsFunc(verified, func(f formatOneFloor) bool { return f.Source == "" || f.Revision == "" })) {
		err = errors.New("a record is missing")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Revisions{}, fmt.Errorf("cannot read the verified revisions in %s: %w; check that the source has not been rewound, then remove the file",
			d.path(formatOneVerified), err)
	}
	for _, record := range verified {
		revisions = revisions.Verifying(record.Source, source.Floor{Revision: record.Revision, Made: record.Made})
	}
	return revisions, nil
}

type formatOneFloor struct {
	Source   string    `json:"source"`
	Revision string    `json:"revision"`
	Made     time.Time `json:"made"`
}

// A formatOneChange describes a change to a unit by the words of its report.
type formatOneChange struct {
	Change
	Fields []struct {
		Name string `json:"name"`
		From string `json:"from"`
		To   string `json:"to"`
	} `json:"fields,omitempty"`
}

// withUndo keeps the fields, since format 1 still counts until the number is written.
func (c formatOneChange) withUndo() formatOneChange {
	if len(c.Fields) == 0 {
		return c
	}
	c.Undo = []string{"{}"}
	for _, field := range c.Fields {
		switch {
		case field.Name == "state" && field.To == "running":
			c.Undo = append(c.Undo, `{"job":"start"}`)
		case field.Name == "state" && field.From == "running" && field.To == "stopped":
			c.Undo = append(c.Undo, `{"job":"stop"}`)
		case field.Name == "state" && field.To != "stopped":
			c.Undo = append(c.Undo, `{"job":"restart"}`)
		case field.From == "true" || field.From == "false":
			c.Undo = append(c.Undo, fmt.Sprintf(`{"was_%s":%s}`, field.Name, field.From))
		}
	}
	return c
}
