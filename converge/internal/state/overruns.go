package state

import (
	"os"
	"slices"
	"time"
)

const (
	overrunsFile = "overruns.json"
	maxOverruns  = 8
)

// An Overrun is a compile that passed its limits, and is not to be tried again for a while.
type Overrun struct {
	// Key stands for the revision and what it was compiled for.
	Key     string `json:"key"`
	Summary string `json:"summary"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	// Process is the one that tried it.
	Process string    `json:"process"`
	At      time.Time `json:"at"`
	Until   time.Time `json:"until"`
}

// Overruns returns those that are in force. One that lies ahead is from before the clock was set.
func (d Dir) Overruns(now time.Time) []Overrun {
	var overruns []Overrun
	if d.overrunsDir().readDisposable(overrunsFile, &overruns) != nil {
		return nil // it only costs another try
	}
	return slices.DeleteFunc(overruns, func(o Overrun) bool { return now.Before(o.At) || !now.Before(o.Until) })
}

// SaveOverrun replaces any with the same key. It is for the process that holds the lock.
// What the disk does not take goes to memory: a daemon that forgot it would start again and again.
func (d Dir) SaveOverrun(overrun Overrun) error {
	others := d.overrunsBut(overrun.Key)
	overruns := append([]Overrun{overrun}, others[:min(len(others), maxOverruns-1)]...)
	d.makeRoom()
	err := d.overrunsDir().saveDisposable(overrunsFile, overruns)
	if err == nil {
		return nil
	}
	if memory, found := d.MakeOverflowCache(); found {
		return Dir(memory).saveDisposable(overrunsFile, overruns)
	}
	return err
}

// ForgetOverrun is for the process that holds the lock.
func (d Dir) ForgetOverrun(key string) error {
	if others := d.overrunsBut(key); len(others) > 0 {
		return d.overrunsDir().saveDisposable(overrunsFile, others)
	}
	return os.RemoveAll(d.overrunsDir().path(overrunsFile))
}

// overrunsDir returns the folder that has the current record.
func (d Dir) overrunsDir() Dir {
	if memory, found := d.OverflowCache(); found && Dir(memory).has(overrunsFile) {
		return Dir(memory)
	}
	return d
}

func (d Dir) overrunsBut(key string) []Overrun {
	return slices.DeleteFunc(d.Overruns(time.Now()), func(o Overrun) bool { return o.Key == key })
}
