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
	if d.readDisposable(overrunsFile, &overruns) != nil {
		return nil // it only costs another try
	}
	return slices.DeleteFunc(overruns, func(o Overrun) bool { return now.Before(o.At) || !now.Before(o.Until) })
}

// SaveOverrun replaces any with the same key. It is for the process that holds the lock.
func (d Dir) SaveOverrun(overrun Overrun) error {
	others := d.overrunsBut(overrun.Key)
	d.makeRoom()
	return d.saveDisposable(overrunsFile, append([]Overrun{overrun}, others[:min(len(others), maxOverruns-1)]...))
}

// ForgetOverrun is for the process that holds the lock.
func (d Dir) ForgetOverrun(key string) error {
	if others := d.overrunsBut(key); len(others) > 0 {
		return d.saveDisposable(overrunsFile, others)
	}
	return os.RemoveAll(d.path(overrunsFile))
}

func (d Dir) overrunsBut(key string) []Overrun {
	return slices.DeleteFunc(d.Overruns(time.Now()), func(o Overrun) bool { return o.Key == key })
}
