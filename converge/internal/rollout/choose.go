package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A HoldKind says what a host waits for.
type HoldKind string

// The kinds of Hold.
const (
	HoldSoak         HoldKind = "soak"
	HoldWaiting      HoldKind = "waiting"
	HoldFailed       HoldKind = "failed"
	HoldBucket       HoldKind = "bucket"
	HoldUnconfigured HoldKind = "unconfigured"
	HoldHalted       HoldKind = "halted"
	HoldPinned       HoldKind = "pinned"
)

// A Hold is why a host does not take the tip.
type Hold struct {
	Kind HoldKind `json:"kind"`
	// Revision is the tip. A pinned host does not ask for it.
	Revision string `json:"revision"`
	// Reason is a whole sentence, without its full stop.
	Reason string `json:"reason"`
	// FailedOn names the hosts whose marks are the cause of HoldFailed.
	FailedOn []string `json:"failed_on,omitempty"`
}

func hold(kind HoldKind, tip, format string, args ...any) *Hold {
	return &Hold{Kind: kind, Revision: tip, Reason: fmt.Sprintf("revision %.12s is held: ", tip) + fmt.Sprintf(format, args...)}
}

// admitted returns the candidates that a host may take, newest first, given the
// marks of the ring before it. None is older than one that skips every gate.
func admitted(pending []candidate, policy Policy, before Marks) []candidate {
	var open []candidate
	for _, c := range pending {
		if c.Now && !c.withdrawn {
			return append(open, c)
		}
		tally := before[c.Revision]
		if c.revertedBy == "" && (policy.After == "" || len(tally.Failed) == 0 && len(tally.Passed) >= policy.MinHosts) {
			open = append(open, c)
		}
	}
	return open
}

// gather picks one of the admitted revisions: the newest, unless the host's ring
// would then scatter. Hosts that each soak whatever is newest when they happen
// to look never pass the same revision while pushes keep coming, and min_hosts
// is never reached. So a host joins the newest revision that its ring is soaking.
// Where soaks are too short to overlap, it joins one that its ring has passed,
// once a peer has skipped the revision that it runs.
func gather(open []candidate, peers Marks, running string) candidate {
	for _, c := range open {
		tally := peers[c.Revision]
		switch {
		case len(tally.Failed) > 0:
			return open[0]
		case tally.Started && len(tally.Passed) == 0, skipped(peers[running], tally):
			return c
		case len(tally.Passed) > 0:
			return open[0]
		}
	}
	return open[0]
}

// skipped reports whether a host passed the newer revision but not the older.
func skipped(older, newer Tally) bool {
	return len(older.Passed) > 0 && len(older.Passed) < maxPasses &&
		slices.ContainsFunc(newer.Passed, func(host string) bool { return !slices.Contains(older.Passed, host) })
}

// explain says why chosen, which may be none, is not the tip.
func (s situation) explain(chosen candidate, soakLeft time.Duration) *Hold {
	switch {
	case chosen.Revision == s.Tip:
		return nil
	case s.soaking && chosen.Now:
		return hold(HoldSoak, s.Tip, "%.12s goes first, with Hpt-Rollout: now", chosen.Revision)
	case s.soaking:
		return hold(HoldSoak, s.Tip, "this host soaks %.12s for another %s", s.Running, (soakLeft + time.Second - 1).Truncate(time.Second))
	case errors.Is(s.trouble, ErrNoBucket):
		return hold(HoldUnconfigured, s.Tip, "%s", s.trouble)
	case s.trouble != nil:
		return hold(HoldBucket, s.Tip, "cannot read the marks of ring %s: %s", s.gate.After, s.trouble)
	case s.halt != nil:
		return hold(HoldHalted, s.Tip, "%s", s.halt)
	case len(admitted(s.pending[:1], s.gate, s.before)) > 0:
		return hold(HoldSoak, s.Tip, "this host first joins ring %s on %.12s", s.gate.Ring, chosen.Revision)
	}
	return whyClosed(s.Tip, s.gate, s.before)
}

// whyClosed explains why the ring before has not admitted the tip.
func whyClosed(tip string, policy Policy, before Marks) *Hold {
	tally := before[tip]
	if len(tally.Failed) > 0 {
		hosts := strings.Join(tally.Failed[:min(len(tally.Failed), 3)], ", ")
		if len(tally.Failed) > 3 {
			hosts += " and others"
		}
		remedy := "push a fix or a revert"
		if len(tally.Failed) < maxFailures {
			remedy += `, or mend the host and run "hpt-agent run --once --retry" on it`
		}
		why := hold(HoldFailed, tip, "it failed in ring %s, on %s; %s", policy.After, hosts, remedy)
		why.FailedOn = tally.Failed[:min(len(tally.Failed), maxFailures)]
		return why
	}
	if tally.stillBlocked() {
		return hold(HoldWaiting, tip, `it failed before it reached ring %s; "hpt-agent fleet" says where, and whether it is being tried again`, policy.After)
	}
	return hold(HoldWaiting, tip, "it needs a pass from %d of ring %s's hosts, and has %d", policy.MinHosts, policy.After, len(tally.Passed))
}
