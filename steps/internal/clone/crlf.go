package clone

import (
	"bytes"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/gitattributes"
)

const (
	attributesFile = ".gitattributes"
	maxTextSize    = 8 << 20
)

// crlfRules are the lines of the top .gitattributes that set eol. Git writes
// the files that they mark with CRLF, which must not pass for a local edit.
type crlfRules []gitattributes.MatchAttribute

func readCRLFRules(root *os.Root) crlfRules {
	var rules crlfRules
	for line := range strings.Lines(string(readSmall(root, attributesFile))) {
		if !strings.Contains(line, "eol=") {
			continue // the library panics on a line that is only ""
		}
		rule, err := gitattributes.ParseAttributesLine(line, nil, false)
		// A pattern that ends in a slash matches no file, and makes the library panic.
		if err == nil && rule.Pattern != nil && !strings.HasSuffix(rule.Name, "/") {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (r crlfRules) apply(name string) bool {
	crlf := false
	for _, rule := range r {
		for _, attribute := range rule.Attributes {
			if attribute.Name() == "eol" && rule.Pattern.Match(strings.Split(name, "/")) {
				crlf = attribute.Value() == "crlf"
			}
		}
	}
	return crlf
}

// hashWithLF returns the zero hash for a file that has no CRLF.
func hashWithLF(dir *os.Root, name string) plumbing.Hash {
	text := readSmall(dir, name)
	if !bytes.Contains(text, []byte("\r\n")) {
		return plumbing.ZeroHash
	}
	return plumbing.ComputeHash(plumbing.BlobObject, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
}

// readSmall returns nothing if it cannot return all, which leaves files to be
// compared byte for byte.
func readSmall(dir *os.Root, name string) []byte {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxTextSize {
		return nil
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return nil
	}
	return text
}
