// Package system is the system kind: it keeps the host's name, time zone and locales.
package system

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// Kind returns the system kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:        "system",
		Doc:         "Keeps the host's name, time zone and locales.",
		New:         func() step.Declared { return new(System) },
		Unnamed:     true,
		Indivisible: true,
		Prune:       func(orphan step.Orphan) step.Step { return orphanedSettings(strings.Fields(orphan.Note)) },
		Rollback:    step.Rollback{Policy: step.Reverts, Revert: revert},
	}
}

// System keeps the host's own settings.
type System struct {
	Hostname *string  `hpt:"hostname,public" doc:"The host's name, short or fully qualified."`
	Timezone *string  `hpt:"timezone,public" doc:"The time zone, such as Europe/Berlin or UTC."`
	Locale   *string  `hpt:"locale,public" doc:"The default locale, such as en_US.UTF-8, which is generated if need be."`
	Locales  []string `hpt:"locales,public" doc:"Further locales to generate; others stay."`
	Absent   bool     `hpt:"absent" doc:"Give the settings that are named their values from before the agent, and remove the locales."`
}

var (
	_ step.Validator = (*System)(nil)
	_ step.Noter     = (*System)(nil)
)

// A setting is one of the attributes that hold a single value.
type setting struct {
	name     string
	declared func(*System) *string
	validate func(value string) error
	// read returns the value in force, or "".
	read func(*step.Host) (string, error)
	// set adds the work that gives the host a value, or one that read returned.
	set func(c *check, value string) error
}

var settings = []setting{
	{"hostname", func(s *System) *string { return s.Hostname }, validateHostname, readHostname, (*check).setHostname},
	{"timezone", func(s *System) *string { return s.Timezone }, validateZone, readZone, (*check).setZone},
	{"locale", func(s *System) *string { return s.Locale }, validateLocale, readLocale, (*check).setLocale},
}

func thing(name string) step.Thing { return step.Thing{Type: "system", Name: name} }

// Validate refuses a step that sets nothing, and values that are no names.
func (s *System) Validate() error {
	var refuse step.Refusals
	for _, each := range settings {
		if value := each.declared(s); value != nil {
			refuse.Blame(each.name, each.validate(*value))
		}
	}
	for _, locale := range s.Locales {
		refuse.Blame("locales", validateLocale(locale))
	}
	refuse.If(s.names() == nil && s.Locales == nil, "hostname", "the step sets nothing; set hostname, timezone, locale or locales")
	return refuse.Err()
}

func (s *System) names() (names []string) {
	for _, each := range settings {
		if each.declared(s) != nil {
			names = append(names, each.name)
		}
	}
	return names
}

// Footprint claims each setting. Any number of steps may add locales.
func (s *System) Footprint() step.Footprint {
	var footprint step.Footprint
	for _, name := range s.names() {
		footprint.Claims = append(footprint.Claims, thing(name))
	}
	if footprint.Claims == nil {
		footprint.Claims = append(footprint.Claims, thing("locales "+strings.Join(s.Locales, " ")))
	}
	if s.Hostname != nil {
		footprint.Edits = step.Paths(hostnameFile)
	}
	if s.Timezone != nil {
		footprint.Claims = append(footprint.Claims, step.Paths(localtime)...)
		footprint.Needs = append(footprint.Needs, step.Thing{Type: step.PackageThing, Name: "tzdata"})
	}
	if s.Locale != nil {
		footprint.Edits = append(footprint.Edits, step.Paths(debianLocaleFile, systemdLocaleFile)...)
	}
	if s.Locale != nil || s.Locales != nil {
		footprint.Needs = append(footprint.Needs, step.Thing{Type: step.PackageThing, Name: "locales"})
	}
	return footprint
}

// Note names the settings, all of which pruning gives back.
func (s *System) Note(*step.Host) string { return strings.Join(s.names(), " ") }

// A check gathers the work of one step. The memo holds each setting's value from before
// the agent first changed it, after an equals sign.
type check struct {
	worklist.List
	memo step.Memo
	undo undoRecord
}

func newCheck(host *step.Host, turn step.Turn) *check {
	return &check{List: worklist.List{Host: host}, memo: turn.Memo, undo: undoRecord{Memo: map[string]string{}}}
}

// Check compares each setting that the step has.
func (s *System) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	c := newCheck(host, turn)
	if s.Absent {
		err := errors.Join(c.release(s.names()), c.removeLocales(s.Locales))
		return c.Change(step.Remove, worklist.Encode(c.undo)), err
	}
	locales := s.Locales
	if s.Locale != nil {
		locales = append([]string{*s.Locale}, locales...)
	}
	err := c.addLocales(locales)
	for _, each := range settings {
		if value := each.declared(s); value != nil && err == nil {
			err = c.keep(each, *value)
		}
	}
	return c.Change(step.Update, worklist.Encode(c.undo)), err
}

func (c *check) keep(each setting, value string) error {
	before := len(c.Diffs)
	if err := each.set(c, value); err != nil || len(c.Diffs) == before || c.memo.Get(each.name) != "" {
		return err
	}
	earlier, err := each.read(c.Host)
	c.undo.Memo[each.name] = ""
	c.First(func(context.Context) error { return c.memo.Set(each.name, "="+earlier) })
	return err
}

// release gives settings their earlier values.
func (c *check) release(names []string) error {
	for _, each := range settings {
		earlier, isKnown := strings.CutPrefix(c.memo.Get(each.name), "=")
		if !isKnown || !slices.Contains(names, each.name) {
			continue
		}
		if err := each.set(c, earlier); err != nil {
			return err
		}
		c.undo.Memo[each.name] = c.memo.Get(each.name)
		c.Then(func(context.Context) error { return c.memo.Set(each.name, "") })
	}
	return nil
}

// orphanedSettings names those of a step that has left the config. Its locales stay, since
// a database may have been made with one.
type orphanedSettings []string

func (names orphanedSettings) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	c := newCheck(host, turn)
	err := c.release(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return host.ClaimedBy(thing(name)) != nil }))
	return c.Change(step.Remove, worklist.Encode(c.undo)), err
}

// An undoRecord holds what a change took away that was not in files.
type undoRecord struct {
	Hostname string            `json:"hostname,omitempty"`
	Locales  []string          `json:"locales,omitempty"`
	Memo     map[string]string `json:"memo,omitempty"`
}

func revert(_ step.Thing, records []string) step.Reversal {
	was := undoRecord{Memo: map[string]string{}}
	for _, text := range slices.Backward(records) {
		record := worklist.Decode[undoRecord](text)
		maps.Copy(was.Memo, record.Memo)
		was.Locales = append(was.Locales, record.Locales...)
		if record.Hostname != "" {
			was.Hostname = record.Hostname
		}
	}
	return step.Reversal{After: was}
}

// Check puts back what the record holds.
func (was undoRecord) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	c := newCheck(host, turn)
	for name, earlier := range was.Memo {
		if c.memo.Get(name) != earlier {
			c.Add(step.Diff{Field: "earlier " + name}, func(context.Context) error { return c.memo.Set(name, earlier) })
		}
	}
	var err error
	if was.Hostname != "" {
		err = c.setLiveHostname(was.Hostname)
	}
	err = errors.Join(err, c.addLocales(was.Locales))
	return c.Change(step.Update, ""), err
}
