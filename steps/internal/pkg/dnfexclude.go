package pkg

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// dnfConfig holds dnf's excludes, which serve as holds: version locks need a plugin in
// dnf 4, and have another format in dnf 5.
const dnfConfig = "/etc/dnf/dnf.conf"

func (d dnf) isHeld(_ *inventory, name string) bool {
	config, _ := d.host.FS.ReadFile(dnfConfig, maxConfigSize) // without it, nothing is excluded
	return withExclude(string(config), excludeSpec(name), false) != string(config)
}

func (d dnf) setHold(_ context.Context, name string, hold bool) error {
	old, err := d.host.ReadTextFile(dnfConfig)
	if err != nil {
		return err
	}
	return d.host.EditFile(old, []byte(withExclude(string(old.Data), excludeSpec(name), hold)), step.WriteOptions{})
}

func excludeSpec(name string) string { return strings.Replace(name, ":", ".", 1) }

// withExclude adds spec to the excludes under [main], or takes it out of them. A second
// line with the same key would replace the first, so one that is there is extended.
func withExclude(config, spec string, excluded bool) string {
	lines := slices.Collect(strings.Lines(config))
	header, last, inMain, inList := -1, -1, false, false
	for i, line := range lines {
		text := strings.TrimRightFunc(line, unicode.IsSpace)
		key, _, _ := strings.Cut(text, "=")
		var start int
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
			continue
		case text[0] == '[':
			inMain, inList = strings.HasPrefix(text, "[main]"), false
			if inMain {
				header = i
			}
		case text[0] != ' ' && text[0] != '\t': // any other line goes on with the value above it
			inList = inMain && slices.Contains([]string{"exclude", "excludepkgs"}, strings.TrimSpace(key))
			start = min(len(key)+1, len(text))
		}
		if !inList {
			continue
		}
		last = i
		specs := strings.FieldsFunc(text[start:], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if !slices.Contains(specs, spec) {
			continue
		}
		if excluded {
			return config
		}
		specs = slices.DeleteFunc(specs, func(other string) bool { return other == spec })
		switch {
		case len(specs) > 0 && start == 0:
			lines[i] = " " + strings.Join(specs, " ") + line[len(text):]
		case len(specs) > 0 || start > 0 && i+1 < len(lines) && strings.TrimLeft(lines[i+1], " \t") != lines[i+1]:
			lines[i] = text[:start] + strings.Join(specs, " ") + line[len(text):]
		default:
			lines[i] = ""
		}
	}
	switch {
	case !excluded:
	case last >= 0:
		text := strings.TrimRightFunc(lines[last], unicode.IsSpace)
		lines[last] = text + " " + spec + lines[last][len(text):]
	case header >= 0:
		lines[header] = strings.TrimSuffix(lines[header], "\n") + "\nexcludepkgs=" + spec + "\n"
	default:
		return "[main]\nexcludepkgs=" + spec + "\n" + config
	}
	return strings.Join(lines, "")
}
