package rollout

import (
	"fmt"
	"maps"
	"slices"
)

// A retrial tells whether a failure that closes a gate is being made up for. It holds the
// hosts that run well again, with their revision.
type retrial map[string]string

func retrialOf(members []Member) retrial {
	soaking := retrial{}
	for _, m := range members {
		if m.isAble() {
			soaking[m.Host] = m.Revision
		}
	}
	return soaking
}

// isAble reports whether the host can pass the revision that it runs.
func (m Member) isAble() bool {
	return m.Working && !m.Silent && !m.ReportOnly && !m.StepsPaused && m.Pin == nil
}

// mends reports whether every host that failed a revision runs it well now. Their passes
// will then replace their failures.
func (r retrial) mends(held *Hold) bool {
	return len(held.FailedOn) > 0 && len(held.FailedOn) < maxFailures &&
		!slices.ContainsFunc(held.FailedOn, func(host string) bool { return r[host] != held.Revision })
}

// failedRings says, for each ring that lets its newest revision go no further, which that is.
// A host can read only the marks of the ring just before its own, so those further on
// know only that they wait.
func failedRings(members []Member, retried retrial) map[string]string {
	failed := map[string]string{}
	passedOver := map[[2]string]bool{}
	for _, m := range members {
		if m.Silent || m.ReportOnly {
			continue
		}
		if m.Rejected != nil && m.Ring != "" && m.isAble() {
			key := [2]string{m.Ring, m.Rejected.Revision}
			if _, asked := passedOver[key]; !asked {
				passedOver[key] = isPassedOver(members, m.Ring, m.Rejected.Revision)
			}
			if !passedOver[key] {
				failed[m.Ring] = m.Rejected.Revision
			}
		}
		if m.Held != nil && m.Held.Kind == HoldFailed && !retried.mends(m.Held) {
			failed[m.After] = m.Held.Revision
		}
	}
	return failed
}

// isPassedOver reports whether a host of ring has gone on to a descendant of revision.
func isPassedOver(members []Member, ring, revision string) bool {
	return slices.ContainsFunc(members, func(m Member) bool {
		return m.Ring == ring && !m.Silent && slices.Contains(m.Ancestors, short(revision))
	})
}

// whyBlocked says which failure keeps the hosts that wait for a ring waiting, or returns "".
func whyBlocked(after string, waits map[string][]string, failed map[string]string) string {
	for _, ring := range append([]string{after}, slices.Sorted(maps.Keys(upstream(waits, after)))...) {
		if revision := failed[ring]; revision != "" {
			return fmt.Sprintf("revision %.12s failed in ring %s", revision, ring)
		}
	}
	return ""
}
