package preview

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Files reads each file or folder of one revision once. It is safe for
// concurrent use.
type Files struct {
	FS fs.FS

	mu    sync.Mutex
	known map[string]*entry
}

// An entry is a file, or a folder with the digests of all that is below it.
type entry struct {
	digest string
	// text is the start of a file: enough to tell that it is too long for a patch.
	text  string
	below map[string]string
	err   error
}

// Digest sums up a file or folder. It is empty for one that cannot be read.
func (f *Files) Digest(name string) string { return f.read(name).digest }

func (f *Files) read(name string) *entry {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.known[name] == nil {
		if f.known == nil {
			f.known = map[string]*entry{}
		}
		f.known[name] = f.load(name)
	}
	return f.known[name]
}

func (f *Files) load(name string) *entry {
	info, err := fs.Stat(f.FS, name)
	if err != nil {
		return &entry{err: err}
	}
	if !info.IsDir() {
		return f.loadFile(name)
	}
	e := &entry{below: map[string]string{}}
	sum := sha256.New()
	e.err = fs.WalkDir(f.FS, name, func(path string, found fs.DirEntry, err error) error {
		if err != nil || found.IsDir() {
			return err
		}
		digest, err := f.describe(path, found)
		relative := strings.TrimPrefix(path, name+"/")
		e.below[relative] = digest
		_, _ = fmt.Fprintf(sum, "%s\x00%s\x00", relative, digest)
		return err
	})
	e.digest = fmt.Sprintf("%x", sum.Sum(nil))
	return e
}

// describe returns all that a mirrored tree takes from one of its entries.
func (f *Files) describe(path string, found fs.DirEntry) (string, error) {
	if found.Type() == fs.ModeSymlink {
		target, err := fs.ReadLink(f.FS, path)
		return "link " + target, err
	}
	info, err := found.Info()
	if err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	file := f.loadFile(path)
	return fmt.Sprint(file.digest, info.Mode()&0o100), file.err
}

func (f *Files) loadFile(name string) *entry {
	file, err := f.FS.Open(name)
	if err != nil {
		return &entry{err: err}
	}
	defer file.Close()
	sum := sha256.New()
	start, err := io.ReadAll(io.LimitReader(io.TeeReader(file, sum), maxPatchInput+1))
	if err == nil {
		_, err = io.Copy(sum, file)
	}
	return &entry{digest: fmt.Sprintf("%x", sum.Sum(nil)), text: string(start), err: err}
}

// compareReads compares the content that two versions of a step refer to. Remote
// content with a digest needs no reading: the digest is among the attributes.
func (d *Diff) compareReads(was, is version, private bool) (fields []engine.FieldChange) {
	for i, read := range is.Reads {
		name := read.Ref.String()
		if read.Secret || is.Sensitive {
			name = secret.Placeholder
		}
		if read.Ref.Origin != content.Repo {
			if read.Ref.SHA256 == "" {
				d.uncheck(string(is.Address), read.Attribute, name+" is outside the repository and has no sha256")
			}
			continue
		}
		after, before, hidden := is.files.read(read.Ref.Path), &entry{}, private || read.Secret
		if old, ok := counterpart(was, is.Reads[:i+1]); ok {
			before, hidden = was.files.read(old.Ref.Path), hidden || old.Secret
		}
		field := engine.FieldChange{Field: read.Attribute + " content"}
		switch err := cmp.Or(after.err, before.err); {
		case err != nil && hidden:
			d.uncheck(string(is.Address), read.Attribute, name+" cannot be read")
			continue
		case err != nil:
			d.uncheck(string(is.Address), read.Attribute, err.Error())
			continue
		case before.digest == after.digest:
			continue
		case hidden:
			field.To = secret.Placeholder
		default:
			field.From, field.To, field.Diff = before.short(), after.short(), after.patchFrom(before)
		}
		fields = append(fields, field)
	}
	return fields
}

// counterpart returns was's read that answers to the last of reads.
func counterpart(was version, reads []desired.Read) (desired.Read, bool) {
	if was.Step == nil {
		return desired.Read{}, false
	}
	others := func(r desired.Read) bool { return r.Attribute != reads[len(reads)-1].Attribute }
	rank := len(slices.DeleteFunc(slices.Clone(reads), others))
	old := slices.DeleteFunc(slices.Clone(was.Reads), others)
	if rank > len(old) || old[rank-1].Ref.Origin != content.Repo {
		return desired.Read{}, false
	}
	return old[rank-1], true
}

func (e *entry) short() string {
	if e.digest == "" {
		return ""
	}
	return "sha256:" + e.digest[:12]
}

// patchFrom names the files of a folder that differ, or the lines of a file.
func (e *entry) patchFrom(before *entry) string {
	if e.below == nil {
		return patch(before.text, e.text)
	}
	names := maps.Clone(e.below)
	maps.Copy(names, before.below)
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(names)) {
		old, had := before.below[name]
		switch now, has := e.below[name]; {
		case !had:
			out.WriteString("+" + name + "\n")
		case !has:
			out.WriteString("-" + name + "\n")
		case old != now:
			out.WriteString("~" + name + "\n")
		}
	}
	return out.String()
}
