package state

import (
	"os"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// statCacheFile is sealed, since it has digests of secrets. The seal also shows any damage.
const statCacheFile = "stat-cache"

// StatCache returns what earlier runs have learned of the host's files, or nil if that is
// missing or damaged.
func (d Dir) StatCache(key secret.Key) *statcache.Cache {
	sealed, err := os.ReadFile(d.path(statCacheFile))
	if err != nil {
		return nil
	}
	return statcache.Decode(key.Unseal(string(sealed)))
}

// SaveStatCache is for the holder of the lock. If it fails, the next run only reads more.
func (d Dir) SaveStatCache(key secret.Key, cache *statcache.Cache) {
	_ = d.replace(statCacheFile, []byte(key.Seal(string(cache.Encode()))))
}
