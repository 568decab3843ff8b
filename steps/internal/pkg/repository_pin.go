package pkg

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An aptEntry is one suite of one server, which is all that a pin can go by before the
// repository has described itself.
type aptEntry struct{ file, server, suite string }

// pinText selects the repository by its server. Where that would reach another too, as it
// would Debian itself for its backports, it goes by the suites.
func (r *Repository) pinText(host *step.Host, codename string) ([]byte, error) {
	if r.Priority == nil {
		return nil, nil
	}
	server, others := serverOf(r.URL.Value), r.otherEntries(host, codename)
	pins := []string{fmt.Sprintf("origin %q", server)}
	if i := slices.IndexFunc(others, func(e aptEntry) bool { return e.server == server }); i >= 0 {
		pins = nil
		for _, own := range r.entries(codename) {
			// apt reads a digit as the start of a version, and a folder is not a release's name.
			isName := unicode.IsLetter(rune(own.suite[0])) && spec(own.suite, "._-")
			if !isName || own.suite == codename || slices.ContainsFunc(others, func(e aptEntry) bool { return e.suite == own.suite }) {
				return nil, fmt.Errorf("cannot give this repository alone a priority: %s has another on the same server, and the suite %s does not tell it from all others; "+
					`if that is the same repository, remove it in an earlier step, and otherwise remove priority and write a file in /etc/apt/preferences.d that pins by what "apt-cache policy" shows for it`, others[i].file, own.suite)
			}
			pins = append(pins, "release "+own.suite)
		}
	}
	for i, pin := range pins {
		pins[i] = fmt.Sprintf("Package: *\nPin: %s\nPin-Priority: %d\n", pin, *r.Priority)
	}
	return []byte(managedHeader + strings.Join(pins, "\n")), nil
}

func (r *Repository) entries(codename string) []aptEntry {
	suites := r.Suites
	if len(suites) == 0 {
		suites = []string{codename}
	}
	return entriesOf(r.aptSource(), []string{r.URL.Value}, suites)
}

// otherEntries returns those that must not get r's priority. A step counts in place of its
// file, which it may not have written yet.
func (r *Repository) otherEntries(host *step.Host, codename string) (others []aptEntry) {
	declared := []string{r.aptSource()}
	for _, s := range host.Steps() {
		if other, ok := s.(*Repository); ok && other.Name != r.Name {
			declared = append(declared, other.aptSource())
			if !other.Absent && (other.Priority == nil || *other.Priority != *r.Priority) {
				others = append(others, other.entries(codename)...)
			}
		}
	}
	for _, file := range glob("/etc/apt/sources.list", aptSourceParts+"/*.list", aptSourceParts+"/*.sources") {
		if !slices.Contains(declared, file) {
			text, _ := host.FS.ReadFile(file, maxConfigSize) // apt could not read it either
			others = append(others, parseSources(file, string(text))...)
		}
	}
	return others
}

// parseSources reads the entries for binary packages, in either format of sources.list(5).
func parseSources(file, text string) (entries []aptEntry) {
	fields, field := map[string][]string{}, ""
	for line := range strings.Lines(text + "\n\n") {
		switch words := strings.Fields(line); {
		case path.Ext(file) == ".list":
			if len(words) > 1 && strings.HasPrefix(words[1], "[") {
				_, rest, _ := strings.Cut(line, "]")
				words = append(words[:1], strings.Fields(rest)...)
			}
			if len(words) > 2 && words[0] == "deb" {
				entries = append(entries, entriesOf(file, words[1:2], words[2:3])...)
			}
		case len(words) == 0:
			if slices.Contains(fields["types"], "deb") && !slices.Contains(fields["enabled"], "no") {
				entries = append(entries, entriesOf(file, fields["uris"], fields["suites"])...)
			}
			clear(fields)
		case line[0] == '#':
		case line[0] == ' ' || line[0] == '\t':
			fields[field] = append(fields[field], words...)
		default:
			name, value, _ := strings.Cut(line, ":")
			field = strings.ToLower(name)
			fields[field] = strings.Fields(value)
		}
	}
	return entries
}

func entriesOf(file string, addresses, suites []string) (entries []aptEntry) {
	for _, address := range addresses {
		for _, suite := range suites {
			entries = append(entries, aptEntry{file, serverOf(address), suite})
		}
	}
	return entries
}

func serverOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}
