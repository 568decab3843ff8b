package rollout

import (
	"cmp"
	"slices"
	"time"
)

const (
	// repairsKept is how long a step is listed after its last repair.
	repairsKept = 24 * time.Hour
	// MaxListedSteps bounds each list of steps in a report.
	MaxListedSteps = 20
)

// Activity is what a host has changed lately. Its times are by the host's clock, and
// only for showing.
type Activity struct {
	// Deployed is the last change that was no repair, while the host is on its revision.
	Deployed *StepChanges `json:"deployed,omitempty"`
	// Repairs are the steps whose drift was repaired in the last day, by address.
	Repairs []Repair `json:"repairs,omitempty"`
}

// StepChanges are the steps that one run has changed.
type StepChanges struct {
	Revision string    `json:"revision"`
	Time     time.Time `json:"time"`
	// Steps are the first of Count.
	Steps []string `json:"steps"`
	Count int      `json:"count"`
}

// A Repair is a step that has put back what something else had changed.
type Repair struct {
	Step string `json:"step"`
	// Runs counts those that repaired it since it was last left alone for a day.
	Runs int       `json:"runs"`
	Last time.Time `json:"last"`
}

// After adds a run. A new step in Repairs makes the host report, so a full list takes
// none: however a host drifts, that costs a bounded number of writes a day.
func (a Activity) After(revision string, now time.Time, deployed, repaired []string) Activity {
	if len(deployed) > 0 {
		a.Deployed = &StepChanges{Revision: revision, Time: now, Steps: deployed[:min(len(deployed), MaxListedSteps)], Count: len(deployed)}
	} else if a.Deployed != nil && revision != "" && a.Deployed.Revision != revision {
		a.Deployed = nil
	}
	repairs := slices.DeleteFunc(slices.Clone(a.Repairs), func(r Repair) bool { return now.Sub(r.Last).Abs() > repairsKept })
	for _, step := range repaired {
		at, listed := slices.BinarySearchFunc(repairs, step, func(r Repair, step string) int { return cmp.Compare(r.Step, step) })
		if listed {
			repairs[at].Runs, repairs[at].Last = repairs[at].Runs+1, now
		} else if len(repairs) < MaxListedSteps {
			repairs = slices.Insert(repairs, at, Repair{Step: step, Runs: 1, Last: now})
		}
	}
	if a.Repairs = repairs; len(repairs) == 0 {
		a.Repairs = nil
	}
	return a
}
