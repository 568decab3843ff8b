package facts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/decode"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/proc"
)

const programTimeout = 30 * time.Second

// ignored reports whether a file of this name is never read: it is hidden, is
// a note, or was left by an editor or a package manager.
func ignored(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	extension := filepath.Ext(name)
	leftovers := []string{
		".bak", ".orig", ".old", ".rej", ".save", ".swp", ".swo", ".tmp", ".disabled", ".md",
		".rpmnew", ".rpmsave", ".rpmorig", ".pacnew", ".pacsave", ".apk-new",
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") ||
		strings.TrimSuffix(name, extension) == "readme" || slices.Contains(leftovers, extension) ||
		strings.HasPrefix(extension, ".dpkg-") || strings.HasPrefix(extension, ".ucf-")
}

// isProgram reports whether a file is run. One with the extension of a data
// format is read whatever its mode.
func isProgram(name string, mode fs.FileMode) bool {
	return mode&0o111 != 0 && byExtension(name) == nil
}

// A File is one file of the facts folder, and what it gave.
type File struct {
	Path    string
	Program bool
	// Text is its content, or what it printed.
	Text  []byte
	Facts cty.Value
	// Err says why it gave nothing.
	Err error
}

// Parsed returns the file with the facts in its text, or with the reason why it has none.
func (f File) Parsed() File {
	name, pairs := f.Path, format(decode.KeyValue)
	if f.Program {
		name, pairs = name+" (output)", decode.PrintedKeyValue
	}
	if f.Facts, f.Err = parse(name, f.Text, pairs); f.Err != nil {
		return failed(f.Path, f.Err)
	}
	f.Facts = withLowerCase(f.Facts)
	return f
}

func failed(path string, err error) File {
	return File{Path: path, Facts: cty.EmptyObjectVal, Err: err}
}

// ReadFolder reads or runs each file of dir, in the order of their names. A folder
// that cannot be listed counts as one file that fails.
func ReadFolder(ctx context.Context, dir string) (files []File) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []File{failed(dir, fmt.Errorf("cannot read the facts folder: %w", err))}
	}
	for _, entry := range entries {
		if !ignored(entry.Name()) {
			files = append(files, load(ctx, filepath.Join(dir, entry.Name())))
		}
	}
	return files
}

// Overlay lays each of files over facts.
func Overlay(facts cty.Value, files []File) cty.Value {
	for _, file := range files {
		facts = overlay(facts, file.Facts)
	}
	return facts
}

// withLowerCase adds each fact under the name that Facter gives it, which is
// the one that a hierarchy written for Puppet asks for.
func withLowerCase(facts cty.Value) cty.Value {
	all := facts.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if _, taken := all[strings.ToLower(name)]; !taken {
			all[strings.ToLower(name)] = all[name]
		}
	}
	return cty.ObjectVal(all)
}

// overlay merges objects name by name. Anything else replaces what was there.
func overlay(under, over cty.Value) cty.Value {
	if under.IsNull() || over.IsNull() || !under.Type().IsObjectType() || !over.Type().IsObjectType() {
		return over
	}
	under, underMarks := under.Unmark()
	over, overMarks := over.Unmark()
	merged := map[string]cty.Value{}
	maps.Copy(merged, under.AsValueMap())
	for name, v := range over.AsValueMap() {
		merged[name] = overlay(merged[name], v)
	}
	return cty.ObjectVal(merged).WithMarks(underMarks, overMarks)
}

func load(ctx context.Context, path string) File {
	file := File{Path: path}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		err = unreadable(path, err)
	case info.IsDir():
		return File{Path: path, Facts: cty.EmptyObjectVal}
	case !info.Mode().IsRegular():
		err = &input.Error{File: path, Cause: "this is not a regular file; remove it"}
	case isProgram(path, info.Mode()) && info.Mode()&0o002 != 0:
		err = &input.Error{File: path, Cause: "every user may change this program, so it is not run; set its mode to 755"}
	case isProgram(path, info.Mode()):
		file.Program = true
		file.Text, err = run(ctx, path)
	default:
		file.Text, err = readLimited(path)
	}
	if err != nil {
		return failed(path, err)
	}
	return file.Parsed()
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, input.MaxSize+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	return data, nil
}

func unreadable(path string, err error) error {
	return &input.Error{File: path, Cause: fmt.Sprintf("cannot read it: %v", errors.Unwrap(err))}
}

func run(ctx context.Context, path string) ([]byte, error) {
	program, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	printed := &limitedOutput{stop: cancel}
	stderr, err := new(proc.Runner).Run(ctx, proc.Command{Argv: []string{program}, Stdout: printed})
	if err == nil || printed.text.Len() > input.MaxSize {
		return printed.text.Bytes(), nil
	}
	cause := fmt.Sprintf("the program failed: %v", err)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause = fmt.Sprintf("the program did not finish in time; the limit is %v", programTimeout)
	}
	stderr = strings.TrimSpace(stderr)
	cause += proc.Quote(stderr[strings.LastIndexByte(stderr, '\n')+1:])
	return nil, &input.Error{File: path, Cause: cause}
}

// limitedOutput stops a program once it has printed more than a file may hold.
type limitedOutput struct {
	text bytes.Buffer
	stop func()
}

func (o *limitedOutput) Write(data []byte) (int, error) {
	if o.text.Len() > input.MaxSize {
		o.stop()
		return len(data), nil
	}
	return o.text.Write(data)
}
