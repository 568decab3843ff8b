package step

import "errors"

// A Granter is a step that lets people in. The engine remembers what it has granted, and
// has Kind.Revoke take back whatever the config stops declaring.
type Granter interface {
	// Grants goes by the attributes alone, and must not read the host. It is called in every run.
	Grants(host *Host) []Grant
}

// A Grant is one right that a step gives. It is stored, so it holds no secret, and later
// versions must understand it.
type Grant struct {
	// Attribute is the one that declares it, and Value tells it from the others of that attribute.
	Attribute string `json:"attribute"`
	Value     string `json:"value,omitempty"`
	// Login marks a key, with which someone can reach the host.
	Login bool `json:"login,omitempty"`
}

// A Revocation is the access that is to end for one thing.
type Revocation struct {
	// Thing is the first claim of the step that granted it.
	Thing  Thing
	Grants []Grant
	// Step, if set, declares the thing now, and may never get its turn. So whatever it
	// denies is revoked as well, and a key or password that it replaces is replaced.
	Step Step
	// Dropped says that the whole step has left the config, and Pruned that it had prune = true.
	Dropped, Pruned bool
}

// ErrUnreachable is wrapped by the error of a revocation whose thing cannot be found for
// now, and cannot be used either. The revocation is held, and tried again in every run.
var ErrUnreachable = errors.New("it cannot be found for now")
