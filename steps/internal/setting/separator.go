package setting

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// assigningExample is a comment such as "#port = 80".
	assigningExample = regexp.MustCompile(`^[#;]+\s*([A-Za-z_][\w.-]*)\s*=([^=>]|$)`)
	// spacedExample is one such as "#port 80". After a space, more than two words are taken for prose.
	spacedExample = regexp.MustCompile(`^[#;]+(?:([A-Za-z_][\w.-]*)\s+\S.*|\s+([A-Za-z_][\w.-]*)\s+\S+)$`)
)

// refuseUnknownSeparator refuses to add a key to a file that only its name makes INI, while
// nothing in it shows that it is. Many a .conf has "key value" lines.
func (s *Setting) refuseUnknownSeparator(f *parsedFile, k key) error {
	if k.Format != iniFormat || s.Format != "" || s.Section != nil || nameShowsSeparator(s.Dest) {
		return nil
	}
	d, err := parseINI(strings.TrimPrefix(string(f.Data), "\ufeff"))
	if err != nil || d.showsSeparator(k.Name) {
		return err
	}
	return fmt.Errorf(`nothing in %s shows whether it takes "key=value" or "key value"; set format = "ini" for the first, or use a line step for the second`, s.Dest)
}

func nameShowsSeparator(dest string) bool {
	if !slices.Contains([]string{".conf", ".cfg"}, strings.ToLower(path.Ext(dest))) {
		return true
	}
	return strings.Contains(dest, "/systemd/") || strings.Contains(dest, "/sysctl.d/") || path.Base(dest) == "sysctl.conf"
}

// showsSeparator goes by the file's sections and settings, then by the key's own example in a
// comment, and then by the other examples.
func (d *lineDocument) showsSeparator(name string) bool {
	// "options kvm nested=1" and "server host:123" parse too, with a space in their names.
	isPlain := func(a *assignment) bool { return a.nameTo < a.from && !strings.ContainsAny(a.name, " \t") }
	if len(d.sections) > 1 || slices.ContainsFunc(d.assignments, isPlain) {
		return true
	}
	var assigning, spaced []string
	for line := range strings.Lines(d.text) {
		line = strings.TrimSpace(line)
		if found := assigningExample.FindStringSubmatch(line); found != nil {
			assigning = append(assigning, found[1])
		} else if found := spacedExample.FindStringSubmatch(line); found != nil {
			spaced = append(spaced, found[1]+found[2])
		}
	}
	if slices.Contains(assigning, name) {
		return true
	}
	hasSpacedSetting := slices.ContainsFunc(d.assignments, func(a *assignment) bool { return strings.ContainsAny(a.name, " \t") })
	return !hasSpacedSetting && !slices.Contains(spaced, name) && len(assigning) > len(spaced)
}
