package passwd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// sources holds where the C library looks besides the files, by database.
type sources map[string][]string

// parseSources reads nsswitch.conf(5).
func parseSources(text string) sources {
	all := sources{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		// The colon after the database is optional, and an action needs no space before it.
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(": \t\n[]", r) })
		for _, word := range words[min(1, len(words)):] {
			if word != "files" && !strings.Contains(word, "=") {
				all[words[0]] = append(all[words[0]], word)
			}
		}
	}
	return all
}

func (t *Table) otherSources(database string) []string {
	if t.sources == nil {
		text, _ := os.ReadFile("/etc/nsswitch.conf") // without it, the C library reads only the files
		t.sources = parseSources(string(text))
	}
	if database == "initgroups" && t.sources[database] == nil {
		return t.sources["group"]
	}
	return t.sources[database]
}

// HasDirectory reports whether a database has a source beyond this host.
func (t *Table) HasDirectory(database string) bool {
	return slices.ContainsFunc(t.otherSources(database), func(source string) bool { return source != "systemd" })
}

// getent asks the C library, which a static binary cannot do itself, about
// what is not in the files: LDAP, SSSD or systemd may know it.
func (t *Table) getent(ctx context.Context, database, key string) (string, error) {
	const notFound = 2
	if len(t.otherSources(database)) == 0 {
		return "", nil
	}
	var line strings.Builder
	_, err := t.host.Proc.Run(ctx, proc.Command{Argv: []string{"getent", "--", database, key}, Stdout: &line})
	var exit *proc.ExitError
	if errors.Is(err, exec.ErrNotFound) || errors.As(err, &exit) && exit.Code == notFound {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot look up %q with getent %s: %w", key, database, err)
	}
	return line.String(), nil
}
