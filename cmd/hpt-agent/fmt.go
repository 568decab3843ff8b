package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

func (c *cli) fmtCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "fmt [DIR | FILE]...",
		Short: "Lay out HCL configs in the standard way",
		Long: "Lay out the .hcl and .tf files below DIR, or else the working directory, and list those that changed.\n" +
			"It passes over links, hidden files and folders, and the folders called files or templates, whose\n" +
			"content is for hosts. If any file does not parse, it changes none.",
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			return c.format(paths, check)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "change nothing, and exit with 1 if a file would change")
	return cmd
}

// A formatting is the result of fmt.
type formatting struct {
	// Files are those whose layout is, or was, not the standard one.
	Files       []string              `json:"files"`
	Diagnostics []converge.Diagnostic `json:"diagnostics"`
}

func (c *cli) format(paths []string, check bool) error {
	files, err := hclFiles(paths)
	if err != nil {
		return err
	}
	result, texts := formatting{Files: []string{}, Diagnostics: []converge.Diagnostic{}}, map[string][]byte{}
	for _, file := range files {
		saved, err := readSaved(file)
		if err != nil {
			return err
		}
		text, diagnostics := converge.Format(file, saved)
		result.Diagnostics = append(result.Diagnostics, diagnostics...)
		if len(diagnostics) == 0 && !bytes.Equal(text, saved) {
			result.Files, texts[file] = append(result.Files, file), text
		}
	}
	if !check && len(result.Diagnostics) > 0 {
		result.Files = []string{}
	}
	for _, file := range result.Files {
		if !check {
			if err := rewrite(file, texts[file]); err != nil {
				return fmt.Errorf("cannot format %s: %w", file, err)
			}
		}
		if !c.json {
			c.printf("%s\n", oneLine(file))
		}
	}
	if c.printDiagnostics(result.Diagnostics); c.json {
		c.printJSON(result)
	}
	switch {
	case len(result.Diagnostics) > 0:
		return exitFailed
	case check && len(result.Files) > 0:
		c.printError(count(len(result.Files), "file") + ` would change; run "hpt-agent fmt"`)
		return exitFailed
	}
	return nil
}

// hclFiles returns the files that are named, and those below the folders that are.
func hclFiles(paths []string) (files []string, err error) {
	isHCL := func(name string) bool {
		return slices.Contains([]string{".hcl", ".tf"}, strings.ToLower(filepath.Ext(name)))
	}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, fmt.Errorf("cannot format: %w", err)
		case info.Mode().IsRegular() && isHCL(path):
			files = append(files, filepath.Clean(path))
			continue
		case !info.IsDir():
			return nil, fmt.Errorf("cannot format %s: only .hcl and .tf files are formatted", path)
		}
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			hidden := strings.HasPrefix(entry.Name(), ".")
			if entry.IsDir() && (hidden || entry.Name() == "files" || entry.Name() == "templates") {
				return fs.SkipDir
			}
			if entry.Type().IsRegular() && !hidden && isHCL(name) {
				files = append(files, filepath.Join(path, name))
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("cannot format %s: %w", path, err)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// readSaved reads just enough of a file that is too large for Format to refuse it.
func readSaved(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, input.MaxSize+1))
}

// rewrite replaces a file whole. It keeps its owner and mode, and the links to it.
func rewrite(path string, text []byte) error {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return err
	}
	var host hostfs.FS
	return host.Write(path, bytes.NewReader(text), hostfs.WriteOptions{NewPerms: 0o644})
}
