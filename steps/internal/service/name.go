package service

import (
	"fmt"
	"path"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const maxNameLength = 255

func (s *Service) unitName() string { return withSuffix(s.Name) }

func withSuffix(name string) string {
	switch path.Ext(name) {
	case ".service", ".socket", ".timer", ".path", ".target", ".mount", ".automount", ".swap", ".slice", ".scope", ".device":
		return name
	}
	return name + ".service"
}

// nameProblem says why name cannot name a unit, or returns "".
func nameProblem(name string) string {
	for _, c := range name {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune(`:-_.\@`, c) {
			return fmt.Sprintf("a unit's name cannot hold %q; systemd-escape shows how to spell it", c)
		}
	}
	unit := withSuffix(name)
	prefix, instance, templated := strings.Cut(strings.TrimSuffix(unit, path.Ext(unit)), "@")
	switch {
	case prefix == "":
		return "must begin with the unit's name, as nginx or backup.timer do"
	case templated && instance == "":
		return fmt.Sprintf("%s is a template; name one instance of it, such as %s@main%s", unit, prefix, path.Ext(unit))
	case len(unit) > maxNameLength:
		return fmt.Sprintf("a unit's name has at most %d characters", maxNameLength)
	}
	return ""
}

// belowUnitFolder returns what follows one of systemd's folders of unit files
// in file, which is "" for the folder itself.
func belowUnitFolder(file string) (rest string, ok bool) {
	for _, folder := range [...]string{
		"/etc/systemd/system", "/etc/systemd/system.control", "/etc/systemd/system.attached",
		"/run/systemd/system", "/run/systemd/system.control", "/run/systemd/system.attached",
		"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
	} {
		if rest, ok := strings.CutPrefix(file, folder); ok && (rest == "" || rest[0] == '/') {
			return strings.TrimPrefix(rest, "/"), true
		}
	}
	return "", false
}

func inUnitFolder(changed step.Thing) bool {
	_, ok := belowUnitFolder(changed.Name)
	return changed.Type == step.PathThing && (ok || holdsUnitFolder(changed.Name))
}

// holdsUnitFolder reports whether a tree at folder may have any unit's file in it.
func holdsUnitFolder(folder string) bool {
	rest, ok := belowUnitFolder(folder)
	if !ok && path.Base(folder) == "systemd" {
		rest, ok = belowUnitFolder(folder + "/system")
	}
	return ok && rest == ""
}

// definesUnit reports whether file is the file of unit or of its template, one
// of their drop-ins, or the folder of those.
func definesUnit(file, unit string) bool {
	rest, ok := belowUnitFolder(file)
	if !ok {
		return false
	}
	entry, dropIn, _ := strings.Cut(rest, "/")
	if dropIn != "" && (path.Ext(entry) != ".d" || path.Ext(dropIn) != ".conf" || strings.Contains(dropIn, "/")) {
		return false
	}
	owner := strings.TrimSuffix(entry, ".d")
	prefix, _, templated := strings.Cut(unit, "@")
	return owner == unit || templated && owner == prefix+"@"+path.Ext(unit)
}
