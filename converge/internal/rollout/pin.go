package rollout

import (
	"slices"
	"time"
)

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

// Hold says why the host takes no other revision.
func (p Pin) Hold() *Hold {
	reason := "this host is pinned to " + short(p.Revision)
	if p.By != "" {
		reason += " by " + p.By
	}
	if !p.Until.IsZero() {
		reason += " until " + p.Until.UTC().Format(time.RFC3339)
	}
	if p.Reason != "" {
		reason += ": " + p.Reason
	}
	return &Hold{Kind: HoldPinned, Reason: reason}
}

// IsWithdrawn reports whether a later commit of history undoes revision. A host whose pin has
// ended does not go back to such a one.
func IsWithdrawn(history []Commit, revision string) bool {
	all, _ := candidates(history, "", nil)
	return slices.ContainsFunc(all, func(c candidate) bool { return c.Revision == revision && c.withdrawn })
}
