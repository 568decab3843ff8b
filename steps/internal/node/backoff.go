package node

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// Each attempt may take the old guest down for the step's whole timeout, so these waits are far
// longer than those of other steps.
const (
	firstWait = time.Hour
	maxWait   = 24 * time.Hour
	// timeoutSlack is by how much the timeout must grow to count as a longer one.
	timeoutSlack = 30 * time.Second
)

// A backoff records a failed replacement, to delay the next attempt.
type backoff struct {
	// Digest identifies the declaration that failed. It is keyed, since it covers secrets.
	Digest string    `json:"digest"`
	Tries  int       `json:"tries"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	// Timeout is how much time the last attempt had.
	Timeout time.Duration `json:"allowed"`
	// Run is the start of the run that made it, in which the step's own retries need not wait.
	Run time.Time `json:"run,omitzero"`
}

func (s *backoff) retryAt() time.Time {
	return s.At.Add(min(firstWait<<min(max(s.Tries-1, 0), 10), maxWait))
}

// isDue reports whether to try again: the wait is over, the clock was set back, or the timeout has
// been raised.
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
	policy, _ := j.node.firewall.Policy(j.host) // the attempt itself reports this error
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

// backoffError returns an error while a replacement that failed is not to be tried again.
func (j *job) backoffError(ctx context.Context) error {
	last := j.currentBackoff(ctx)
	byHand := j.host.Retry || j.node.WorkDir != ""
	if last == nil || byHand || last.Run.Equal(j.host.Started) || last.isDue(time.Now(), j.timeout) {
		return nil
	}
	return fmt.Errorf(`the old node stays, since its replacement failed: %s; that is tried again after %s, when the declaration changes, or with "run --once --retry"`,
		last.Reason, last.retryAt().Format(time.RFC3339))
}

// currentBackoff returns the recorded backoff if it is for the current declaration, or else nil.
func (j *job) currentBackoff(ctx context.Context) *backoff {
	if last := j.record.Backoff; last != nil && last.Digest == j.digest(ctx) {
		return last
	}
	return nil
}

// nextBackoff returns the backoff to record if the attempt that starts now fails.
func (j *job) nextBackoff(ctx context.Context) *backoff {
	return &backoff{Digest: j.digest(ctx), Tries: valueOf(j.currentBackoff(ctx)).Tries + 1, Timeout: j.timeout, Run: j.host.Started}
}
