package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
)

const (
	daemonLockFile = "daemon.lock"
	daemonFile     = "daemon.json"
	keptConfigFile = "last-config.json"
	// daemonLockTries outlasts a status command, which takes the lock for a moment to test it.
	daemonLockTries = 20
)

// A Daemon is what the daemon says of itself.
type Daemon struct {
	// Running comes from the kernel. Without it, the other fields are empty.
	Running  bool      `json:"running"`
	PID      int       `json:"pid,omitempty"`
	Version  string    `json:"version,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Schedule string    `json:"schedule,omitempty"`
	NextRun  time.Time `json:"next_run,omitzero"`
	// ConfigError says why it goes by an earlier config than the one on disk.
	ConfigError string `json:"config_error,omitempty"`
	// UpgradeError says why it has not become the program that was installed over it.
	UpgradeError string `json:"upgrade_error,omitempty"`
}

// LockDaemon lets one daemon use the directory. Runs by hand go on beside it.
func (d Dir) LockDaemon() (unlock func(), err error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	if _, err := d.readFormat(); err != nil {
		return nil, err
	}
	// The run's lock marks the directory as in use, which a daemon that only plans needs too.
	file, err := os.OpenFile(d.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err == nil {
		_ = file.Close()
		file, err = os.OpenFile(d.path(daemonLockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot take the daemon's lock: %w", err)
	}
	for range daemonLockTries {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return func() { flock.Release(file) }, nil
		}
		time.Sleep(lockPoll)
	}
	_ = file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("a daemon is running on %s already; send it SIGHUP to make it run now, or use \"run --once\"", d)
	}
	return nil, fmt.Errorf("cannot lock %s: %w", d.path(daemonLockFile), err)
}

// SaveDaemon is for the holder of the daemon's lock.
func (d Dir) SaveDaemon(daemon Daemon) error { return d.saveDisposable(daemonFile, daemon) }

// Daemon needs no lock.
func (d Dir) Daemon() (Daemon, error) {
	var daemon Daemon
	if !d.isLocked(daemonLockFile) {
		return daemon, nil
	}
	err := d.readDisposable(daemonFile, &daemon)
	daemon.Running = true
	return daemon, err
}

// A KeptConfig is the last agent config with which the daemon could pull.
type KeptConfig struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// KeptConfig returns the zero value if there is none.
func (d Dir) KeptConfig() (KeptConfig, error) {
	var kept KeptConfig
	err := d.readDisposable(keptConfigFile, &kept)
	return kept, err
}

// KeepConfig is for the holder of the daemon's lock.
func (d Dir) KeepConfig(config KeptConfig) error {
	if kept, err := d.KeptConfig(); err == nil && kept == config {
		return nil
	}
	data, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return d.write(keptConfigFile, data)
}
