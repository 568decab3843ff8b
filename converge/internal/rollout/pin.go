package rollout

import "time"

// A Pin keeps a host on one revision, whatever is pushed.
type Pin struct {
	Revision string `json:"revision"`
	Reason   string `json:"reason,omitempty"`
	// By is who made it.
	By    string    `json:"by,omitempty"`
	Since time.Time `json:"since"`
	// Until is zero for a pin that lasts until unpin.
	Until time.Time `json:"until,omitzero"`
}
