package service

import (
	"path"
	"time"
)

// A unit is what systemd said of one. The states are those of systemctl(1).
type unit struct {
	name                             string // the real one, never an alias
	loadState, activeState, subState string
	loadError                        string
	// fileState is read from the disk, and is "" if there is no file. If it is
	// "bad", fileError says why.
	fileState, fileError string
	file                 string
	dropIns              []string
	// outdated says that the files changed after systemd read them.
	outdated  bool
	canReload bool
	// pulledIn says that some other unit starts this one.
	pulledIn bool
	// triggers are the units that this one starts on demand, and triggeredBy the reverse.
	triggers, triggeredBy []string
	// invocation differs for every start.
	invocation     string
	jobID          uint32
	conditionUnmet bool
	// upSince is when it last became active, and upUntil when that last ended, in
	// microseconds since boot.
	upSince time.Time
	upUntil uint64

	// These are known only for a socket.

	listens []listen
	// accepts says that each connection gets an instance of a template.
	accepts bool

	// The rest is known only for a service that is not up.

	// oneshot says that the service does its work and ends, so it is never up.
	oneshot   bool
	succeeded bool
	result    string
}

func (u *unit) up() bool {
	return u.activeState == "active" || u.activeState == "reloading" || u.activeState == "refreshing"
}

func (u *unit) down() bool { return u.activeState == "inactive" || u.activeState == "failed" }

// crashed says that the unit died, and systemd is waiting to start it again.
func (u *unit) crashed() bool {
	return u.subState == "auto-restart" || u.subState == "auto-restart-queued"
}

func (u *unit) starting() bool { return u.activeState == "activating" && !u.crashed() }

// startingUnder says that j would only wait for a start that began earlier.
func (u *unit) startingUnder(j job) bool { return j == start && u.starting() }

func (u *unit) masked() bool { return u.fileState == "masked" || u.fileState == "masked-runtime" }

func (u *unit) isService() bool { return path.Ext(u.name) == ".service" }

// state is a word for people.
func (u *unit) state() string {
	switch {
	case u.up():
		return "running"
	case u.crashed():
		return "crashed"
	case u.activeState == "inactive":
		return "stopped"
	}
	return u.activeState
}
