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

// Overlay lays each file of dir over facts, in the order of their names.
func Overlay(ctx context.Context, facts cty.Value, dir string) (cty.Value, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cty.NilVal, fmt.Errorf("cannot read the facts folder: %w", err)
	}
	for _, entry := range entries {
		if ignored(entry.Name()) {
			continue
		}
		more, err := load(ctx, filepath.Join(dir, entry.Name()))
		if err != nil {
			return cty.NilVal, err
		}
		facts = overlay(facts, withLowerCase(more))
	}
	return facts, nil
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

func load(ctx context.Context, path string) (cty.Value, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return cty.NilVal, unreadable(path, err)
	case info.IsDir():
		return cty.EmptyObjectVal, nil
	case !info.Mode().IsRegular():
		return cty.NilVal, &input.Error{File: path, Cause: "this is not a regular file; remove it"}
	case isProgram(path, info.Mode()) && info.Mode()&0o002 != 0:
		return cty.NilVal, &input.Error{File: path, Cause: "every user may change this program, so it is not run; set its mode to 755"}
	case isProgram(path, info.Mode()):
		return run(ctx, path)
	}
	file, err := os.Open(path)
	if err != nil {
		return cty.NilVal, unreadable(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, input.MaxSize+1))
	if err != nil {
		return cty.NilVal, unreadable(path, err)
	}
	return Parse(path, data)
}

func unreadable(path string, err error) error {
	return &input.Error{File: path, Cause: fmt.Sprintf("cannot read it: %v", errors.Unwrap(err))}
}

func run(ctx context.Context, path string) (cty.Value, error) {
	program, err := filepath.Abs(path)
	if err != nil {
		return cty.NilVal, err
	}
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	printed := &limitedOutput{stop: cancel}
	stderr, err := new(proc.Runner).Run(ctx, proc.Command{Argv: []string{program}, Stdout: printed})
	if err == nil || printed.text.Len() > input.MaxSize {
		return parse(path+" (output)", printed.text.Bytes(), decode.PrintedKeyValue)
	}
	cause := fmt.Sprintf("the program failed: %v", err)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause = fmt.Sprintf("the program did not finish in time; the limit is %v", programTimeout)
	}
	stderr = strings.TrimSpace(stderr)
	cause += proc.Quote(stderr[strings.LastIndexByte(stderr, '\n')+1:])
	return cty.NilVal, &input.Error{File: path, Cause: cause}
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
