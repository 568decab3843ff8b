package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"
)

const (
	pauseFile = "pause.json"
	// pauseSeenFile holds the serial of the pauses that the last run to look has read.
	pauseSeenFile = "pause.seen"
)

// A Pause stops the whole host, or holds one step.
type Pause struct {
	// Address is empty for the whole host.
	Address string    `json:"address,omitempty"`
	Since   time.Time `json:"since"`
	// Until is zero for a pause that only a resume ends.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitempty"`
	// By is who made it.
	By string `json:"by,omitempty"`
}

func (p Pause) overAt(now time.Time) bool { return !p.Until.IsZero() && !now.Before(p.Until) }

type pauses struct {
	Serial int     `json:"serial"`
	Pauses []Pause `json:"pauses"`
}

func (p pauses) inForce(now time.Time) []Pause {
	return slices.DeleteFunc(slices.Clone(p.Pauses), func(p Pause) bool { return p.overAt(now) })
}

func (d Dir) readPauses() (pauses, error) {
	var read pauses
	data, err := os.ReadFile(d.path(pauseFile))
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return pauses{}, fmt.Errorf("cannot tell what is paused: %s: %w. If it is damaged, run \"hpt-agent resume\", which ends every pause", d.path(pauseFile), err)
	}
	return read, nil
}

// Pauses returns those that are in force. It needs no lock.
func (d Dir) Pauses(now time.Time) ([]Pause, error) {
	read, err := d.readPauses()
	return read.inForce(now), err
}

// EditPauses replaces the pauses in force with what edit makes of them, and
// returns the serial to pass to AwaitPause. It does not wait for a run.
func (d Dir) EditPauses(now time.Time, edit func([]Pause) ([]Pause, error)) (int, error) {
	if err := d.create(); err != nil {
		return 0, err
	}
	if _, err := d.readFormat(); err != nil {
		return 0, err
	}
	unlock, err := d.LockBriefly()
	if err != nil {
		return 0, err
	}
	defer unlock()
	read, err := d.readPauses()
	if err != nil {
		return 0, err
	}
	if read.Pauses, err = edit(read.inForce(now)); err != nil {
		return 0, err
	}
	read.Serial = max(read.Serial, d.pauseSeen()) + 1
	data, err := json.MarshalIndent(read, "", "  ")
	if err != nil {
		return 0, err
	}
	return read.Serial, d.write(pauseFile, append(data, '\n'))
}

// DropPauses ends every pause. Unlike EditPauses, it needs neither to read them nor
// room on the disk.
func (d Dir) DropPauses() error {
	unlock, err := d.LockBriefly()
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.Remove(d.path(pauseFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// AwaitPause returns once no step can be running that began without knowing of
// the edit with this serial. If one is, it first calls waiting.
func (d Dir) AwaitPause(ctx context.Context, serial int, waiting func()) error {
	for first := true; d.pauseSeen() < serial && d.Running(); first = false {
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
	return nil
}

func (d Dir) pauseSeen() int {
	text, _ := os.ReadFile(d.path(pauseSeenFile))
	serial, _ := strconv.Atoi(string(text))
	return serial
}

// A PauseWatch keeps a run informed of the pauses, for one stat a step.
type PauseWatch struct {
	dir  Dir
	path string
	// answer says that the run holds the lock, and so tells AwaitPause what it has read.
	answer bool
	file   fs.FileInfo
	read   pauses
}

// WatchPauses returns a watch that has read nothing yet.
func (d Dir) WatchPauses(locked bool) *PauseWatch {
	return &PauseWatch{dir: d, path: d.path(pauseFile), answer: locked}
}

// Refresh reads the pauses if they have changed. Call it only between steps.
func (w *PauseWatch) Refresh() error {
	file, err := os.Stat(w.path)
	if errors.Is(err, fs.ErrNotExist) {
		w.file, w.read = nil, pauses{}
		return nil
	}
	if err == nil && w.file != nil && os.SameFile(file, w.file) && file.ModTime().Equal(w.file.ModTime()) && file.Size() == w.file.Size() {
		return nil
	}
	if w.read, err = w.dir.readPauses(); err != nil {
		return err
	}
	if w.file = file; w.answer && w.dir.pauseSeen() != w.read.Serial {
		// Without it, a pause only waits longer: for the end of the run.
		_ = os.WriteFile(w.dir.path(pauseSeenFile), []byte(strconv.Itoa(w.read.Serial)), 0o600)
	}
	return nil
}

// Find returns the pause of a step, or with "" that of the whole host.
func (w *PauseWatch) Find(address string) (Pause, bool) {
	for _, pause := range w.read.Pauses {
		if pause.Address == address && !pause.overAt(time.Now()) {
			return pause, true
		}
	}
	return Pause{}, false
}

// PauseSerial returns a number that changes with every pause and resume.
func (d Dir) PauseSerial() (int, error) {
	read, err := d.readPauses()
	return read.Serial, err
}
