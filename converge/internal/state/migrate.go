package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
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

// upgrade migrates the directory on disk. Until the new number is written the old
// files count, so after a kill either version can go on.
func (d Dir) upgrade(db *database) error {
	found, err := d.readFormat()
	if err != nil || found == format {
		return err
	}
	if err := d.migrate(db); err != nil {
		return err
	}
	if err := d.write(formatFile, []byte(strconv.Itoa(format)+"\n")); err != nil {
		return err
	}
	for _, name := range []string{formatOneEnforced, formatOneRollout, formatOneVerified} {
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
	return db.commit(append(edits, revisionsEdit(revisions), rolloutEdit(memory))...)
}

func (d Dir) formatOneRevisions() (Revisions, error) {
	var revisions Revisions
	if d.readDisposable(formatOneEnforced, &revisions.Enforced) != nil {
		revisions.Enforced = nil // the next pull records it again
	}
	var verified []struct {
		Source   string    `json:"source"`
		Revision string    `json:"revision"`
		Made     time.Time `json:"made"`
	}
	data, err := os.ReadFile(d.path(formatOneVerified))
	if err == nil {
		err = json.Unmarshal(data, &verified)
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
