package file

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// topSection stands for the lines above the first header. Any other section goes
// by the index of its header.
const topSection = -1

var (
	// bracketHeader takes [mysqld], [remote "origin"], [[table]] and [ req ], but
	// not a shell's [ -f x ] or a JSON array.
	bracketHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*\[\[?([^\s\[\]",{][^\[\]]*|\s+[\w.-]+\s*)\]\]?\s*([#;].*)?$`)
	})
	// sshHeader is for OpenSSH's own files, which ignore case and may use "=".
	sshHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(match|host)[\s=]+\S`)
	})
	// likelySSHHeader is for any other file. It must not take pg_hba.conf's
	// "host all all", dhcpd's "match hardware" or a "Host = name".
	likelySSHHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\s*Match\s+[!\w]|Host\s+[^\s=]|\s*(?i:match[\s=]+(all\s*$|(user|group|host|address|localaddress|localport)\s)))`)
	})
	// headerForAll begins a block that binds every user and host.
	headerForAll = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(match[\s=]+all|host[\s=]+\*)\s*(#.*)?$`)
	})
	// sudoersInclude looks like a comment, and is not one.
	sudoersInclude = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^#include(dir)?\s`)
	})
)

// findHeaders returns the indexes of the [section] lines or, in a file that has
// none, of the Match and Host lines.
func findHeaders(file string, lines []textLine) []int {
	var brackets, blocks []int
	for i, line := range lines {
		switch {
		case isBracketHeader(line.text):
			brackets = append(brackets, i)
		case brackets == nil && isSSHHeader(file, line.text):
			blocks = append(blocks, i)
		}
	}
	if brackets != nil {
		return brackets
	}
	return blocks
}

func isBracketHeader(text string) bool {
	return strings.HasPrefix(unindent(text), "[") && bracketHeader().MatchString(text)
}

func isSSHHeader(file, text string) bool {
	if bare := unindent(text); bare == "" || !strings.ContainsAny(bare[:1], "MmHh") {
		return false
	}
	if isSSHConfig(file) {
		return sshHeader().MatchString(text)
	}
	return likelySSHHeader().MatchString(text)
}

func isSSHConfig(file string) bool {
	return strings.Contains(file, "ssh_config") || strings.Contains(file, "sshd_config") ||
		path.Base(file) == "config" && path.Base(path.Dir(file)) == ".ssh"
}

func unindent(text string) string { return strings.TrimLeft(text, " \t") }

func isIndented(text string) bool { return unindent(text) != text }

// isSetting reports whether a line is neither blank nor a comment.
func isSetting(text string) bool {
	bare := unindent(text)
	if strings.HasPrefix(bare, "#") {
		return sudoersInclude().MatchString(bare)
	}
	return bare != "" && bare[0] != ';' && !strings.HasPrefix(bare, "//")
}

// isHeader reports whether text would begin a section if it were in the file.
func (f textFile) isHeader(text string) bool {
	return isBracketHeader(text) || !f.hasBrackets() && isSSHHeader(f.Path, text)
}

func (f textFile) hasBrackets() bool {
	return len(f.headers) > 0 && isBracketHeader(f.lines[f.headers[0]].text)
}

// sectionOf returns the section that line i is in, or begins.
func (f textFile) sectionOf(i int) int {
	if next, _ := slices.BinarySearch(f.headers, i+1); next > 0 {
		return f.headers[next-1]
	}
	return topSection
}

// endOf returns the index that follows the last line of a section.
func (f textFile) endOf(section int) int {
	if next, _ := slices.BinarySearch(f.headers, section+1); next < len(f.headers) {
		return f.headers[next]
	}
	return len(f.lines)
}

// inOneSection reports whether no header lies between some lines, given in order.
func (f textFile) inOneSection(lines []int) bool {
	return len(lines) == 0 || f.sectionOf(lines[0]) == f.sectionOf(lines[len(lines)-1])
}

// isConditional reports whether line i is in a Match or Host block that binds
// only some users or hosts.
func (f textFile) isConditional(i int) bool {
	section := f.sectionOf(i)
	return section != topSection && !f.hasBrackets() && !headerForAll().MatchString(f.lines[section].text)
}

// hasSeveralSections counts the settings above the first [section] as one.
func (f textFile) hasSeveralSections() bool {
	return f.hasBrackets() && (len(f.headers) > 1 || f.find(0, f.headers[0], isSetting) != nil)
}

// header returns the line that begins a section.
func (f textFile) header(section int) string { return strings.TrimSpace(f.lines[section].text) }

// patternFor returns, as it is written in TOML, a pattern for a section's header.
func (f textFile) patternFor(section int) string {
	pattern := "^" + regexp.QuoteMeta(strings.TrimRight(f.lines[section].text, " \t"))
	if !f.hasBrackets() {
		pattern += `\s*$` // "Host web" must not take "Host web2"
	}
	return "'" + strings.ReplaceAll(pattern, "'", `\x27`) + "'"
}

// describe names lines by number and section. It quotes no setting, since one may be a secret.
func (f textFile) describe(lines []int) string {
	return someOf(lines, func(i int) string {
		switch section := f.sectionOf(i); section {
		case topSection:
			return fmt.Sprintf("line %d", i+1)
		case i:
			return fmt.Sprintf("%q (line %d)", f.header(section), i+1)
		default:
			return fmt.Sprintf("line %d (under %q)", i+1, f.header(section))
		}
	})
}

func someOf(lines []int, name func(int) string) string {
	const most = 6
	var names []string
	for _, i := range lines[:min(len(lines), most)] {
		names = append(names, name(i))
	}
	if len(lines) > most {
		names = append(names, fmt.Sprintf("%d more", len(lines)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
