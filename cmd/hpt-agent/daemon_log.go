package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/hpt-agent/hpt-agent/converge"
)

// A daemonLog writes to the journal, with fields, or else to standard error. It
// tells every change, but a problem only when it begins, so a host on which
// nothing new happens is silent.
type daemonLog struct {
	toJournal, asJSON, verbose bool
	// standing holds the entries of the last run that are not told again.
	standing map[logEntry]bool
	// failing holds the revision and address of each step that failed in the last run. Its output
	// has been told whole, so from now on the end of it will do.
	failing map[string]bool
}

type logEntry struct {
	Priority journal.Priority `json:"priority"`
	Message  string           `json:"message"`
	Revision string           `json:"revision,omitempty"`
	Status   string           `json:"status,omitempty"`
	Step     string           `json:"step,omitempty"`
	Result   string           `json:"result,omitempty"`
	Origin   string           `json:"origin,omitempty"`
	// Commit is that of Revision, on a run's summary.
	Commit converge.Caption `json:"commit,omitzero"`
	// topic, if set, says what is new in place of a message that counts down.
	topic string
	// whole, if set, is the message with all of a failed step's output.
	whole string
}

func newDaemonLog(asJSON, verbose bool) *daemonLog {
	connected, _ := journal.StderrIsJournalStream()
	return &daemonLog{toJournal: connected && !asJSON, asJSON: asJSON, verbose: verbose}
}

// say may be called from any goroutine.
func (l *daemonLog) say(priority journal.Priority, message string) {
	l.write(logEntry{Priority: priority, Message: message})
}

func (l *daemonLog) ran(report *converge.Report, plan bool) {
	before, news := l.standing, l.verbose
	l.standing = map[logEntry]bool{}
	isNew := func(entry logEntry) bool {
		entry.Message, entry.whole = cmp.Or(entry.topic, entry.Message), ""
		l.standing[entry] = true
		return !before[entry]
	}
	failedBefore := l.failing
	l.failing = map[string]bool{}
	if back := report.Rollback; back != nil {
		l.tellRolledBack(back)
		news = news || len(back.Steps) > 0
	}
	for _, entry := range l.entries(report, plan) {
		entry.Revision = report.Revision
		if happened := !plan && (entry.Result == "changed" || entry.Result == "removed"); happened || isNew(entry) {
			if !failedBefore[entry.Revision+entry.Step] {
				entry.Message = cmp.Or(entry.whole, entry.Message)
			}
			l.write(entry)
			news = true
		}
		if entry.Result == "failed" {
			l.failing[entry.Revision+entry.Step] = true
		}
	}
	summary := logEntry{Priority: journal.PriInfo, Revision: report.Revision, Status: report.Status}
	if isFailure(report.Status) {
		summary.Priority = journal.PriErr
	}
	if isNew(summary) || news || len(before) != len(l.standing) {
		summary.Message = runVerdict(report, plan) + " in " + took(report.DurationMS) + "."
		if commit := describeCommit(report.Commits, report.Revision, time.Now()); commit != "" {
			summary.Message, summary.Commit = summary.Message+" Commit: "+commit, report.Commits[report.Revision]
		}
		l.write(summary)
	}
}

// tellRolledBack tells what the steps of a revision did before this run rolled it back.
func (l *daemonLog) tellRolledBack(back *converge.Rollback) {
	for _, s := range back.Steps {
		for _, entry := range l.stepEntries(s, false) {
			entry.Revision, entry.Message = back.Revision, fmt.Sprintf("Under %.12s: %s", back.Revision, cmp.Or(entry.whole, entry.Message))
			l.write(entry)
		}
	}
}

func (l *daemonLog) entries(report *converge.Report, plan bool) (entries []logEntry) {
	add := func(priority journal.Priority, messages ...string) {
		for _, message := range messages {
			if message != "" {
				entries = append(entries, logEntry{Priority: priority, Message: message})
			}
		}
	}
	add(journal.PriErr, report.SourceError, errorBesideRollback(report))
	add(journal.PriWarning, report.Warnings...)
	if back := report.Rollback; back != nil {
		entries = append(entries, logEntry{Priority: journal.PriErr, Message: describeRollback(back) + commitLine(report, back.Revision), topic: back.Revision + back.At.String()})
	}
	if held := report.Held; held != nil {
		entries = append(entries, logEntry{Priority: journal.PriNotice, Message: held.Reason + commitLine(report, held.Revision), topic: held.Revision + string(held.Kind)})
	}
	for _, d := range report.Diagnostics {
		priority, place := journal.PriWarning, ""
		if d.Severity == "error" {
			priority = journal.PriErr
		}
		if d.File != "" {
			place = strings.TrimSuffix(fmt.Sprintf("%s:%d", d.File, d.Line), ":0") + ": "
		}
		add(priority, strings.TrimSpace(place+d.Summary+"\n"+d.Detail))
	}
	for _, s := range report.Steps {
		entries = append(entries, l.stepEntries(s, plan)...)
	}
	return entries
}

func commitLine(report *converge.Report, revision string) string {
	if commit := describeCommit(report.Commits, revision, time.Now()); commit != "" {
		return "\nCommit: " + commit
	}
	return ""
}

func (l *daemonLog) stepEntries(s converge.StepReport, plan bool) (entries []logEntry) {
	for _, warning := range s.Warnings {
		entries = append(entries, logEntry{Priority: journal.PriWarning, Message: s.Address + ": " + warning, Step: s.Address, Origin: s.Origin})
	}
	if s.Result != "ok" && s.Result != "skipped" {
		entries = append(entries, l.stepEntry(s, plan))
	}
	return entries
}

func (l *daemonLog) stepEntry(s converge.StepReport, plan bool) logEntry {
	entry := logEntry{Priority: journal.PriInfo, Step: s.Address, Result: string(s.Result), Origin: s.Origin}
	entry.Message = strings.TrimSpace(fmt.Sprintf("%s %s  %s", resultWord(s, plan), s.Address, cmp.Or(s.Error, describeChanges(s))))
	if s.Result == "failed" {
		entry.Priority = journal.PriErr
		entry.Message, entry.whole = entry.Message+originAndOutput(s, l.verbose), entry.Message+originAndOutput(s, true)
	}
	return entry
}

func (l *daemonLog) write(entry logEntry) {
	if l.asJSON {
		_ = json.NewEncoder(stderr).Encode(struct {
			Time time.Time `json:"time"`
			logEntry
		}{time.Now().UTC(), entry})
		return
	}
	message := entry.Message
	if l.toJournal && journal.Send(escape(message), entry.Priority, entry.fields()) == nil {
		return
	}
	switch entry.Priority {
	case journal.PriErr:
		message = "Error: " + message
	case journal.PriWarning:
		message = "Warning: " + message
	default:
	}
	fmt.Fprintln(stderr, localTime(time.Now()), message)
}

func (e logEntry) fields() map[string]string {
	fields := map[string]string{
		"SYSLOG_IDENTIFIER": "hpt-agent", "HPT_REVISION": e.Revision, "HPT_STATUS": e.Status,
		"HPT_STEP": e.Step, "HPT_RESULT": e.Result, "HPT_ORIGIN": e.Origin,
	}
	for name, value := range fields {
		fields[name] = oneLine(value)
		if value == "" {
			delete(fields, name)
		}
	}
	return fields
}
