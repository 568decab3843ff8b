package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"go.etcd.io/bbolt"
)

// walFile is the write-ahead log. It holds records that the database's next transaction is to take in.
const walFile = "state.log"

// A walEntry is one line of walFile.
type walEntry struct {
	// After is the transaction that it follows. Any later one has taken it in.
	After int    `json:"after"`
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// append sets records without a sync, so they survive a kill but maybe not a power
// cut. It is for those whose loss can only make the agent do less.
func (db *database) append(edits ...edit) error {
	if db.file == nil {
		return db.commit(edits...)
	}
	var lines bytes.Buffer
	for _, e := range edits {
		if db.records[e.key] != e.value {
			line, _ := json.Marshal(walEntry{db.transaction, []byte(e.key), []byte(e.value)}) // it holds a number and bytes
			// A line starts with its break, in case the one before was cut short.
			lines.WriteString("\n" + string(line))
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	if err := appendTo(db.log, lines.Bytes()); IsFull(err) {
		return db.commit(edits...) // which makes room
	} else if err != nil {
		return fmt.Errorf("cannot write the state: %w", err)
	}
	for _, e := range edits {
		db.setLogged(e)
	}
	return nil
}

func appendTo(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(data)
	return err
}

// setLogged sets a record in memory, for the next transaction to store.
func (db *database) setLogged(e edit) {
	db.sum += checksum(e.key, e.value) - checksum(e.key, db.records[e.key])
	db.records[e.key], db.logged[e.key] = e.value, e.value
}

// replayLog takes in what a killed run left. A line that makes no sense was never synced.
func (db *database) replayLog(tx *bbolt.Tx) {
	db.transaction = tx.ID()
	data, _ := os.ReadFile(db.log)
	for line := range bytes.Lines(data) {
		var entry walEntry
		if json.Unmarshal(line, &entry) == nil && entry.After == db.transaction && len(entry.Key) > 0 && len(entry.Value) > 0 {
			db.setLogged(edit{string(entry.Key), string(entry.Value)})
		}
	}
}
