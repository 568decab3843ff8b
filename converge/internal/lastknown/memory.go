// Package lastknown decides which facts and scope values keep their last value: those
// that the config reads, and that have vanished without a commit. It is pure, and reads
// no clock.
//
// One run is Memory.Recall for the files of the facts folder, Memory.StandIn for the
// scope that they give, and Memory.After for each revision that it enforces.
package lastknown

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

const (
	// unreadLife is how long a value is kept for a rollback, once the config has stopped reading it.
	unreadLife = 7 * 24 * time.Hour
	// refreshInterval spaces the writes for what no config reads, and may differ in every run.
	refreshInterval = time.Hour
)

// Memory is what a host remembers of its facts and scope. The zero value knows nothing.
type Memory struct {
	// Values are sorted, so that a hash comes before its members.
	Values []Value `json:"values,omitempty"`
	// Files has what each file of the facts folder gave when it last worked, by path.
	Files map[string]Output `json:"files,omitempty"`
	// Refreshed is when the memory last changed in nothing that a config had read.
	Refreshed time.Time `json:"refreshed,omitzero"`
}

// An Output is the content of a file of facts, or what a program printed.
type Output struct {
	Program bool   `json:"program,omitempty"`
	Text    []byte `json:"text,omitempty"`
}

// A Value is a fact or a scope value that a compile has read.
type Value struct {
	Name
	// JSON is empty if the value was missing or empty.
	JSON string `json:"json,omitempty"`
	// File is where it came from, and is empty for a built-in fact.
	File string `json:"file,omitempty"`
	// Since is the revision that was enforced when the value was first seen. Only its
	// rollback can take the value away on purpose.
	Since string `json:"since,omitempty"`
	// Unread is when the config stopped reading it. From then on it only serves a rollback.
	Unread time.Time `json:"unread,omitzero"`
}

// Encode returns the memory as it is stored, which is "" if nothing is remembered.
func (m Memory) Encode() string {
	if len(m.Values)+len(m.Files) == 0 {
		return ""
	}
	text, _ := json.Marshal(m) // it has no value that JSON cannot hold
	return string(text)
}

// Decode undoes Encode. Of any other text, nothing is remembered.
func Decode(text string) (m Memory) {
	if json.Unmarshal([]byte(text), &m) != nil {
		return Memory{}
	}
	return m
}

// Recall gives each file that has failed the facts that it gave last. It keeps its error.
func (m Memory) Recall(files []hieradata.FactsFile) []hieradata.FactsFile {
	files = slices.Clone(files)
	for i, file := range files {
		if last, known := m.Files[file.Path]; known && file.Err != nil {
			files[i] = hieradata.FactsFile{Path: file.Path, Program: last.Program, Text: last.Text}.Parsed()
			files[i].Err = file.Err
		}
	}
	return files
}

// StandIn puts its last value in the place of each that is lost. rollingBack includes
// those that only an earlier revision reads.
func (m Memory) StandIn(gathered Gathered, rollingBack bool) Reading {
	reading := Reading{Gathered: gathered}
	for _, value := range m.Values {
		if (value.Unread.IsZero() || rollingBack) && value.isLostIn(reading.Scope) {
			reading.Scope = value.putIn(reading.Scope)
			reading.Lost = append(reading.Lost, value)
		}
	}
	for _, file := range gathered.Files {
		if _, known := m.Files[file.Path]; file.Err != nil && !known {
			reading.Unknown = append(reading.Unknown, file.Path)
		}
	}
	return reading
}

// Confirmed returns the memory once someone has accepted the facts as they now are.
func Confirmed(files []hieradata.FactsFile) Memory {
	confirmed := Memory{Files: map[string]Output{}}
	for _, file := range files {
		confirmed.Files[file.Path] = Output{}
	}
	return confirmed
}

// Forget accepts the loss of each value that now lacks, if meant says that a commit caused it.
func (m Memory) Forget(now hieradata.Scope, meant func(Value) bool) Memory {
	m.Values = slices.Clone(m.Values)
	for i, value := range m.Values {
		if value.isLostIn(now) && meant(value) {
			m.Values[i].JSON, m.Values[i].File = "", ""
		}
	}
	return m
}

// CannotTell reports whether a compile has missed a fact that may be one of a file
// which fails, and whose facts were never seen.
func (m Memory) CannotTell(reading Reading, inputs *desired.Inputs) bool {
	return len(reading.Unknown) > 0 && slices.ContainsFunc(reading.names(inputs), func(name Name) bool {
		missedBefore := slices.ContainsFunc(m.Values, func(v Value) bool { return v.compare(name) == 0 && v.JSON == "" })
		return !name.InScope && isEmpty(name.in(reading.Scope)) && !missedBefore
	})
}

// After returns the memory once the host enforces a revision, whose compile had inputs.
func (m Memory) After(reading Reading, revision string, inputs *desired.Inputs, now time.Time) Memory {
	next := Memory{Values: reading.Missed(inputs), Refreshed: m.Refreshed}
	for i := range next.Values {
		next.Values[i].Unread = time.Time{}
	}
	for _, name := range reading.names(inputs) {
		value := reading.value(name)
		if i, known := slices.BinarySearchFunc(m.Values, name, func(v Value, name Name) int { return v.compare(name) }); known && m.Values[i].JSON != "" {
			value.Since = m.Values[i].Since
		} else if value.JSON != "" {
			value.Since = revision
		}
		next.Values = append(next.Values, value)
	}
	for _, value := range m.Values {
		if value.Unread.IsZero() {
			value.Unread = now
		}
		if now.Sub(value.Unread) < unreadLife {
			next.Values = append(next.Values, value)
		}
	}
	// Of those with one name, the first that was added counts.
	slices.SortStableFunc(next.Values, func(a, b Value) int { return a.compare(b.Name) })
	next.Values = slices.CompactFunc(next.Values, func(a, b Value) bool { return a.compare(b.Name) == 0 })

	for _, file := range reading.Files {
		if next.Files == nil {
			next.Files = map[string]Output{}
		}
		if !slices.Contains(reading.Unknown, file.Path) {
			next.Files[file.Path] = Output{Program: file.Program, Text: append([]byte(nil), file.Text...)}
		}
	}
	return m.unlessRestless(next, now)
}

// unlessRestless returns next, unless that differs only in measurements and m has just
// been refreshed for such. A program that prints the uptime must not cost every run a write.
func (m Memory) unlessRestless(next Memory, now time.Time) Memory {
	sameOutput := func(a, b Output) bool { return a.Program == b.Program && slices.Equal(a.Text, b.Text) }
	sameValue := func(a, b Value) bool { return reflect.DeepEqual(a, b) }
	if slices.EqualFunc(m.Values, next.Values, sameValue) && maps.EqualFunc(m.Files, next.Files, sameOutput) {
		return m
	}
	alike := maps.EqualFunc(m.Files, next.Files, func(a, b Output) bool {
		return sameOutput(a, b) || a.Program && b.Program && len(a.Text) > 0 && len(b.Text) > 0
	}) && slices.EqualFunc(m.Values, next.Values, func(a, b Value) bool {
		if a.hasMembers() && a.JSON != "" && b.JSON != "" {
			a.JSON = b.JSON
		}
		return sameValue(a, b)
	})
	if !alike {
		return next
	}
	if now.Sub(m.Refreshed).Abs() < refreshInterval {
		return m
	}
	next.Refreshed = now
	return next
}
