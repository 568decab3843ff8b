package step

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// MaxPatchInput is the size of the largest text that is compared line by line.
const MaxPatchInput = 1 << 20

// PrivatePatch stands in for the patch of a file that not everyone can read.
const PrivatePatch = "(not shown: not everyone can read the file; sensitive = false shows it)\n"

// Patch returns the Diff.Patch for giving a file a new text that holds no secret, or nil
// if the old one holds one.
func (h *Host) Patch(old TextFile, text []byte) func(public bool) string {
	if old.Info != nil && h.FS.HoldsSecret(old.Path) {
		return nil
	}
	private := old.Info != nil && h.IsPrivate(old.Path, *old.Info)
	return func(public bool) string {
		if private && !public {
			return PrivatePatch
		}
		return UnifiedDiff(old, text)
	}
}

// IsPrivate reports whether a secret may be the reason that not everyone can read a file.
// It is not while the file's group can read it, and it is still just as a step declared it.
func (h *Host) IsPrivate(dest string, have hostfs.Info) bool {
	const groupRead, worldRead = 0o040, 0o004
	return have.Perms&worldRead == 0 && (have.Perms&groupRead == 0 || !h.FS.Provenance(dest).Ours)
}

// UnifiedDiff compares a file with its new text. The caller knows that both may be shown.
func UnifiedDiff(old TextFile, text []byte) string {
	switch {
	case len(old.Data) > MaxPatchInput || len(text) > MaxPatchInput:
		return fmt.Sprintf("(not shown: larger than %d MiB)\n", MaxPatchInput>>20)
	case isBinary(old.Data) || isBinary(text):
		return "(not shown: binary content)\n"
	case secret.IsPrivateKey(old.Data) || secret.IsPrivateKey(text):
		return "(not shown: a private key)\n"
	}
	oldName := old.Path
	if old.Info == nil {
		oldName = "/dev/null"
	}
	return udiff.Unified(oldName, old.Path, maskCredentials(string(old.Data), string(text)), string(text))
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data) }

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
