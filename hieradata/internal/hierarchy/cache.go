package hierarchy

import (
	"sync"

	"github.com/lyraproj/hiera/api"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// A Cache holds what the hierarchies of one hiera.yaml have in common, whatever
// their scopes. The zero value is ready, and it is safe for concurrent use.
type Cache struct {
	once   sync.Once
	config config
	loaded api.Config
	err    error

	mu    sync.Mutex
	files map[cacheKey]content
}

// A cacheKey has the file's rank, because each of its values points to that.
type cacheKey struct {
	file tree.File
	json bool
}

func (c *Cache) get(key cacheKey) (content, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, ok := c.files[key]
	return cached, ok
}

func (c *Cache) put(key cacheKey, parsed content) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[cacheKey]content{}
	}
	c.files[key] = parsed
}
