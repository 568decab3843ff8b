package workload

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Tree has the content of files, by their relative paths.
type Tree map[string]string

// A Guard is a command that never runs, since Unless succeeds.
type Guard struct{ Name, Unless string }

// A Copy is a folder that is to hold a tree.
type Copy struct {
	Name, Path string
	Tree       Tree
}

// A Template has ten lines with the value of Key and the host's name, and ninety with neither.
type Template struct {
	Name, Path, Key string
	Value           int
}

// Text returns the template with two expressions, or their values, in place.
func (t Template) Text(value, hostname string) string {
	var text strings.Builder
	for line := range 10 {
		fmt.Fprintf(&text, "key%d = %s %s\n", line, value, hostname)
	}
	return text.String() + strings.Repeat("# a line of the usual length in a config file\n", 90)
}

// Origins are where the copies of a workload come from.
type Origins struct {
	// AppURL is a git repository, whose branch main the caller fills with App.
	AppURL string
	// ArchivePath is where the caller puts Archive.
	ArchivePath string
}

const (
	dataKeys = 1000
	// mirrorSource is the folder, beside a config, that mirrors copy.
	mirrorSource = "tree"
)

// Realistic returns a host such as people have: the packages, which are installed already, 30 guarded
// commands, 5 clones of 2,000 files, 3 archives of 20 MB, 2 mirrors of 500 files, and 100 templates
// that read from 1,000 keys of data.
func Realistic(root string, origins Origins, packages []string) (*Workload, error) {
	owner := Owner{"root", "root"}
	w := &Workload{Root: root, Origins: origins, Packages: packages, App: sourceTree(2000)}
	w.Folders = []Folder{{root, owner}, {root + "/templates", owner}}
	for i := range 30 {
		w.Guards = append(w.Guards, Guard{fmt.Sprintf("guard%d", i), fmt.Sprintf("grep -q root /etc/passwd # %d", i)})
	}
	copies := func(name string, count int, tree Tree) (made []Copy) {
		for i := range count {
			made = append(made, Copy{fmt.Sprintf("%s%d", name, i), fmt.Sprintf("%s/%s%d", root, name, i), tree})
		}
		return made
	}
	packed := randomTree(100, 200_000)
	w.Clones, w.Archives, w.Mirrors = copies("clone", 5, w.App), copies("archive", 3, packed), copies("mirror", 2, sourceTree(500))
	for i := range 100 {
		w.Templates = append(w.Templates, Template{fmt.Sprintf("t%d", i), fmt.Sprintf("%s/templates/t%d", root, i), fmt.Sprintf("k%d", i), i})
	}
	var err error
	w.Archive, err = pack(packed)
	return w, err
}

// ArchiveDigest returns the SHA-256 of Archive.
func (w *Workload) ArchiveDigest() string { return fmt.Sprintf("%x", sha256.Sum256(w.Archive)) }

// sourceTree has files of 9,600 bytes, fifty to a folder.
func sourceTree(files int) Tree {
	tree := Tree{}
	for i := range files {
		tree[fmt.Sprintf("d%d/f%d", i/50, i)] = strings.Repeat(fmt.Sprintf("%07d ", i), 1200)
	}
	return tree
}

func randomTree(files, size int) Tree {
	tree, random := Tree{}, rand.NewChaCha8([32]byte{})
	for i := range files {
		content := make([]byte, size)
		_, _ = random.Read(content) // it never fails
		tree[fmt.Sprintf("f%d", i)] = string(content)
	}
	return tree
}

func pack(tree Tree) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: FileMode, Size: int64(len(tree[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(tree[name])); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	err := compressor.Close()
	return packed.Bytes(), err
}

// Repository returns a config, and the data, templates and mirrored files that lie beside it.
func (w *Workload) Repository(config Config) Tree {
	files := Tree{string(config): w.Spell(config)}
	if len(w.Templates) == 0 {
		return files
	}
	for name, content := range w.Mirrors[0].Tree {
		files[mirrorSource+"/"+name] = content
	}
	pairs := make([]string, dataKeys)
	for i := range pairs {
		pairs[i] = fmt.Sprintf(`"k%d": %d`, i, i)
	}
	if config == CFEngine {
		files["data/common.json"] = "{\n" + strings.Join(pairs, ",\n") + "\n}\n"
	} else {
		files["data/common.yaml"] = strings.Join(pairs, "\n") + "\n"
		files["hiera.yaml"] = "version: 5\nhierarchy:\n  - {name: common, path: common.yaml}\n"
	}
	for _, t := range w.Templates {
		text := t.Text(`${hiera("`+t.Key+`")}`, "${facts.networking.hostname}")
		switch config {
		case Puppet:
			text = t.Text("<%= lookup('"+t.Key+"') %>", "<%= $facts['networking']['hostname'] %>")
		case CFEngine:
			text = t.Text("{{"+t.Key+"}}", "{{hostname}}")
		default:
		}
		files["templates/"+t.Name] = text
	}
	return files
}

// CloneIsCurrent returns the guard for a tool that has no resource for a clone. It asks
// the remote, and looks for edits, as hpt-agent does.
func (c Copy) CloneIsCurrent() string {
	return "cd " + c.Path + " 2>/dev/null && git ls-remote origin main | grep -q `git rev-parse HEAD` && git diff --quiet"
}
