package pkg

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	dpkgStatus = "/var/lib/dpkg/status"
	// dpkgUpdates is dpkg's journal: numbered entries that are newer than status.
	dpkgUpdates   = "/var/lib/dpkg/updates"
	maxStatusSize = 256 << 20
)

// inventory reads dpkg's files itself, since a process would cost more than a
// whole run.
func (a apt) inventory(context.Context) (*inventory, error) {
	// The journal comes first: dpkg empties it only after it has written status.
	journal, err := a.dpkgJournal()
	if err != nil {
		return nil, err
	}
	status, err := a.host.FS.ReadFile(dpkgStatus, maxStatusSize)
	if err != nil {
		return nil, err
	}
	texts := append([]string{string(status)}, journal...)
	all := parseStatus(texts)
	all.interrupted = all.interrupted || len(journal) > 0
	all.digest = func() string { return a.host.Key.Digest(texts...) }
	return all, nil
}

func (a apt) dpkgJournal() ([]string, error) {
	names, err := a.host.FS.ReadDir(dpkgUpdates)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var texts []string
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !only(name, "0123456789") }) {
		text, err := a.host.FS.ReadFile(path.Join(dpkgUpdates, name), maxStatusSize)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil // dpkg has just merged it
		} else if err != nil {
			return nil, err
		}
		texts = append(texts, string(text))
	}
	return texts, nil
}

// A stanza is what matters of one package in dpkg's database.
type stanza struct{ name, arch, status, version, provides string }

// parseStatus lets a later stanza replace an earlier one.
func parseStatus(texts []string) *inventory {
	stanzas := map[string]stanza{}
	for _, text := range texts {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			if s := parseStanza(paragraph); s.name != "" {
				stanzas[qualify(s.name, s.arch)] = s
			}
		}
	}
	all := newInventory()
	for name, s := range stanzas {
		e := s.entry()
		all.entries[name] = []entry{e}
		all.interrupted = all.interrupted || e.unfinished != "" || strings.HasSuffix(s.status, " triggers-pending")
		if !e.present() || e.unfinished != "" {
			continue
		}
		for provided := range strings.SplitSeq(s.provides, ",") {
			virtual, _, _ := strings.Cut(provided, "(")
			all.provide(qualify(strings.TrimSpace(virtual), s.arch), name)
		}
	}
	return all
}

func parseStanza(paragraph string) (s stanza) {
	for line := range strings.SplitSeq(paragraph, "\n") {
		if line == "" || line[0] == ' ' {
			continue
		}
		switch field, value, _ := strings.Cut(line, ": "); field {
		case "Package":
			s.name = value
		case "Architecture":
			s.arch = value
		case "Status":
			s.status = value
		case "Version":
			s.version = value
		case "Provides":
			s.provides = value
		}
	}
	return s
}

func (s stanza) entry() entry {
	selection, rest, _ := strings.Cut(s.status, " ")
	flag, state, _ := strings.Cut(rest, " ")
	e := entry{version: s.version, held: selection == "hold"}
	switch {
	case state == "not-installed", state == "config-files":
		e.version = ""
	case flag != "ok", state != "installed" && state != "triggers-pending":
		e.unfinished = state
		if e.version == "" {
			e.version = "unknown" // a first install was cut short
		}
	}
	return e
}
