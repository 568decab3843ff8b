package file

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const maxPatchInput = 1 << 20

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
	case !private.secret && perms&othersRead != 0 && (have == nil || mayShow(host, f.Dest, *have)):
		// Someone may ask once the check's own time is up.
		ctx = context.WithoutCancel(ctx)
		diff.Patch = func() string { return f.patch(ctx, host, have != nil) }
	}
	return diff
}

// mayShow reports whether a patch may quote what a file holds now. A file that is closed to
// some, and whose content no step has declared, may have been closed for a secret.
func mayShow(host *step.Host, dest string, have hostfs.Info) bool {
	holdsSecret, known := host.FS.HoldsSecret(dest)
	if known {
		return !holdsSecret && have.Perms&othersRead != 0
	}
	return have.Perms&worldRead != 0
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
	case secret.IsPrivateKey(before) || secret.IsPrivateKey(after):
		return "(not shown: a private key)\n"
	}
	return udiff.Unified(oldName, newName, maskCredentials(string(before), string(after)), string(after))
}

// credential matches a setting such as password=x, up to its value.
var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:password|passphrase|[_.-]pass|secret|token|(?:api|access|secret)[_.-]?key)["']?(?:\s*[=:]>?\s*|[ \t]+)`)
})

// maskCredentials hides what looks like a credential in the lines that are to go. The config
// no longer has such a value, so nothing else knows it for a secret.
func maskCredentials(before, after string) string {
	staying := map[string]bool{}
	for line := range strings.Lines(after) {
		staying[line] = true
	}
	var masked strings.Builder
	for line := range strings.Lines(before) {
		if !staying[line] {
			line = secret.MaskURLs(line)
			if at := credential().FindStringIndex(line); at != nil && strings.TrimSpace(line[at[1]:]) != "" {
				line = line[:at[1]] + secret.Placeholder + "\n"
			}
		}
		masked.WriteString(line)
	}
	return masked.String()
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
