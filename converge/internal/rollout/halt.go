package rollout

import "time"

// A Halt keeps every host that is behind a gate from taking a new revision.
type Halt struct {
	Reason string `json:"reason"`
	// By is who made it.
	By    string    `json:"by,omitempty"`
	Since time.Time `json:"since"`
}
