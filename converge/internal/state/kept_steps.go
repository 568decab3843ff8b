package state

import "os"

const keptStepsFile = "compiled"

// KeptSteps is where a single run leaves its compiled steps for the next.
func (d Dir) KeptSteps() string { return d.path(keptStepsFile) }

// TrimKeptSteps removes them if the disk has better uses for the room.
func (d Dir) TrimKeptSteps() {
	if d.room() < ampleRoom {
		_ = os.Remove(d.KeptSteps())
	}
}
