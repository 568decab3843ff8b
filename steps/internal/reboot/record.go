package reboot

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	recordsNote = "steps"
	// calmUptime is how long a host must stay up for its last reboot to count as no part of a loop.
	calmUptime = time.Hour
	// maxStreak allows for an upgrade that comes out just after a reboot.
	maxStreak = 2
)

// A moment is all that a decision goes by, beside the record.
type moment struct {
	boot     boot
	revision string
	// request says why the system asks for a reboot, if it does.
	request         string
	notified, retry bool
}

// A record is what one step remembers. Its methods are pure.
type record struct {
	// OwedIn is the boot in which the step was notified. Any reboot settles that, also one by hand.
	OwedIn string `json:"owed_in,omitempty"`
	// From is the boot that the step last asked to end, under Revision.
	From     string `json:"from,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Streak counts its reboots under Revision after which the host did not stay up for long.
	Streak int `json:"streak,omitempty"`
	// Helped says that a run has found no need for a reboot since the last.
	Helped bool `json:"helped,omitempty"`
}

func (r record) seen(now moment) record {
	if now.notified {
		r.OwedIn = now.boot.id
	}
	return r
}

func (r record) isOwed(now moment) bool { return r.OwedIn == now.boot.id }

// reason is empty if no reboot is due.
func (r record) reason(now moment) string {
	if r.isOwed(now) {
		return "notified"
	}
	return now.request
}

// wouldLoop is for a reboot that is due.
func (r record) wouldLoop(now moment) bool {
	happened := r.From != "" && r.From != now.boot.id
	return happened && r.Revision == now.revision && !now.retry && (!r.Helped || r.Streak >= maxStreak)
}

func (r record) rebooting(now moment) record {
	switch {
	case r.Revision != now.revision:
		r.Streak = 1
	case r.From != now.boot.id:
		r.Streak++
	}
	r.From, r.Revision, r.Helped = now.boot.id, now.revision, false
	return r
}

// quiet is for the end of a run that has found no reboot due.
func (r record) quiet(now moment) record {
	if r.From == "" || r.From == now.boot.id || now.boot.uptime >= calmUptime {
		return record{}
	}
	r.OwedIn, r.Helped = "", true
	return r
}

// records are those of all steps, by address.
type records map[string]record

// loadRecords gives a step that has no record that of one which has left the config, so that
// renaming it loses no reboot.
func loadRecords(host *step.Host, turn step.Turn) records {
	all := records{}
	_ = json.Unmarshal([]byte(turn.Memo.Get(recordsNote)), &all) // there may be none
	for _, address := range slices.Sorted(maps.Keys(all)) {
		if _, has := all[turn.Address]; !has && host.StepAt(address) == nil {
			all[turn.Address] = all[address]
			delete(all, address)
		}
	}
	return all
}

func (all records) save(turn step.Turn, own record) error {
	if all[turn.Address] = own; own == (record{}) {
		delete(all, turn.Address)
	}
	if len(all) == 0 {
		return turn.Memo.Set(recordsNote, "")
	}
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return turn.Memo.Set(recordsNote, string(text))
}
