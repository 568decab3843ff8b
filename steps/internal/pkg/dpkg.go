package pkg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	dpkgStatus = "/var/lib/dpkg/status"
	// dpkgUpdates is dpkg's journal: numbered entries that are newer than status.
	dpkgUpdates   = "/var/lib/dpkg/updates"
	maxStatusSize = 256 << 20

	// halfInstalled is the state of a package that has only some of its files.
	halfInstalled = "half-installed"
)

// inventory reads dpkg's files itself, since a process would cost more than a
// whole run.
func (a apt) inventory(context.Context) (*inventory, error) {
	// The journal comes first: dpkg empties it only after it has written status.
	journal, err := a.dpkgJournal()
	if err != nil {
		return nil, err
	}
	status, err := a.readStatus()
	if err != nil {
		return nil, err
	}
	texts := append([]string{status}, journal...)
	all := parseStatus(texts)
	all.interrupted = all.interrupted || len(journal) > 0
	all.digest = func() string { return a.host.Key.Digest(texts...) }
	return all, nil
}

// readStatus leaves out the fields that a stanza does not have, which are most of the file.
func (a apt) readStatus() (string, error) {
	return a.host.FS.Derive("dpkg", dpkgStatus, func(file *os.File) (string, error) {
		info, err := file.Stat()
		if err != nil {
			return "", err
		}
		if info.Size() > maxStatusSize {
			return "", fmt.Errorf("%s is larger than %d bytes", dpkgStatus, maxStatusSize)
		}
		var text, abridged strings.Builder
		text.Grow(int(info.Size()))
		_, err = io.CopyN(&text, file, info.Size()) // dpkg replaces the file, and never writes to it
		for line := range strings.Lines(text.String()) {
			var s stanza
			if s.take(line); line == "\n" || s != (stanza{}) {
				abridged.WriteString(line)
			}
		}
		return abridged.String(), err
	})
}

func (a apt) dpkgJournal() ([]string, error) {
	names, err := a.host.FS.ReadDir(dpkgUpdates)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var texts []string
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !only(name, numerals) }) {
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
type stanza struct{ name, arch, status, version, provides, multiArch string }

// parseStatus takes dpkg's status, and then the entries of its journal.
func parseStatus(texts []string) *inventory {
	latest := map[string]stanza{}
	for i, text := range texts {
		for s := range stanzas(text) {
			name := qualify(s.name, s.arch)
			// Status has a stanza for "all" and one for the native architecture
			// if one of them is a mere selection.
			if twin, seen := latest[name]; i > 0 || !seen || !twin.entry().present() {
				latest[name] = s
			}
		}
	}
	all := newInventory(len(latest))
	for name, s := range latest {
		e := s.entry()
		all.entries[name] = []entry{e}
		all.interrupted = all.interrupted || e.unfinished != "" || strings.HasSuffix(s.status, " triggers-pending")
		if !e.present() || e.unfinished != "" || s.provides == "" {
			continue
		}
		for provided := range strings.SplitSeq(s.provides, ",") {
			virtual, _, _ := strings.Cut(provided, "(")
			virtual = strings.TrimSpace(virtual)
			all.provide(qualify(virtual, s.arch), name)
			if s.multiArch == "foreign" && !isNative(s.arch) {
				all.provide(virtual, name)
			}
		}
	}
	return all
}

func stanzas(text string) iter.Seq[stanza] {
	return func(yield func(stanza) bool) {
		var s stanza
		for line := range strings.Lines(text) {
			if line != "\n" {
				s.take(line)
				continue
			}
			if s.name != "" && !yield(s) {
				return
			}
			s = stanza{}
		}
		if s.name != "" {
			yield(s)
		}
	}
}

// take looks at the first letter first, which rules out most lines.
func (s *stanza) take(line string) {
	set := func(value *string, field string) {
		if rest, found := strings.CutPrefix(line, field); found {
			*value = strings.TrimSpace(rest)
		}
	}
	switch line[0] {
	case 'P':
		set(&s.name, "Package:")
		set(&s.provides, "Provides:")
	case 'A':
		set(&s.arch, "Architecture:")
	case 'M':
		set(&s.multiArch, "Multi-Arch:")
	case 'S':
		set(&s.status, "Status:")
	case 'V':
		set(&s.version, "Version:")
	}
}

func (s stanza) entry() entry {
	selection, rest, _ := strings.Cut(s.status, " ")
	flag, state, _ := strings.Cut(rest, " ")
	e := entry{version: s.version, held: selection == "hold", outgoing: selection == "deinstall" || selection == "purge"}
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
