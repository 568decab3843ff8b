package sysctl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/kvalue"
)

// A reading is what the kernel says of a key.
type reading struct {
	value string
	// known is false for a key that is missing, write-only, or has never been set.
	known               bool
	writeOnly, readOnly bool
	secret              bool
}

func (r reading) holds(value string) bool { return r.known && kvalue.Same(r.value, value) }

// storable returns the value, if it may be kept in the state.
func (r reading) storable() *string {
	if !r.known || r.secret {
		return nil
	}
	return &r.value
}

func (r reading) String() string {
	if r.storable() == nil {
		return ""
	}
	return strings.ReplaceAll(r.value, "\t", " ")
}

func (k key) path() string { return "/proc/sys/" + swapSeparators(string(k)) }

func (k key) read() (reading, error) {
	info, err := os.Stat(k.path())
	switch {
	case hostfs.IsAbsent(err) && k.module() != "":
		return reading{}, step.Missing("the kernel setting "+string(k), fmt.Sprintf("check its spelling, and load %s with a kernel_module step", k.module()))
	case hostfs.IsAbsent(err):
		return reading{}, step.Missing("the kernel setting "+string(k), "check its spelling, or add its module or interface in an earlier step")
	case err != nil:
		return reading{}, err
	case info.IsDir():
		return reading{}, fmt.Errorf("%s is a group of settings; name one of them", k)
	case info.Mode()&0o444 == 0:
		return reading{writeOnly: true}, nil
	}
	live := reading{readOnly: info.Mode()&0o222 == 0, secret: strings.HasSuffix(string(k), "_secret") || strings.HasSuffix(string(k), "_key")}
	data, err := os.ReadFile(k.path())
	if errors.Is(err, syscall.EIO) { // as stable_secret answers until it is set
		return live, nil
	}
	live.value, live.known = strings.TrimSpace(string(data)), err == nil
	return live, err
}

// set puts back the value that was there unless the kernel takes all of the new one, as it is.
func (k key) set(value string, was reading) error {
	err := kvalue.Write(k.path(), value)
	now, readErr := k.read()
	if err == nil && readErr == nil && now.known && !now.holds(value) {
		err = fmt.Errorf("the kernel makes %q of it; write it that way if that is meant", now)
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		err = fmt.Errorf("%w; that needs root, outside a container", err)
	}
	err = fmt.Errorf("cannot set %s to %q: %w", k, value, err)
	if was.known && now.value != was.value {
		if undoErr := kvalue.Write(k.path(), was.value); undoErr != nil {
			return fmt.Errorf("%w; nor put back %q: %w", err, was, undoErr)
		}
	}
	return step.Untouched(err)
}
