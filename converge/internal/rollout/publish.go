package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// marksPerRun bounds how much of a backlog one run makes up.
const marksPerRun = 4

// Publish takes a run into account, and writes the marks that the host owes and
// its report, if that is due. What fails stays due. facts is called only for a
// report that is written.
func (h *Host) Publish(ctx context.Context, run Run, report Report, facts func() json.RawMessage) error {
	m := h.Memory
	if m.Destination != h.Destination {
		// Another bucket knows nothing of what the last one was told.
		m.Destination, m.Soak.Passed, m.Failed, m.Unhealthy, m.Reported = h.Destination, nil, "", nil, 0
	}
	m.observe(run)
	if h.Bucket == nil {
		return nil
	}
	// A key that may write reports but not marks must not make the host look silent.
	markErr := h.payMarks(ctx, run.At)
	m.Name, report.Host = h.Name, h.Name
	m.describe(&report)
	digest := report.digest()
	if digest == m.Reported && run.At.within(heartbeat, m.ReportedAt) {
		return markErr
	}
	report.Facts = facts()
	data, err := json.Marshal(report)
	if err == nil {
		err = h.Bucket.Put(ctx, ReportKey(h.Name), data)
	}
	if err != nil {
		m.Reported = 0 // it may have arrived all the same
		return fmt.Errorf("cannot write the report: %w", err)
	}
	m.Reported, m.ReportedAt = digest, run.At
	return markErr
}

// describe adds what the host remembers to its report.
func (m *Memory) describe(r *Report) {
	r.Format, r.Ring, r.After, r.MinHosts = reportFormat, m.Policy.Ring, m.Policy.After, m.Policy.MinHosts
	if r.Revision == "" || r.Revision == m.Runs.Revision {
		r.Revision, r.Ancestors, r.Reverts = m.Runs.Revision, m.Runs.Ancestors, m.Runs.Reverts
	}
	if r.Rejected != nil && r.Rejected.Revision == m.Taken.Revision {
		r.Rejected.Ancestors = m.Taken.Ancestors
	}
}

// payMarks writes failures first, since they protect the other rings, and the
// newest first, since those are what a gate would take.
func (h *Host) payMarks(ctx context.Context, now Instant) error {
	m := h.Memory
	for range min(len(m.Owed), marksPerRun) {
		next := max(slices.IndexFunc(m.Owed, func(o Mark) bool { return o.Verdict == VerdictFailed }), 0)
		mark := m.Owed[next]
		if err := h.mark(ctx, mark, now); err != nil {
			return fmt.Errorf("cannot mark revision %.12s %s in ring %s: %w", mark.Revision, mark.Verdict, mark.Ring, err)
		}
		m.Owed = slices.Delete(slices.Clone(m.Owed), next, next+1)
	}
	return nil
}

func (h *Host) mark(ctx context.Context, mark Mark, now Instant) error {
	marks, err := h.Bucket.Marks(ctx, mark.Ring)
	if err != nil {
		return err
	}
	write, withdraw := marks.edits(mark, h.Name)
	if write != "" {
		err = h.Bucket.Put(ctx, write, nil)
	}
	if withdraw != "" && err == nil {
		err = h.Bucket.Delete(ctx, withdraw)
	}
	// The host's mark may be there from a try that got no further.
	tally := marks[mark.Revision]
	if err != nil || write+withdraw == "" && !slices.Contains(tally.Passed, h.Name) && !slices.Contains(tally.Failed, h.Name) {
		return err
	}
	if err := h.Bucket.Put(ctx, stampKey(mark.Ring), fmt.Appendf(nil, "%s %d\n", mark.key(h.Name), now.Uptime)); err != nil {
		return err
	}
	for _, key := range marks.stale(mark.Ring) {
		if err := h.Bucket.Delete(ctx, key); err != nil {
			return fmt.Errorf("cannot delete old marks: %w", err)
		}
	}
	return nil
}
