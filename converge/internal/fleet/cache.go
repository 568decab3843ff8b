package fleet

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A fleetCache is the reports that the last command read. Each counts only
// while the bucket lists the same ETag, so a stale or lost cache costs only time.
type fleetCache struct {
	URL     string                  `json:"url"`
	Reports map[string]storedReport `json:"reports"`
	// Ancestors holds them once for each revision, and not for each host.
	Ancestors map[string][]string `json:"ancestors"`
}

// useCache loads the user's cache, and returns the function that saves it.
func (r *reportReader) useCache() (save func()) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return func() {}
	}
	path := filepath.Join(dir, "hpt-agent", "fleet-2.json")
	var cache fleetCache
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &cache) == nil && cache.URL == r.url {
		for key, s := range cache.Reports {
			s.Report.Ancestors = cache.Ancestors[s.Report.Revision]
			cache.Reports[key] = s
		}
		r.known = cache.Reports
	}
	return func() {
		if r.fetched > 0 {
			_ = r.saveCache(path)
		}
	}
}

func (r *reportReader) saveCache(path string) error {
	cache := fleetCache{URL: r.url, Reports: map[string]storedReport{}, Ancestors: map[string][]string{}}
	for key, s := range r.known {
		if len(s.Report.Ancestors) > len(cache.Ancestors[s.Report.Revision]) {
			cache.Ancestors[s.Report.Revision] = s.Report.Ancestors
		}
		if s.Report.Ancestors = nil; s.Fault == "" {
			cache.Reports[key] = s
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	data, err := json.Marshal(cache)
	if err != nil {
		return err
	}
	var files hostfs.FS
	defer files.InvalidateCache()
	return files.Write(path, bytes.NewReader(data), hostfs.WriteOptions{NewPerms: 0o600})
}
