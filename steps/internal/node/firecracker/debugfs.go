package firecracker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// An owner is a user and a group in the guest.
type owner struct{ uid, gid uint32 }

// debugfs runs the tool. It always exits with 0, so anything on standard error after its version
// line is a failure.
func (d disk) debugfs(ctx context.Context, script string, input *os.File, options ...string) (string, error) {
	printed, errorOutput, err := d.run(ctx, append(append([]string{d.tools.debugfs}, options...), diskArgument), script, input)
	if err != nil {
		return "", err
	}
	_, errorOutput, _ = strings.Cut(errorOutput, "\n")
	if strings.Contains(errorOutput, "File not found by ext2_lookup") {
		return "", fs.ErrNotExist
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(errorOutput), "\n"); first != "" {
		return "", errors.New("debugfs failed" + quoted(first))
	}
	return printed, nil
}

// debugfsWord refuses what could end a command of debugfs: some paths come from the image.
func debugfsWord(name string) (string, error) {
	if strings.ContainsFunc(name, func(r rune) bool { return r == '"' || unicode.IsControl(r) }) || len(name) > 1024 {
		return "", fmt.Errorf("the path %.100q holds a quote or a control character, or is too long", name)
	}
	return `"` + name + `"`, nil
}

func (d disk) ask(ctx context.Context, verb, name string) (string, error) {
	word, err := debugfsWord(name)
	if err != nil {
		return "", err
	}
	return d.debugfs(ctx, "", nil, "-R", verb+" "+word)
}

// kind returns the file's type as debugfs names it, such as "regular", or "" if it is missing.
// Symlinks are followed in its parents only.
func (d disk) kind(ctx context.Context, name string) (string, error) {
	status, err := d.ask(ctx, "stat", name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(status, "Type: ")
	kind, _, _ := strings.Cut(rest, " ")
	return kind, nil
}

// read returns "" for a file that is not there.
func (d disk) read(ctx context.Context, name string) (string, error) {
	kind, err := d.kind(ctx, name)
	if err != nil || kind == "" {
		return "", err
	}
	if kind != "regular" {
		return "", fmt.Errorf("%s is a %s; make it a plain file in the image", name, kind)
	}
	text, err := d.ask(ctx, "cat", name)
	if err == nil && len(text) >= driver.MaxRead {
		err = fmt.Errorf("%s has a mebibyte or more; shorten it in the image", name)
	}
	return text, err
}

// inside makes debugfs follow a link to a folder.
func inside(dir string) string { return strings.TrimSuffix(dir, "/") + "/." }

// makeDir leaves a folder that exists as it is. Missing parents are root's.
func (d disk) makeDir(ctx context.Context, name string, mode uint32, by owner) error {
	if kind, err := d.kind(ctx, inside(name)); err != nil || kind != "" || name == "/" {
		return err
	}
	if err := d.makeDir(ctx, path.Dir(name), 0o755, owner{}); err != nil {
		return err
	}
	const directory = 0o40000
	return d.add(ctx, name, "mkdir", directory|mode, by, nil)
}

// write replaces a file, or a link in its place. Missing parents are root's.
func (d disk) write(ctx context.Context, name, text string, mode uint32, by owner) error {
	if err := d.makeDir(ctx, path.Dir(name), 0o755, owner{}); err != nil {
		return err
	}
	input, err := os.CreateTemp(filepath.Dir(d.file.Name()), "input-")
	if err != nil {
		return err
	}
	defer input.Close()
	if _, err := input.WriteString(text); err != nil {
		return err
	}
	if err := os.Remove(input.Name()); err != nil {
		return err
	}
	const regular = 0o100000
	return d.add(ctx, name, "write "+inputArgument, regular|mode, by, input)
}

// add creates a file or folder from inside its parent, since older versions of debugfs treat a path
// as a single name.
func (d disk) add(ctx context.Context, name, verb string, mode uint32, by owner, input *os.File) error {
	old, err := d.kind(ctx, name)
	if err != nil {
		return err
	}
	parent, _ := debugfsWord(inside(path.Dir(name))) // kind has checked the full path
	base, _ := debugfsWord(path.Base(name))
	script := "cd " + parent + "\n"
	if old != "" {
		script += "rm " + base + "\n"
	}
	script += fmt.Sprintf("%s %s\nsif %[2]s mode 0%[3]o\nsif %[2]s uid %[4]d\nsif %[2]s gid %[5]d\n", verb, base, mode, by.uid, by.gid)
	if _, err := d.debugfs(ctx, script, input, "-w", "-f", "-"); err != nil {
		return fmt.Errorf("cannot write %s (if the image is full, raise its size): %w", name, err)
	}
	return nil
}
