package node

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Each try takes the old guest down for as long as the step's timeout, so the
// waits are far longer than those of other steps.
const (
	firstWait = time.Hour
	maxWait   = 24 * time.Hour
	// timeoutSlack allows for what a step does before it looks at its time.
	timeoutSlack = 30 * time.Second
)

// A backoff is a declaration that failed to replace the node.
type backoff struct {
	// Digest is keyed.
	Digest string    `json:"digest"`
	Tries  int       `json:"tries"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	// Timeout is the time that the last try had.
	Timeout time.Duration `json:"allowed"`
}

func (s *backoff) retryAt() time.Time {
	return s.At.Add(min(firstWait<<min(max(s.Tries-1, 0), 10), maxWait))
}

// isDue does not wait for a clock that has been set back to catch up.
func (s *backoff) isDue(now time.Time, timeout time.Duration) bool {
	return !now.Before(s.retryAt()) || now.Before(s.At) || timeout > s.Timeout+timeoutSlack
}

func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return maxWait
}

// digest covers all of the declaration that could make a new node fail.
func (j *job) digest(ctx context.Context) string {
	want := j.node.settings(ctx, j.host)
	text, _ := json.Marshal(j.substrate) // of plain structs
	inPlace, _ := json.Marshal(want)
	policy, _ := j.node.firewall.Policy(j.host) // what cannot be read fails the try itself
	rules, _ := json.Marshal(policy)
	parts := []string{string(text), string(inPlace), string(rules), j.node.fingerprint(j.host, j.images).String()}
	for _, login := range want.Logins {
		var key []byte
		if login.PrivateKey != nil {
			key, _ = login.PrivateKey()
		}
		known, _ := os.ReadFile(login.KnownHosts)
		parts = append(parts, login.Password, string(key), string(known))
	}
	return j.host.Key.Digest(parts...)
}

// currentBackoff returns nil unless this very declaration has failed.
func (j *job) currentBackoff(ctx context.Context) *backoff {
	if last := j.record.Backoff; last != nil && last.Digest == j.digest(ctx) {
		return last
	}
	return nil
}

// nextBackoff is what the record is to say if the try that begins now fails.
func (j *job) nextBackoff(ctx context.Context) *backoff {
	return &backoff{Digest: j.digest(ctx), Tries: valueOf(j.currentBackoff(ctx)).Tries + 1, Timeout: j.timeout}
}

// planReplacement replaces old, unless that has failed lately. The step then fails
// again, once the old node is up as it was, as it may not be after a reboot.
func (j *job) planReplacement(ctx context.Context, old *placement, diffs ...step.Diff) (step.Change, error) {
	last := j.currentBackoff(ctx)
	if last == nil {
		return j.planCreation(step.Replace, old, diffs...), nil
	}
	byHand, stepRetries := j.host.Retry || j.node.WorkDir != "", j.node.failedOn == j.host
	if byHand || stepRetries || last.isDue(time.Now(), j.timeout) {
		return j.planCreation(step.Replace, old, append(diffs, step.Diff{Field: "replacement", From: "failed", To: "tried again"})...), nil
	}
	lost, err := j.node.previousJob(ctx, old).hostDrift()
	if err != nil {
		return step.Change{}, err
	}
	if len(lost) > 0 {
		return step.Change{Action: step.Update, Diffs: lost, Apply: func(ctx context.Context) error { return j.node.startPrevious(ctx, j.host) }}, nil
	}
	return step.Change{}, fmt.Errorf(`the old node stays, since its replacement failed: %s; that is tried again after %s, when the declaration changes, or with "run --once --retry"`,
		last.Reason, last.retryAt().Format(time.RFC3339))
}
