package secret

import (
	"maps"
	"slices"
)

// Tee returns a Known that stands for k in every way, and also lists what is added through it.
func (k *Known) Tee() *Known { return &Known{behind: k, added: map[string]bool{}} }

// Added returns what a Tee was given.
func (k *Known) Added() []string {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.Sorted(maps.Keys(k.added))
}

func (k *Known) handOn(text string) {
	k.mu.Lock()
	k.added[text] = true
	k.mu.Unlock()
	k.behind.Add(text)
}
