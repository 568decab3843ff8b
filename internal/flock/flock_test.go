package flock

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestALockEndsThoughAChildStillSharesTheDescriptor(t *testing.T) {
	dir := t.TempDir()
	lock := func() (*os.File, error) {
		file, err := os.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		return file, unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	}
	held, err := lock()
	if err != nil {
		t.Fatal(err)
	}
	// A fork shares a descriptor just as dup does.
	shared, err := unix.Dup(int(held.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(shared)
	if _, err := lock(); err == nil {
		t.Fatal("the lock was taken twice")
	}
	Release(held)
	if _, err := lock(); err != nil {
		t.Fatalf("the lock outlived its release: %v", err)
	}
}

func TestLockWaitsUntilTheHolderOrTheContextEnds(t *testing.T) {
	dir := t.TempDir()
	holder, err := os.Open(dir)
	waiter, waiterErr := os.Open(dir)
	if err := errors.Join(err, waiterErr, Lock(t.Context(), holder, func() { t.Error("it waited for a free lock") })); err != nil {
		t.Fatal(err)
	}
	defer Release(waiter)
	tooLong, waits := errors.New("too long"), 0
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, tooLong)
	defer cancel()
	if err := Lock(ctx, waiter, func() { waits++ }); !errors.Is(err, tooLong) || waits != 1 {
		t.Fatalf("got %v after %d calls of waiting", err, waits)
	}
	if err := Lock(t.Context(), waiter, func() { Release(holder) }); err != nil {
		t.Fatal(err)
	}
}
