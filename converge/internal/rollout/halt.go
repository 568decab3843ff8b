package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A halt is one object, with a copy among each ring's marks:
//
//	halt
//	rings/RING/halt
//
// The listing that a host makes anyway shows the copy, also to a key that may read only
// its rings. The object itself binds the rings that have come since.
const (
	haltName = "halt"
	// maxHaltBytes is as much as Bucket.Version returns.
	maxHaltBytes = 1024
)

// A Halt keeps every host that is behind a gate from taking a new revision.
type Halt struct {
	Reason string `json:"reason"`
	// By is who made it.
	By    string    `json:"by,omitempty"`
	Since time.Time `json:"since"`
}

// String is a sentence, without its full stop.
func (h Halt) String() string {
	text := "the rollout is halted"
	if h.By != "" {
		text += " by " + h.By
	}
	if h.Reason != "" {
		text += ": " + h.Reason
	}
	return text
}

// Impose halts the hosts that wait for any of rings. It can be repeated, for more rings too.
func (h Halt) Impose(ctx context.Context, bucket Bucket, rings []string) error {
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if len(data) > maxHaltBytes {
		return errors.New("the reason is too long; shorten it")
	}
	for _, ring := range rings {
		if err := bucket.Put(ctx, RingPrefix(ring)+haltName, data); err != nil {
			return err
		}
	}
	if err := bucket.Put(ctx, haltName, data); err != nil {
		return err
	}
	return wake(ctx, bucket, rings, h.Since)
}

// LiftHalt ends a halt, or what is there of one.
func LiftHalt(ctx context.Context, bucket Bucket, rings []string, now time.Time) error {
	for _, ring := range rings {
		if err := bucket.Delete(ctx, RingPrefix(ring)+haltName); err != nil {
			return err
		}
	}
	if err := bucket.Delete(ctx, haltName); err != nil {
		return err
	}
	return wake(ctx, bucket, rings, now)
}

// wake has the hosts that wait for rings read the marks in their next run.
func wake(ctx context.Context, bucket Bucket, rings []string, now time.Time) error {
	for _, ring := range rings {
		if err := bucket.Put(ctx, stampKey(ring), fmt.Appendf(nil, "%s %d\n", haltName, now.UnixNano())); err != nil {
			return err
		}
	}
	return nil
}

// ReadHalt returns nil if there is none, or if the key may not read it.
func ReadHalt(ctx context.Context, bucket Bucket) (*Halt, error) {
	text, err := bucket.Version(ctx, haltName)
	if text == "" || err != nil {
		return nil, err
	}
	return parseHalt(text), nil
}

// parseHalt takes an object that makes no sense for a halt all the same.
func parseHalt(text string) *Halt {
	var halt Halt
	_ = json.Unmarshal([]byte(text), &halt)
	return &halt
}

// findHalt makes a request only if there is a halt, or if the gate would open.
func (h *Host) findHalt(ctx context.Context, s situation) (*Halt, error) {
	if s.before.halted() {
		text, err := h.Bucket.Version(ctx, RingPrefix(s.Policy.After)+haltName)
		return parseHalt(text), err
	}
	if slices.ContainsFunc(admitted(s.pending, s.gate, s.before), func(c candidate) bool { return !c.Now }) {
		return ReadHalt(ctx, h.Bucket)
	}
	return nil, nil
}

// halted reports whether the listing had the copy of a halt, for which ParseMarks keeps an empty tally.
func (m Marks) halted() bool {
	_, found := m[haltName]
	return found
}

// RingsPrefix starts the keys of all rings.
const RingsPrefix = "rings/"

// RingOf returns the ring that a key belongs to.
func RingOf(key string) (ring string, ok bool) {
	ring, _, ok = strings.Cut(strings.TrimPrefix(key, RingsPrefix), "/")
	return ring, ok && checkRingName(ring) == nil
}
