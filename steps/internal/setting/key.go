package setting

import (
	"cmp"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
)

const (
	iniFormat  = "ini"
	jsonFormat = "json"
	yamlFormat = "yaml"
	envFormat  = "env"
	sshdFormat = "sshd"
)

// A key says where a setting is. It is stored.
type key struct {
	Dest    string `json:"dest"`
	Format  string `json:"format"`
	Section string `json:"section,omitempty"`
	Name    string `json:"name"`
	// Repeats says that the key has been given a list, so that all its lines are the step's.
	Repeats bool `json:"repeats,omitempty"`
	// WholeLine says that no comment follows the value: the file has none such, or the key
	// has been given a value that looks as if it ended in one.
	WholeLine bool `json:"whole_line,omitempty"`
}

func (s *Setting) key() key {
	k := key{Dest: s.Dest, Format: cmp.Or(s.Format, formatOf(s.Dest)), Name: s.Key}
	if s.Section != nil {
		k.Format, k.Section = cmp.Or(k.Format, iniFormat), strings.TrimSpace(*s.Section)
	}
	k.WholeLine = k.Format == iniFormat && hasNoTrailingComments(s.Dest)
	if word, condition, _ := strings.Cut(k.Section, " "); k.Format == sshdFormat && strings.EqualFold(word, "match") {
		k.Section = strings.TrimSpace(condition)
	}
	return k
}

// formatOf returns the format that a file's name suggests, or "".
func formatOf(dest string) string {
	folder, name := path.Split(dest)
	if strings.HasPrefix(name, "sshd_config") || strings.HasSuffix(folder, "/sshd_config.d/") {
		return sshdFormat
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonc":
		return jsonFormat
	case ".yaml", ".yml":
		return yamlFormat
	case ".env":
		return envFormat
	case ".ini", ".cnf", ".cfg", ".conf", ".repo", ".desktop", ".properties", ".service", ".socket", ".timer", ".network", ".netdev":
		if !strings.HasSuffix(folder, "/etc/default/grub.d/") {
			return iniFormat
		}
		return envFormat
	}
	if name == "environment" || strings.HasPrefix(name, ".env.") || strings.HasSuffix(folder, "/default/") || strings.HasSuffix(folder, "/sysconfig/") {
		return envFormat
	}
	return ""
}

// hasNoTrailingComments reports whether the file's reader takes a # or ; in a line for part of the value.
func hasNoTrailingComments(dest string) bool {
	switch strings.ToLower(path.Ext(dest)) {
	case ".properties", ".desktop", ".service", ".socket", ".timer", ".network", ".netdev":
		return true
	}
	return strings.Contains(dest, "/systemd/")
}

func (k key) isTree() bool { return k.Format == jsonFormat || k.Format == yamlFormat }

func (k key) validate() error {
	var refuse step.Refusals
	refuse.If(k.Format == "", "format", "the file's name does not tell; set it to ini, json, yaml, env or sshd")
	refuse.If(k.Section != "" && k.Format != iniFormat && k.Format != sshdFormat, "section", "only INI and sshd files have sections; for JSON and YAML, put the whole path in key")
	refuse.If(strings.ContainsAny(k.Section, "\r\n\x00"), "section", "it must be one line")
	switch k.Format {
	case jsonFormat, yamlFormat:
		_, err := splitPath(k.Name)
		refuse.Blame("key", err)
	case iniFormat:
		refuse.If(strings.HasPrefix(k.Section, "[") || strings.Contains(k.Section, "]"), "section", "give the name without its brackets")
		refuse.If(k.Name == "" || k.Name != strings.TrimSpace(k.Name) || strings.ContainsAny(k.Name, "=\r\n\x00") || strings.Contains(k.Name, ": ") || strings.ContainsAny(k.Name[:1], "#;[!"),
			"key", "an INI key is one line without =, and does not begin with #, ;, [, ! or a space")
	case envFormat:
		refuse.If(k.Name == "" || nameLength(k.Name) != len(k.Name), "key", "a variable's name has letters, digits and _, and no digit first")
	case sshdFormat:
		refuse.If(k.Name == "" || nameLength(k.Name) != len(k.Name), "key", "it must be one keyword, such as PermitRootLogin")
		refuse.If(strings.EqualFold(k.Name, "match"), "key", "put the condition of a Match line in the section of the settings that it binds")
		refuse.If(strings.Contains(k.Section, "#"), "section", "it cannot hold a comment")
	}
	return refuse.Err()
}

// identity returns the section and name in the one spelling that the format's reader gives them.
func (k key) identity() (section, name string) {
	if k.Format == sshdFormat {
		return matchCondition(k.Section), strings.ToLower(k.Name)
	}
	return k.Section, k.Name
}

func (k key) thing() step.Thing {
	section, name := k.identity()
	if k.isTree() {
		parts, _ := splitPath(name) // Validate has
		name = joinPath(parts)
	} else if section != "" {
		name = "[" + section + "]" + name
	}
	return file.Part(file.SettingThing, k.Dest, name)
}

// parents returns the keys that hold this one.
func (k key) parents() []step.Thing {
	var things []step.Thing
	if k.isTree() {
		parts, _ := splitPath(k.Name) // Validate has
		for n := 1; n < len(parts); n++ {
			things = append(things, file.Part(file.SettingThing, k.Dest, joinPath(parts[:n])))
		}
	}
	return things
}

func (k key) memoKey() string { return k.thing().Name }

// splitPath splits at the dots that are neither in double quotes nor after a backslash.
func splitPath(dotted string) ([]string, error) {
	var parts []string
	for rest := dotted; ; rest = rest[1:] {
		var part string
		if end := strings.Index(rest+".", `".`); strings.HasPrefix(rest, `"`) && end > 0 {
			part, rest = rest[1:end], rest[end+1:]
		} else {
			end := 0
			for end < len(rest) && (rest[end] != '.' || end > 0 && rest[end-1] == '\\') {
				end++
			}
			part, rest = strings.ReplaceAll(rest[:end], `\.`, "."), rest[end:]
		}
		if part == "" {
			return nil, errors.New(`a part of the path is empty; put a name that holds a dot in double quotes, as in labels."app.example.com/role"`)
		}
		if parts = append(parts, part); rest == "" {
			return parts, nil
		}
	}
}

func joinPath(parts []string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		if spelled[i] = part; strings.ContainsAny(part, `."`) {
			spelled[i] = strconv.Quote(part)
		}
	}
	return strings.Join(spelled, ".")
}
