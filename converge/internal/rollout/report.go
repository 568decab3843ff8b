package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	reportFormat = 1
	// HostsPrefix starts the key of every report.
	HostsPrefix = "hosts/"
	// heartbeat is how often a report is written although nothing has changed.
	heartbeat = time.Hour
)

// Paused is the one Result, of the statuses that a run can have, that matters here.
const Paused = "paused"

// A Report is what a host says of itself in the bucket. It holds no secret, no
// diff and no command output.
type Report struct {
	Format int    `json:"format"`
	Host   string `json:"host"`
	Result string `json:"result"`
	// Revision is the one enforced, and Ancestors are the nearest of its first
	// parents, abbreviated.
	Revision  string   `json:"revision"`
	Ancestors []string `json:"ancestors,omitempty"`
	// Reverts are those among Revision and Ancestors.
	Reverts []Revert `json:"reverts,omitempty"`
	// Commits describes the revisions that the report names.
	Commits Captions `json:"commits,omitempty"`
	// Working says that the run of Revision itself went well, whatever became of
	// the pull or of a newer revision.
	Working bool `json:"working"`
	// ReportOnly is mode = "report", in which Drift counts the steps that would change.
	ReportOnly bool `json:"report_only,omitempty"`
	Drift      int  `json:"drift,omitempty"`
	// DriftSteps are the first of those.
	DriftSteps []string `json:"drift_steps,omitempty"`
	Activity

	Ring     string `json:"ring,omitempty"`
	After    string `json:"after,omitempty"`
	MinHosts int    `json:"min_hosts,omitempty"`
	// Held says why the host does not take the tip.
	Held *Hold `json:"held,omitempty"`
	// Pin is set while an operator keeps the host on one revision.
	Pin *Pin `json:"pin,omitempty"`
	// Rejected is a newer revision that the host tried and gave up.
	Rejected *Rejection `json:"rejected,omitempty"`
	// Refused is the source's newest revision, if the host would not even pull it.
	Refused  *Rejection `json:"refused,omitempty"`
	Failures []Cause    `json:"failures,omitempty"`
	// Holds are the pauses, and the steps that are held for another reason.
	Holds []Cause `json:"holds,omitempty"`
	// StepsPaused says that some of Holds are pauses of single steps.
	StepsPaused bool `json:"steps_paused,omitempty"`

	// Waiting says that one of them is a disruptive change of Revision's own.
	Waiting bool `json:"waiting,omitempty"`

	// Time is by the host's clock, and only for showing.
	Time  time.Time       `json:"time"`
	Facts json.RawMessage `json:"facts,omitempty"`
	Scope json.RawMessage `json:"scope,omitempty"`
}

// A Rejection is a revision that was rolled back, or would not compile.
type Rejection struct {
	Revision  string   `json:"revision"`
	Ancestors []string `json:"ancestors,omitempty"`
	Cause     string   `json:"cause"`
	// WillRetry says that the host tries it again by itself.
	WillRetry bool `json:"will_retry,omitempty"`
}

// A Cause is one line about a step's address, or about SubjectSource,
// SubjectRun or SubjectHost.
type Cause struct {
	Subject string `json:"subject"`
	Message string `json:"message,omitempty"`
}

// The subjects that are no step.
const (
	SubjectSource = "source"
	SubjectRun    = "run"
	SubjectHost   = "host"
)

// ReportKey returns the key of a host's report.
func ReportKey(host string) string { return HostsPrefix + url.PathEscape(host) + ".json" }

// HostOf is the reverse of ReportKey.
func HostOf(key string) (host string, ok bool) {
	name, ok := strings.CutSuffix(strings.TrimPrefix(key, HostsPrefix), ".json")
	host, err := url.PathUnescape(name)
	return host, ok && err == nil && host != ""
}

// ParseReport reads what a host wrote.
func ParseReport(data []byte) (Report, error) {
	var r Report
	err := json.Unmarshal(data, &r)
	switch {
	case r.Format > reportFormat:
		return Report{}, fmt.Errorf("it has format %d, from a newer hpt-agent; upgrade this one", r.Format)
	case err != nil:
		return Report{}, fmt.Errorf("it is not a host's report: %w", err)
	case r.Format < 1 || r.Host == "" || r.Result == "":
		return Report{}, errors.New("it is not a host's report: format, host or result is missing")
	}
	return r, nil
}

// digest changes when the result does. It leaves out what may differ from one
// run to the next on a host where nothing happens: facts, and the wording of
// failures and of the gate, in which times, ports and counts appear. Of a repair it
// takes only the step, so a host that keeps drifting does not keep writing.
func (r *Report) digest() uint64 {
	parts := append(make([]string, 0, 32),
		r.Host, r.Result, r.Revision, strconv.FormatBool(r.Working), strconv.FormatBool(r.ReportOnly), strconv.Itoa(r.Drift),
		r.Ring, r.After, strconv.Itoa(r.MinHosts), strconv.Itoa(len(r.Ancestors)), string(r.Scope),
	)
	if r.Held != nil {
		parts = append(parts, "held", string(r.Held.Kind))
	}
	// Otherwise every push would have every waiting host write.
	if r.Held != nil && r.Held.Kind == HoldFailed {
		parts = append(parts, r.Held.Revision)
	}
	if r.Pin != nil {
		parts = append(parts, "pin", r.Pin.Revision, r.Pin.Reason, r.Pin.By, strconv.FormatInt(r.Pin.Until.Unix(), 10))
	}
	if r.Rejected != nil {
		parts = append(parts, "rejected", r.Rejected.Revision, strconv.FormatBool(r.Rejected.WillRetry))
	}
	if r.Refused != nil {
		parts = append(parts, "refused", r.Refused.Revision, strconv.FormatBool(r.Refused.WillRetry))
	}
	if r.Waiting {
		parts = append(parts, "waiting")
	}
	for _, failure := range r.Failures {
		parts = append(parts, "failure", failure.Subject)
	}
	for _, repair := range r.Repairs {
		parts = append(parts, "repair", repair.Step)
	}
	for _, hold := range r.Holds {
		parts = append(parts, "hold", hold.Subject, hold.Message)
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(strings.Join(parts, "\x00")))
	return sum.Sum64()
}
