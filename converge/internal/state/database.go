package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hpt-agent/hpt-agent/internal/flock"
)

const (
	databaseFile = "state.db"
	recordBucket = "records"
	// checksumKey holds the sum of all other records' CRCs. bbolt checks only
	// its own headers, and a lost record would rerun a one-time command.
	checksumKey = "checksum"
)

// A database is a set of text records, all held in memory, so that a run that
// changes nothing reads the file once and commits nothing.
type database struct {
	// file is nil in a dry run.
	file    *bbolt.DB
	records map[string]string
	sum     uint64
	written bool
	// before, if set, must succeed before each transaction.
	before func() error
	// dir is where room is made for a transaction, and madeRoom says that it had to be.
	dir      Dir
	madeRoom bool

	// log is the path of walFile, logged what it holds, and transaction the
	// number of the file's last.
	log         string
	logged      map[string]string
	transaction int
}

// An edit sets a record, or deletes it if the value is "".
type edit struct{ key, value string }

func checksum(key, value string) uint64 {
	if value == "" {
		return 0
	}
	return uint64(crc32.ChecksumIEEE([]byte(key + "\x00" + value)))
}

// openDatabase returns nil if there has never been one.
func (d Dir) openDatabase(readOnly bool) (*database, error) {
	found, err := d.readFormat()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(d.path(databaseFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) && found == 0:
		return nil, nil //nolint:nilnil // documented above
	case errors.Is(err, fs.ErrNotExist):
		return nil, d.damaged(databaseFile, errors.New("it is gone"))
	case err == nil && info.Size() == 0:
		return nil, d.damaged(databaseFile, errors.New("it is empty"))
	}
	db := &database{records: map[string]string{}, dir: d, log: d.path(walFile), logged: map[string]string{}}
	err = db.load(d.path(databaseFile), readOnly)
	if err != nil || readOnly {
		db.close()
	}
	if errno := syscall.Errno(0); errors.As(err, &errno) || errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("cannot open the state: %w", err)
	}
	if err != nil {
		return nil, d.damaged(databaseFile, err)
	}
	return db, nil
}

func (db *database) load(path string, readOnly bool) (err error) {
	// On a damaged file bbolt panics, or reads past the end of its mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errPages
		}
	}()
	var opened *os.File
	open := func(name string, flag int, perms fs.FileMode) (_ *os.File, err error) {
		opened, err = os.OpenFile(name, flag, perms)
		return opened, err
	}
	if db.file, err = bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: readOnly, Timeout: 10 * time.Second, OpenFile: open}); err != nil {
		return err
	}
	if readOnly {
		defer flock.Unlock(opened) // bbolt only closes a reader's file
	}
	mapped, err := mapPages(opened, db.file.Info().PageSize)
	if err != nil {
		return err
	}
	defer mapped.unmap()
	return db.file.View(func(tx *bbolt.Tx) error {
		if err := mapped.checkTree(uint64(tx.Cursor().Bucket().Root())); err != nil {
			return err
		}
		bucket := tx.Bucket([]byte(recordBucket))
		if bucket == nil {
			return errors.New("it holds no records")
		}
		if err := mapped.checkTree(uint64(bucket.Root())); err != nil {
			return err
		}
		cursor := bucket.Cursor()
		for k, v := cursor.First(); k != nil; k, v = cursor.Next() {
			if int64(len(k)+len(v)) > tx.Size() {
				return errors.New("a record is larger than the file")
			}
			if key, value := string(k), string(v); key != checksumKey {
				db.records[key] = value
				db.sum += checksum(key, value)
			}
		}
		if stored := bucket.Get([]byte(checksumKey)); len(stored) != 8 || binary.BigEndian.Uint64(stored) != db.sum {
			return errors.New("its records do not match their checksum")
		}
		db.replayLog(tx)
		return nil
	})
}

// createDatabase makes the file appear with its first records in it.
func (d Dir) createDatabase(first ...edit) error {
	staged := d.path(".state.db.tmp")
	_ = os.Remove(staged)
	defer os.Remove(staged)
	file, err := bbolt.Open(staged, 0o600, nil)
	if err != nil {
		return fmt.Errorf("cannot create the state: %w", err)
	}
	db := &database{file: file, records: map[string]string{}}
	err = db.commit(first...)
	db.close()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(staged)
	// Once the database exists, nothing would come back for it.
	if err := errors.Join(err, os.Remove(staged)); err != nil {
		return err
	}
	return d.write(databaseFile, data)
}

// commit makes all the edits durable, or none of them.
func (db *database) commit(edits ...edit) error {
	changed, sum := map[string]string{}, db.sum
	for _, e := range edits {
		if changed[e.key] = e.value; db.records[e.key] == e.value {
			delete(changed, e.key)
		}
	}
	for key, value := range changed {
		sum += checksum(key, value) - checksum(key, db.records[key])
	}
	if len(changed) > 0 && db.file != nil {
		if err := db.store(changed, sum); err != nil {
			return err
		}
	}
	db.sum = sum
	for key, value := range changed {
		if db.records[key] = value; value == "" {
			delete(db.records, key)
		}
	}
	return nil
}

// store makes one transaction of what is in the log and what has changed since.
func (db *database) store(changed map[string]string, sum uint64) error {
	if db.before != nil {
		if err := db.before(); err != nil {
			return err
		}
	}
	db.makeRoom()
	var transaction int
	err := db.file.Update(func(tx *bbolt.Tx) error {
		transaction = tx.ID()
		return errors.Join(put(tx, db.logged, sum), put(tx, changed, sum))
	})
	if err != nil {
		return fmt.Errorf("cannot write the state in %s: %w", db.file.Path(), err)
	}
	db.written, db.transaction = true, transaction
	if len(db.logged) > 0 {
		clear(db.logged)
		_ = os.Remove(db.log) // its lines no longer count
	}
	return nil
}

func (db *database) makeRoom() {
	if db.dir != "" && db.dir.makeRoom() {
		db.madeRoom = true
	}
}

func put(tx *bbolt.Tx, records map[string]string, sum uint64) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(recordBucket))
	if err != nil {
		return err
	}
	for key, value := range records {
		if value == "" {
			err = bucket.Delete([]byte(key))
		} else {
			err = bucket.Put([]byte(key), []byte(value))
		}
		if err != nil {
			return err
		}
	}
	return bucket.Put([]byte(checksumKey), binary.BigEndian.AppendUint64(nil, sum))
}

func (db *database) close() {
	if db.file == nil {
		return
	}
	if len(db.logged) > 0 && !db.file.IsReadOnly() {
		_ = db.store(nil, db.sum) // or else the next run does
	}
	// When its newest header is damaged, bbolt silently takes the one before.
	// An empty commit makes the two say the same.
	if db.written && len(db.logged) == 0 {
		_ = db.file.Update(func(*bbolt.Tx) error { return nil })
	}
	_ = db.file.Close() // every commit was synced
	db.file = nil
}
