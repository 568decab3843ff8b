package rollout

import "time"

// A Lease lets one host of a group make disruptive changes.
type Lease struct {
	Group string `json:"group"`
	Host  string `json:"host"`
	// Since is by the bucket's clock.
	Since time.Time `json:"since"`
}
