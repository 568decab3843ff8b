package file

import (
	"context"
	"fmt"
	"io"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// contentDiff describes a change of content. have is nil for a new file, and
// perms is the mode that the file will have.
func (f *File) contentDiff(ctx context.Context, host *step.Host, have *hostfs.Info, perms uint32, private privacy) step.Diff {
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
	case !private.known && (have == nil || !host.FS.HoldsSecret(f.Dest)):
		closed := private.secret || perms&othersRead == 0 || have != nil && host.IsPrivate(f.Dest, *have)
		// Patch may be called after the check's context has ended.
		ctx = context.WithoutCancel(ctx)
		diff.Patch = func(public bool) string {
			if closed && !public {
				return step.PrivatePatch
			}
			return f.patch(ctx, host, have)
		}
	}
	return diff
}

func size(n int64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}

func (f *File) patch(ctx context.Context, host *step.Host, have *hostfs.Info) string {
	old := step.TextFile{Path: f.Dest, Info: have}
	text, err := head(f.open(ctx, host))
	if err == nil && have != nil {
		old.Data, err = head(host.FS.Open(f.Dest))
	}
	if err != nil {
		return fmt.Sprintf("(not shown: %v)\n", err)
	}
	return step.UnifiedDiff(old, text)
}

// head reads what was just opened, far enough to tell if it is too large.
func head(source io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return io.ReadAll(io.LimitReader(source, step.MaxPatchInput+1))
}
