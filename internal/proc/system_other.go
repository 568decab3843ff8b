//go:build !linux

package proc

import (
	"os"
	"syscall"
	"time"
)

func anonymousFile() (*os.File, error) {
	file, err := os.CreateTemp("", "hpt-script-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func seal(*os.File) error { return nil }

func parentOf(string) string { return "" }

func activityOf(int) activity { return activity{} }

func isBetweenTries(int) bool { return false }

func groupIsRunning(pgid int) bool { return syscall.Kill(-pgid, 0) == nil }

// startTime always returns "": only Linux hosts are managed.
func startTime(int) string { return "" }

func blockingPipe() (reader, writer *os.File, err error) { return os.Pipe() }

func endsWithin(*os.Process, time.Duration) bool { return false }
