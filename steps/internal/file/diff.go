package file

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	maxPatchInput = 1 << 20
	// othersRead are the rights to read of everyone but the owner.
	othersRead = 0o044
)

// contentDiff describes a change of content. have is nil for a new file, and
// perms is the mode that the file will have.
func (f *File) contentDiff(ctx context.Context, host *step.Host, have *hostfs.Info, perms uint32) step.Diff {
	diff := step.Diff{Field: "content", To: size(int64(len(f.text().Value)))}
	if f.Src != nil {
		diff.To = "a copy of " + f.Src.String()
	}
	if have != nil {
		diff.From = size(have.Size)
	}
	if diff.From == diff.To {
		diff.To += " (edited)"
	}
	switch {
	case f.isSecret():
		diff.To = secret.Placeholder
		if have != nil {
			diff.From = secret.Placeholder
		}
	case perms&othersRead != 0 && (have == nil || have.Perms&othersRead != 0):
		// Someone may ask once the check's own time is up.
		ctx = context.WithoutCancel(ctx)
		diff.Patch = func() string { return f.patch(ctx, host, have != nil) }
	}
	return diff
}

func size(n int64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}

func (f *File) patch(ctx context.Context, host *step.Host, exists bool) string {
	var before []byte
	oldName := "/dev/null"
	after, err := head(f.open(ctx, host))
	if err == nil && exists {
		oldName = f.Dest
		before, err = head(host.FS.Open(f.Dest))
	}
	if err != nil {
		return fmt.Sprintf("(not shown: %v)\n", err)
	}
	return unified(oldName, f.Dest, before, after)
}

func unified(oldName, newName string, before, after []byte) string {
	switch {
	case len(before) > maxPatchInput || len(after) > maxPatchInput:
		return fmt.Sprintf("(not shown: larger than %d MiB)\n", maxPatchInput>>20)
	case isBinary(before) || isBinary(after):
		return "(not shown: binary content)\n"
	}
	return udiff.Unified(oldName, newName, string(before), string(after))
}

// head reads what was just opened, far enough to tell if it is too large.
func head(source io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return io.ReadAll(io.LimitReader(source, maxPatchInput+1))
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data) }
