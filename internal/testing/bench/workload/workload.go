// Package workload describes one host's worth of resources, and spells it for
// hpt-agent, Puppet, Ansible and CFEngine. It runs none of them.
package workload

import (
	_ "embed"
	"fmt"
	"strings"
)

// What the resources of a kind have in common.
const (
	Shell      = "/bin/bash"
	FolderMode = 0o755
	FileMode   = 0o644
)

// minimalSystem names the packages that every Debian 12 system has.
//
//go:embed packages.txt
var minimalSystem string

// A Workload lists resources in an order that converges in one pass.
type Workload struct {
	// Root is the first folder, which holds all the others.
	Root string

	Groups   []string
	Users    []User
	Folders  []Folder
	Files    []File
	Links    []Link
	Lines    []Line
	Commands []Command
	Packages []string

	// Only a Realistic workload has the rest, and it is spelt only for TOML, Puppet and CFEngine.
	Guards                    []Guard
	Clones, Archives, Mirrors []Copy
	Templates                 []Template
	Origins
	App     Tree
	Archive []byte
}

// A User has Shell, and is a member of Group besides its own.
type User struct{ Name, Group string }

// An Owner is the user and the group of a path.
type Owner struct{ User, Group string }

// A Folder has FolderMode.
type Folder struct {
	Path string
	Owner
}

// A File has FileMode.
type File struct {
	Path, Content string
	Owner
}

// A Link is symbolic.
type Link struct{ Path, Target string }

// A Line is kept in a file, which is created for it.
type Line struct{ Path, Text string }

// A Command runs only while the file that it creates is missing.
type Command struct{ Name, Creates string }

// Line returns the command line.
func (c Command) Line() string { return "/usr/bin/touch " + c.Creates }

// New returns size resources below root. Each hundred has 2 groups, 3 users, 10
// folders, 70 files of 1 KiB, 5 links, 5 lines, 4 guarded commands and a package
// that is installed already, or one more file once those run out.
func New(root string, size int) (*Workload, error) {
	if size <= 0 || size%100 != 0 {
		return nil, fmt.Errorf("cannot make a workload of %d resources: the size must be a positive multiple of 100", size)
	}
	w, packages := &Workload{Root: root}, strings.Fields(minimalSystem)
	w.Packages = packages[:min(size/100, len(packages))]
	for block := range size / 100 {
		w.addHundred(block)
	}
	return w, nil
}

func (w *Workload) addHundred(block int) {
	group := func(i int) string { return fmt.Sprintf("benchg%d", 2*block+i%2) }
	user := func(i int) string { return fmt.Sprintf("benchu%d", 3*block+i%3) }
	for i := range 2 {
		w.Groups = append(w.Groups, group(i))
	}
	for i := range 3 {
		w.Users = append(w.Users, User{user(i), group(i)})
	}
	for i := range 10 {
		path := w.Root
		if len(w.Folders) > 0 {
			path = fmt.Sprintf("%s/d%d", w.Root, len(w.Folders))
		}
		w.Folders = append(w.Folders, Folder{path, Owner{user(i), group(i)}})
	}
	folders, files := w.Folders[10*block:], 70
	if block >= len(w.Packages) {
		files++
	}
	for i := range files {
		folder := folders[i%10]
		w.Files = append(w.Files, File{fmt.Sprintf("%s/f%d.conf", folder.Path, i), content(block, i), folder.Owner})
	}
	for i, folder := range folders[:5] {
		w.Links = append(w.Links, Link{folder.Path + "/link", fmt.Sprintf("%s/f%d.conf", folder.Path, i)})
		w.Lines = append(w.Lines, Line{folder.Path + "/lines.conf", fmt.Sprintf("option_%d_%d = on", block, i)})
	}
	for _, folder := range folders[:4] {
		w.Commands = append(w.Commands, Command{fmt.Sprintf("exec%d", len(w.Commands)), folder.Path + "/done"})
	}
}

// content is 32 lines of 32 bytes, unlike any other file's.
func content(block, file int) string {
	var text strings.Builder
	for line := range 32 {
		fmt.Fprintf(&text, "setting_%02d = block%05d.file%03d\n", line, block, file)
	}
	return text.String()
}
