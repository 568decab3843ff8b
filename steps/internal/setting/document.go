package setting

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A document is the text of a file, with where each key is in it. Its errors
// give a line, and quote no value.
type document interface {
	find(k key) (entry, error)
	put(k key, v value) (text string, err error)
	// remove takes out the key, and each parent that was not there when the key was
	// found as missing, and that holds nothing else.
	remove(k key, missing entry) (text string, err error)
	// others lists all that the document says apart from the key.
	others(k key) []string
}

// An entry is what a document says of a key. It is stored.
type entry struct {
	// Value is the meaning of the value, or "" if there is none.
	Value string `json:"value,omitempty"`
	// Raw is how it is spelled, on each of its lines. It is nil if the key has none of its own.
	Raw [][]byte `json:"raw,omitempty"`
	// Depth counts the parents that a missing key has. Null says that the last has no value.
	Depth int  `json:"depth,omitempty"`
	Null  bool `json:"null,omitempty"`
	line  int
}

// everyParent is the Depth that removes none of them.
const everyParent = math.MaxInt32

func (e entry) exists() bool { return e.Value != "" }

// A parsedFile is a file as it is on disk, or as an edit would leave it.
type parsedFile struct {
	step.TextFile
	doc document
	// directives is filled when first needed, and only for sshd.
	directives map[string][]directive
}

// parsedFiles is the host's table of them, so that many keys cost one read.
type parsedFiles map[[2]string]*parsedFile

func read(host *step.Host, k key) (*parsedFile, error) {
	table, err := step.Table(host, func() (*parsedFiles, error) { return &parsedFiles{}, nil })
	if err != nil {
		return nil, err
	}
	name := [2]string{k.Dest, k.Format}
	if (*table)[name] == nil {
		text, err := host.ReadTextFile(k.Dest)
		if err != nil {
			return nil, err
		}
		f, err := parse(text, k.Format)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s as %s: %w; mend the file, set format, or use a line step", text.Path, k.Format, err)
		}
		(*table)[name] = f
	}
	return (*table)[name], nil
}

func parse(file step.TextFile, format string) (f *parsedFile, err error) {
	f = &parsedFile{TextFile: file}
	text := input.TrimBOM(string(file.Data))
	if at := strings.IndexByte(strings.ReplaceAll(text, "\r\n", " \n"), '\r'); at >= 0 && at+1 < len(text) {
		return nil, fmt.Errorf("line %d: a carriage return has no line feed after it", lineAt(text, at))
	}
	switch format {
	case jsonFormat:
		f.doc, err = parseJSON(text, strings.HasSuffix(file.Path, ".jsonc"))
	case yamlFormat:
		f.doc, err = parseYAML(text)
	case envFormat:
		f.doc, err = parseEnv(text)
	case sshdFormat:
		f.doc, err = parseSSHD(text)
	default:
		f.doc, err = parseINI(text)
	}
	return f, err
}

func (f *parsedFile) refusal(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot edit %s: %w", f.Path, err)
}

func (f *parsedFile) find(k key) (entry, error) {
	found, err := f.doc.find(k)
	return found, f.refusal(err)
}

// put returns the file with the key at a value.
func (f *parsedFile) put(k key, v value) (*parsedFile, error) {
	text, err := f.doc.put(k, v)
	if err != nil {
		return nil, f.refusal(err)
	}
	return f.verified(k, text, v.meaning)
}

// restore returns the file with the key as it was once found.
func (f *parsedFile) restore(k key, was entry) (*parsedFile, error) {
	if was.Raw != nil {
		v := value{meaning: was.Value}
		for _, raw := range was.Raw {
			v.raw = append(v.raw, string(raw))
		}
		return f.put(k, v)
	}
	text, err := f.doc.remove(k, was)
	if err != nil {
		return nil, f.refusal(err)
	}
	return f.verified(k, text, was.Value)
}

// verified reads an edited text back. So whatever a format's editor does not understand of
// a layout ends in an error, and not in a file that says something else.
func (f *parsedFile) verified(k key, text, meaning string) (*parsedFile, error) {
	next := f.TextFile
	next.Data = slices.Concat(f.Data[:len(f.Data)-len(input.TrimBOM(f.Data))], []byte(text))
	edited, err := parse(next, k.Format)
	if err == nil {
		var found entry
		if found, err = edited.doc.find(k); err == nil && found.Value == meaning && slices.Equal(edited.doc.others(k), f.doc.others(k)) {
			return edited, nil
		}
	}
	return nil, f.refusal(errors.New(k.Name + " cannot be changed on its own, as the file is laid out; write the key plainly there, or manage the file with a file step"))
}
