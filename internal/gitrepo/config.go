package gitrepo

import (
	"slices"
	"strings"
)

// A Config is a file in the format of git-config(1). A change leaves every other
// byte as it is. Names read SECTION.KEY or SECTION.SUBSECTION.KEY, with section
// and key in lower case. The zero Config is an empty file.
type Config struct {
	text      string
	variables map[string][]variable
	// sections are in the order of the file, each as SECTION or SECTION.SUBSECTION.
	sections []string
}

// A variable is one setting, which stands at text[start:end].
type variable struct {
	value      string
	start, end int
}

func (c *Config) String() string { return c.text }

// All returns the values of name in order.
func (c *Config) All(name string) []string {
	var values []string
	for _, found := range c.variables[name] {
		values = append(values, found.value)
	}
	return values
}

// Get returns the last value of name, which for most names is the one that counts.
func (c *Config) Get(name string) string {
	if found := c.variables[name]; len(found) > 0 {
		return found[len(found)-1].value
	}
	return ""
}

// IsFalse reports whether name is set, to a value that git reads as false.
func (c *Config) IsFalse(name string) bool {
	return len(c.All(name)) > 0 && slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(c.Get(name)))
}

// Subsections returns the names of those of a section, sorted.
func (c *Config) Subsections(section string) []string {
	var names []string
	for _, full := range c.sections {
		if name, ok := strings.CutPrefix(full, section+"."); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Set replaces the first value of name, or adds one.
func (c *Config) Set(name, value string) {
	found := c.variables[name]
	if len(found) == 0 {
		c.Add(name, value)
		return
	}
	key := name[strings.LastIndex(name, ".")+1:]
	c.rewrite(c.text[:found[0].start] + assignment(key, value) + c.text[found[0].end:])
}

// Add gives name one more value, at the end of the file.
func (c *Config) Add(name, value string) {
	dot := strings.LastIndex(name, ".")
	section, text := name[:dot], c.text
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if strings.HasSuffix(strings.TrimRight(text, "\r\n"), `\`) {
		text += "\n" // or the last value would continue
	}
	if len(c.sections) == 0 || c.sections[len(c.sections)-1] != section {
		text += header(section)
	}
	c.rewrite(text + "\t" + assignment(name[dot+1:], value))
}

// rewrite drops a change that could not be read back, which takes a section's
// name beyond maxSectionName: all else is escaped.
func (c *Config) rewrite(text string) {
	if parsed, err := ParseConfig(text); err == nil {
		*c = *parsed
	}
}

func header(section string) string {
	if name, subsection, ok := strings.Cut(section, "."); ok {
		return "[" + name + ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(subsection) + "\"]\n"
	}
	return "[" + section + "]\n"
}

func assignment(key, value string) string {
	written := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
	if strings.ContainsAny(value, "#;"+configSpace) {
		written = `"` + written + `"`
	}
	return key + " = " + written + "\n"
}
