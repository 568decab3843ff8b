package hierarchy

import (
	"path"
	"regexp"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// anyValue stands in a path for whatever a variable may hold.
const anyValue = "\x01"

var interpolation = regexp.MustCompile(`%\{[^}]*\}`)

// anyScope gives every variable the value anyValue.
type anyScope struct{}

func (anyScope) Variable(string) (*tree.Value, error) { return tree.Text(anyValue), nil }

func (anyScope) Expand(v, _ *tree.Value) (*tree.Value, error) {
	return tree.Text(interpolation.ReplaceAllString(v.Text, anyValue)).At(v.Place), nil
}

// Widen returns a glob for all that text may come to once it is interpolated, and
// whether that is more than text.
func Widen(text string) (glob string, widened bool) {
	glob = interpolation.ReplaceAllString(text, anyValue)
	return withWildcards(glob), glob != text
}

func withWildcards(text string) string {
	return regexp.MustCompile(`\**(`+anyValue+`\**)+`).ReplaceAllString(text, "*")
}

// IsLoose reports whether a glob may also match files that serve another purpose,
// since it fixes no folder or no extension.
func IsLoose(glob string) bool {
	fixed, _, wild := strings.Cut(glob, "*")
	extension := path.Ext(glob)
	return wild && (!strings.Contains(strings.TrimPrefix(fixed, "./"), "/") || extension == "" || strings.Contains(extension, "*"))
}

// A Candidate is a data file that some scope would select.
type Candidate struct {
	*File
	// Loose says that it may be no data file at all. See IsLoose.
	Loose bool
}

// Candidates returns the files that the levels select under any scope, each once.
func (h *Hierarchy) Candidates() ([]Candidate, error) {
	if h.cache == nil {
		return nil, nil
	}
	entries, _, err := resolve(h.cache.config, h.cache.loaded, h.invocation, anyScope{})
	if err != nil {
		return nil, err
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
	var candidates []Candidate
	seen := map[string]bool{}
	for i, entry := range entries {
		level := h.cache.config.levels[i]
		for _, location := range entry.Locations() {
			glob := h.files.name(location.Resolved())
			if !strings.HasPrefix(level.locationKey, "glob") {
				glob = literal.Replace(glob)
			}
			glob = withWildcards(glob)
			names, err := h.files.glob(glob)
			if err != nil {
				return candidates, level.at.Errorf("cannot list the files of level %q: %v", level.name, err)
			}
			for _, name := range names {
				if !seen[name] {
					seen[name] = true
					file := &File{File: tree.File{Name: h.files.display(name)}, store: h.files, path: name, json: entry.Function().Name() == jsonData, cache: h.cache}
					candidates = append(candidates, Candidate{file, IsLoose(glob) || isStray(file, location.Original())})
				}
			}
		}
	}
	return candidates, nil
}

// isStray reports whether a file is well formed but no hash, and lies in the datadir itself,
// where people also keep lists for other uses.
func isStray(file *File, pattern string) bool {
	fixed, _, varies := strings.Cut(pattern, "%{")
	_, err := file.Data()
	return varies && !strings.Contains(fixed, "/") && err == nil && file.content.notAHash != nil
}

// Written returns the value of key as the file has it, or nil.
func (c Candidate) Written(key string) (*tree.Value, error) {
	data, err := c.Data()
	if err != nil || data == nil {
		return nil, err
	}
	if d := c.skipped(key); d != nil {
		return nil, d.Explain(false)
	}
	return data.Get(key), nil
}
