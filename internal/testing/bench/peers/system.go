package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/testing/bench/workload"
)

// A system reads a host's state with no tool's help.
type system struct{ etc, managed string }

// A snapshot describes each thing by its name. What cannot be read is described
// by the error, and so shows as a difference.
type snapshot map[string]string

// differences lists where the host is not as the workload says. A path too many
// is one, and so is an unreadable one.
func (s system) differences(w *workload.Workload) []string {
	want, have := expected(w), s.paths()
	for name, account := range s.accounts() {
		if _, declared := want[name]; declared {
			have[name] = account
		}
	}
	return want.differences(have)
}

func (want snapshot) differences(have snapshot) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got, ok := have[name]; !ok {
			found = append(found, name+" is missing")
		} else if got != want[name] {
			found = append(found, fmt.Sprintf("%s is %s, not %s", name, got, want[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(have)) {
		if _, ok := want[name]; !ok {
			found = append(found, name+" should not exist")
		}
	}
	return found
}

// expected leaves out the packages, which were installed before any tool ran.
func expected(w *workload.Workload) snapshot {
	want, root := snapshot{}, workload.Owner{User: "root", Group: "root"}
	for _, name := range w.Groups {
		want["group "+name] = "present"
	}
	for _, user := range w.Users {
		want["user "+user.Name] = describeUser(workload.Shell, []string{user.Group})
	}
	for _, folder := range w.Folders {
		want[folder.Path] = describePath(fs.ModeDir|workload.FolderMode, folder.Owner, "")
	}
	for _, file := range w.Files {
		want[file.Path] = describePath(workload.FileMode, file.Owner, file.Content)
	}
	for _, link := range w.Links {
		want[link.Path] = describePath(fs.ModeSymlink|fs.ModePerm, root, link.Target)
	}
	for _, line := range w.Lines {
		want[line.Path] = describePath(workload.FileMode, root, line.Text+"\n")
	}
	for _, command := range w.Commands {
		want[command.Creates] = describePath(workload.FileMode, root, "")
	}
	hostname, _ := os.Hostname() // without one, every template differs
	for _, template := range w.Templates {
		want[template.Path] = describePath(workload.FileMode, root, template.Text(strconv.Itoa(template.Value), hostname))
	}
	for _, copied := range slices.Concat(w.Clones, w.Archives, w.Mirrors) {
		for name, content := range copied.Tree {
			path := filepath.Join(copied.Path, name)
			want[path] = describePath(workload.FileMode, root, content)
			want[filepath.Dir(path)] = describePath(fs.ModeDir|workload.FolderMode, root, "")
		}
		want[copied.Path] = describePath(fs.ModeDir|workload.FolderMode, root, "")
	}
	return want
}

func describeUser(shell string, groups []string) string { return fmt.Sprint(shell, " in ", groups) }

// describePath takes a file's content or a link's target.
func describePath(mode fs.FileMode, owner workload.Owner, content string) string {
	return fmt.Sprintf("%s %s:%s %.8x", mode, owner.User, owner.Group, sha256.Sum256([]byte(content)))
}

func (s system) accounts() snapshot {
	have, memberships := snapshot{}, map[string][]string{}
	for _, group := range s.entries("group", 4) {
		have["group "+group[0]] = "present"
		for member := range strings.SplitSeq(group[3], ",") {
			memberships[member] = append(memberships[member], group[0])
		}
	}
	for _, user := range s.entries("passwd", 7) {
		have["user "+user[0]] = describeUser(user[6], memberships[user[0]])
	}
	return have
}

// entries splits the well-formed lines of an account file.
func (s system) entries(file string, fields int) (found [][]string) {
	text, _ := os.ReadFile(filepath.Join(s.etc, file)) // then every account is missing
	for line := range strings.SplitSeq(string(text), "\n") {
		if entry := strings.Split(line, ":"); len(entry) == fields {
			found = append(found, entry)
		}
	}
	return found
}

func (s system) paths() snapshot {
	users, groups := namesByID(s.entries("passwd", 7)), namesByID(s.entries("group", 4))
	return survey([]string{s.managed}, func(path string, stat *unix.Stat_t) (string, error) {
		info, err := os.Lstat(path)
		if err != nil {
			return "", err
		}
		var content string
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		} else if info.Mode()&fs.ModeSymlink != 0 {
			content, err = os.Readlink(path)
		}
		owner := workload.Owner{User: users[strconv.Itoa(int(stat.Uid))], Group: groups[strconv.Itoa(int(stat.Gid))]}
		return describePath(info.Mode(), owner, content), err
	})
}

func namesByID(entries [][]string) map[string]string {
	names := map[string]string{}
	for _, entry := range entries {
		names[entry[2]] = entry[0]
	}
	return names
}

// stamps changes with any write, chmod or chown, even one that alters nothing.
func (s system) stamps() snapshot {
	roots := []string{s.managed}
	for _, file := range []string{"passwd", "shadow", "group", "gshadow"} {
		roots = append(roots, filepath.Join(s.etc, file))
	}
	return survey(roots, func(_ string, stat *unix.Stat_t) (string, error) {
		return fmt.Sprintf("inode %d changed at %d", stat.Ino, stat.Ctim.Nano()), nil
	})
}

// survey describes every path in roots, but for the records that git and hpt-agent keep there.
func survey(roots []string, describe func(path string, stat *unix.Stat_t) (string, error)) snapshot {
	have := snapshot{}
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			switch filepath.Base(path) {
			case ".git":
				return fs.SkipDir
			case ".hpt-archive":
				return nil
			}
			var stat unix.Stat_t
			if err == nil {
				err = unix.Lstat(path, &stat)
			}
			if err == nil {
				have[path], err = describe(path, &stat)
			}
			if err != nil {
				have[path] = err.Error()
			}
			return nil
		})
	}
	return have
}

// spoil changes one byte of a file, and keeps its inode, size and modification time.
func spoil(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	content[len(content)/2]++
	if err := os.WriteFile(path, content, 0); err != nil {
		return err
	}
	return os.Chtimes(path, info.ModTime(), info.ModTime())
}
