package gitrepo

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// Each fetch adds a pack. Once there are mergeAtPacks, the smallest become one.
const (
	mergeAtPacks = 40
	mergedPacks  = 30
)

// mergeSmallPacks keeps a mirror's packs few, at a cost that does not grow with the large ones.
// The old packs go only once the new one is on disk.
func (r *Repository) mergeSmallPacks() error {
	if err := r.openStores(); err != nil || len(r.stores[0].packs) < mergeAtPacks {
		return err
	}
	packs, sizes := slices.Clone(r.stores[0].packs), map[*storedPack]int64{}
	for _, pack := range packs {
		info, err := r.stores[0].dir.Stat(pack.name)
		if err != nil {
			return err
		}
		sizes[pack] = info.Size()
	}
	slices.SortFunc(packs, func(a, b *storedPack) int { return cmp.Compare(sizes[a], sizes[b]) })
	packs = packs[:mergedPacks]
	merged, err := r.newIncomingPack()
	if err != nil {
		return err
	}
	defer merged.discard()
	for _, pack := range packs {
		if err := merged.copyPack(pack); err != nil {
			return err
		}
	}
	if err := merged.publish(); err != nil {
		return err
	}
	for _, pack := range packs {
		if name := strings.TrimSuffix(pack.name, ".pack"); name != merged.stored {
			err = errors.Join(err, r.common.Remove("objects/"+name+".pack"), r.common.Remove("objects/"+name+".idx"))
		}
	}
	return err
}

func (p *incomingPack) copyPack(from *storedPack) error {
	entries, err := from.index.Entries()
	if err != nil {
		return err
	}
	defer entries.Close()
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && !p.has(entry.Hash) {
			err = p.copyFrom(p.repo, entry.Hash)
		}
		if err != nil {
			return err
		}
	}
}
