package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// readTimeout keeps a substrate that hangs from holding up every run.
const readTimeout = time.Minute

// A fileReader is the compile's one way to content. It names files in messages,
// and logs each question that it answers as an input.
type fileReader struct {
	ctx     context.Context
	options *Options
	inputs  *inputLog
	present map[content.Ref]bool
}

func (f *fileReader) stat(ref content.Ref) (content.Info, error) {
	info, err := f.options.Content.Stat(f.ctx, ref)
	f.inputs.addStat(ref, info.IsDir, err)
	return info, err
}

func (f *fileReader) glob(pattern content.Ref) ([]content.Ref, error) {
	matches, err := f.options.Content.Glob(f.ctx, pattern)
	paths := make([]string, len(matches))
	for i, match := range matches {
		paths[i] = match.Path
	}
	f.inputs.addNames(pattern, desired.Glob, paths, err)
	return matches, err
}

// readDataSource reads a data source from its substrate.
func (f *fileReader) readDataSource(source step.DataSource, address string) error {
	f.inputs.addDataSource(address)
	ctx, cancel := context.WithTimeout(f.ctx, readTimeout)
	defer cancel()
	return source.Read(ctx)
}

// readText reads a config, template or text file, which at asks for.
func (f *fileReader) readText(ref content.Ref, at syntax.Pos) ([]byte, hcl.Diagnostics) {
	text, err := f.options.Content.ReadText(f.ctx, ref)
	f.inputs.addText(ref, text, err)
	if typed, ok := errors.AsType[*input.Error](err); ok {
		return nil, diag.About("", syntax.Pos{File: f.nameOf(ref), Line: typed.Line}.Error(typed.Cause, ""))
	}
	if err != nil {
		return nil, f.unreadable(ref, err, at)
	}
	return text, nil
}

func (f *fileReader) mustExist(ref content.Ref, at syntax.Pos) hcl.Diagnostics {
	if f.present[ref] {
		return nil
	}
	if _, err := f.stat(ref); err != nil {
		return f.unreadable(ref, err, at)
	}
	f.present[ref] = true
	return nil
}

// isPrivate reports whether ref is on the host, and not everyone can read it.
func (f *fileReader) isPrivate(ref content.Ref) bool {
	private := f.options.Content.IsPrivate(ref)
	if ref.Origin == content.Host {
		f.inputs.addFile(ref, desired.Private, strconv.FormatBool(private), nil)
	}
	return private
}

// findPlaceholder logs no input for the repository, whose revision says it all.
func (f *fileReader) findPlaceholder(ref content.Ref) error {
	err := f.options.Content.RefusePlaceholders(f.ctx, ref)
	if ref.Origin == content.Host {
		f.inputs.addFile(ref, desired.Placeholders, "none", err)
	}
	return err
}

// refusePlaceholders refuses Git LFS pointers and git-crypt's ciphertext.
func (f *fileReader) refusePlaceholders(ref content.Ref, at syntax.Pos) hcl.Diagnostics {
	if err := f.findPlaceholder(ref); err != nil {
		return f.unreadable(ref, err, at)
	}
	return nil
}

// inRepo is also true of a broken link or an unreadable file, which must fail
// the compile rather than pass for absent.
func (f *fileReader) inRepo(name string) bool {
	_, err := fs.Lstat(f.options.Content.Repo, name)
	f.inputs.addStat(content.Ref{Origin: content.Repo, Path: name}, false, err)
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *fileReader) unreadable(ref content.Ref, err error, at syntax.Pos) hcl.Diagnostics {
	if !errors.Is(err, fs.ErrNotExist) {
		if typed, ok := errors.AsType[*fs.PathError](err); ok && !ref.Remote() {
			err = typed.Err
		}
		cause := err.Error()
		if !strings.HasPrefix(cause, "cannot ") {
			cause = fmt.Sprintf("cannot read %s: %s", f.nameOf(ref), cause)
		}
		return diag.About("read", at.Error(cause, ""))
	}
	advice := "Check the path. A relative one starts at the file that holds it, and repo:// at the repository's root."
	if at.File == "" {
		advice = "Check the path."
	}
	return diag.Absent("read", at.Error(fmt.Sprintf("cannot read %s: it does not exist", f.nameOf(ref)), advice))
}

func (f *fileReader) hostRef(typed string) content.Ref {
	if !path.IsAbs(typed) {
		typed = path.Join(f.options.WorkDir, typed)
	}
	return content.Ref{Origin: content.Host, Path: path.Clean(typed)}
}

// identity is the same for every way to name one file.
func (f *fileReader) identity(ref content.Ref) content.Ref {
	if ref.Origin == content.Repo && len(f.options.Files) > 0 {
		return f.hostRef(path.Join(path.Dir(f.options.Files[0]), ref.Path))
	}
	ref.SHA256 = ""
	return ref
}

func (f *fileReader) sameFile(a, b content.Ref) bool { return f.identity(a) == f.identity(b) }

// nameOf returns what messages call a file: its path from the repository's root,
// or a path in the manner of those that the user typed.
func (f *fileReader) nameOf(ref content.Ref) string {
	ref = f.identity(ref)
	if ref.Origin == libraryOrigin {
		return libraryScheme + ref.Path
	}
	if ref.Origin != content.Host {
		return ref.String()
	}
	if i := slices.IndexFunc(f.options.Files, func(typed string) bool { return f.hostRef(typed) == ref }); i >= 0 {
		return f.options.Files[i]
	}
	for _, typed := range f.options.Files {
		if rest, beside := strings.CutPrefix(ref.Path, path.Dir(f.hostRef(typed).Path)+"/"); beside {
			return path.Join(path.Dir(typed), rest)
		}
	}
	return ref.Path
}

// repoRoot stands for a file at the root of the repository.
func repoRoot() content.Ref { return content.Ref{Origin: content.Repo, Path: "hiera.yaml"} }
