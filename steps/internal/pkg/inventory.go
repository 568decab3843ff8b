package pkg

import (
	"maps"
	"slices"
)

// An inventory is what the package database holds, by qualified name.
type inventory struct {
	// entries has several for a name only under rpm, as for kernels.
	entries map[string][]entry
	// providers holds, by virtual name, the packages that are fully installed.
	providers map[string][]string
	// interrupted says that a transaction was begun and not finished.
	interrupted bool
	// digest changes whenever the database does. It is nil if nothing would tell.
	digest func() string
}

func newInventory(size int) *inventory {
	return &inventory{entries: make(map[string][]entry, size), providers: map[string][]string{}}
}

type entry struct {
	// version is empty if the package is not on the host.
	version string
	// unfinished is the word for a package that a transaction left half done.
	unfinished string
	// outgoing says of an unfinished package that the transaction was to remove it.
	outgoing bool
	// arch is set only under rpm.
	arch string
	held bool
}

func (e entry) present() bool { return e.version != "" }

func (e entry) String() string {
	switch {
	case !e.present():
		return "absent"
	case e.unfinished != "":
		return e.version + " (" + e.unfinished + ")"
	}
	return e.version
}

func (i *inventory) names() []string { return slices.Sorted(maps.Keys(i.entries)) }

func (i *inventory) provide(virtual, provider string) {
	i.providers[virtual] = append(i.providers[virtual], provider)
}

// isOnlyProvidedBy reports whether only provider makes virtual count as installed.
func (i *inventory) isOnlyProvidedBy(virtual, provider string) bool {
	providers := i.providers[virtual]
	return len(providers) > 0 && !i.find(virtual).present() &&
		!slices.ContainsFunc(providers, func(other string) bool { return other != provider })
}

func (i *inventory) find(name string) entry {
	if entries := i.entries[name]; len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return entry{}
}

// has reports whether name is fully installed, at a version that is wanted.
func (i *inventory) has(name string, wanted func(version string) bool) bool {
	return slices.ContainsFunc(i.entries[name], func(e entry) bool {
		return e.present() && e.unfinished == "" && wanted(e.version)
	})
}
