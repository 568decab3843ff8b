package service

import (
	"cmp"
	"encoding/json"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An undoRecord is what one change did to a unit.
type undoRecord struct {
	// Job is what systemd was asked to do. A stop is left out unless the unit ran.
	Job job `json:"job,omitempty"`
	// WasEnabled and WasMasked are set if the change switched them.
	WasEnabled *bool `json:"was_enabled,omitempty"`
	WasMasked  *bool `json:"was_masked,omitempty"`
}

func (p plan) undoRecord() string {
	var record undoRecord
	if p.job != stop || p.unit.up() {
		record.Job = p.job
	}
	// A switch that lasted only until the next boot cannot be had back.
	if (p.enable || p.disable) && p.unit.fileState != "enabled-runtime" {
		record.WasEnabled = new(p.disable)
	}
	if (p.mask || p.unmask) && p.unit.fileState != "masked-runtime" {
		record.WasMasked = new(p.unmask)
	}
	data, _ := json.Marshal(record) // it holds only text and booleans
	return string(data)
}

// revert turns off what the changes turned on while the unit still has the files that
// say how to stop it, and turns on what they turned off once its old ones are back.
func revert(unit step.Thing, records []string) step.Reversal {
	var first undoRecord
	for _, text := range records {
		var record undoRecord
		_ = json.Unmarshal([]byte(text), &record) // the state's checksum vouches for it
		first = undoRecord{cmp.Or(first.Job, record.Job), cmp.Or(first.WasEnabled, record.WasEnabled), cmp.Or(first.WasMasked, record.WasMasked)}
	}
	var reversal step.Reversal
	off, on := &Service{Name: unit.Name, undoes: true}, &Service{Name: unit.Name}
	if first.Job == start {
		off.Running, reversal.Before, reversal.Stops = new(false), off, true
	}
	if is(first.WasEnabled, false) {
		off.Enabled, reversal.Before = new(false), off
	}
	if is(first.WasMasked, true) {
		off.Masked, reversal.Before = new(true), off
	}
	if first.Job == stop {
		on.Running, reversal.After = new(true), on
	}
	if is(first.WasEnabled, true) {
		on.Enabled, reversal.After = new(true), on
	}
	if is(first.WasMasked, false) {
		on.Masked, reversal.After = new(false), on
	}
	return reversal
}

// refreshOnly leaves out the state that the unit is to be in.
func refreshOnly(declared step.Step) step.Step {
	s := declared.(*Service)
	return &Service{Name: s.Name, OnChange: s.OnChange, Command: s.Command}
}
