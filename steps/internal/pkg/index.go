package pkg

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxIndexAge   = time.Hour
	maxConfigSize = 32 << 20

	// sourcesNote is the digest of the source files at the last good refresh.
	sourcesNote = "sources"
	// triedNote is that digest at the last try, and its time.
	triedNote        = "tried"
	upgradesNote     = "upgrades"
	hostUpgradesNote = "host-upgrades"
)

// sourcesChanged reports whether the index was made from other repository or
// key files than the host has now, or by someone else.
func (s *system) sourcesChanged() bool {
	return s.memo.Get(sourcesNote) != s.digestFiles(s.sourceFiles())
}

// refreshDue counts failed tries too, so that a server which is down is not
// asked by every run.
func (s *system) refreshDue() bool {
	sources, when, _ := strings.Cut(s.memo.Get(triedNote), " ")
	tried, err := time.Parse(time.RFC3339, when)
	return err != nil || time.Since(tried).Abs() >= maxIndexAge || sources != s.digestFiles(s.sourceFiles())
}

func (s *system) refreshIndex(ctx context.Context) error {
	defer s.invalidateCache()
	sources := s.digestFiles(s.sourceFiles())
	if err := s.memo.Set(triedNote, sources+" "+time.Now().UTC().Format(time.RFC3339)); err != nil {
		return err
	}
	if err := s.refresh(ctx); err != nil {
		return fmt.Errorf("cannot refresh the package index: %w%s", err, refreshRemedy(err))
	}
	return s.memo.Set(sourcesNote, sources)
}

// refreshRemedy goes by what apt or dnf printed.
func refreshRemedy(err error) string {
	switch {
	case outputOf(err) == "":
		return ""
	case printed(err, "' changed its '"):
		return `; if you expect that change, run "apt-get update --allow-releaseinfo-change" in an exec step before the packages`
	case printed(err, "NO_PUBKEY", "EXPKEYSIG", "Missing key", "GPG signature"):
		return "; install the repository's current key in an earlier step"
	}
	return "; bring the repository back, or correct or remove its entry in an earlier step"
}

// refreshHourly only warns of a failure, and leaves a busy package manager to
// the next run: what is installed is still the latest that is known.
func (s *system) refreshHourly(ctx context.Context) error {
	if s.ageChecked {
		return nil
	}
	s.ageChecked = true
	if !s.refreshDue() {
		return nil
	}
	if _, lock := s.lockHolder(); lock != "" {
		return nil
	}
	if err := s.refreshIndex(ctx); err != nil && ctx.Err() == nil {
		s.host.Warn(err.Error() + "; going by the old index of that repository for an hour")
	}
	return context.Cause(ctx)
}

// upgrades returns the version that each outdated package would get.
func (s *system) upgrades(ctx context.Context) (map[string]string, error) {
	if s.upgradable != nil {
		return s.upgradable, nil
	}
	all, err := s.installed(ctx)
	if err != nil {
		return nil, err
	}
	s.upgradable, err = s.listUpgrades(all, upgradesNote, "", func() (string, error) { return s.manager.upgrades(ctx, all) })
	return s.upgradable, err
}

// listUpgrades calls ask only if the packages, the index or the variant of the question have changed.
func (s *system) listUpgrades(all *inventory, note, variant string, ask func() (string, error)) (map[string]string, error) {
	key := ""
	if all.digest != nil {
		key = all.digest() + s.digestFiles(append(s.sourceFiles(), s.indexFiles()...)) + variant
	}
	lines, err := s.cached(note, key, ask)
	if err != nil {
		return nil, fmt.Errorf("cannot list upgrades: %w", err)
	}
	versions := map[string]string{}
	for line := range strings.Lines(lines) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		versions[name] = version
	}
	return versions, nil
}

// digestFiles covers the names and content of those files that can be read. It
// is keyed, because repository files may hold passwords.
func (s *system) digestFiles(paths []string) string {
	var parts []string
	for _, path := range paths {
		if sum, err := s.hashFile(path); err == nil {
			parts = append(parts, path, sum)
		}
	}
	return s.host.Key.Digest(parts...)
}

// hashFile reads a file only if it may have changed.
func (s *system) hashFile(path string) (string, error) {
	return s.host.FS.Derive("package files", path, func(file *os.File) (string, error) {
		sum := sha256.New()
		_, err := io.Copy(sum, file)
		return string(sum.Sum(nil)), err
	})
}

// namedIn returns the absolute paths that follow marker in any of files.
func (s *system) namedIn(files []string, marker string) []string {
	var paths []string
	for _, file := range files {
		text, _ := s.host.FS.ReadFile(file, maxConfigSize)
		for line := range strings.Lines(string(text)) {
			if !strings.Contains(strings.ToLower(line), marker) {
				continue
			}
			for spec := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=:,[]", r) }) {
				if filepath.IsAbs(spec) {
					paths = append(paths, filepath.Clean(spec))
				}
			}
		}
	}
	return paths
}

func glob(patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern) // the patterns are our own
		paths = append(paths, found...)
	}
	return paths
}
