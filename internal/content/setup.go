package content

import (
	"maps"
	"slices"
)

// A Setup is what a compile has told a Store, which its steps rely on. It holds secrets.
type Setup struct {
	mustPin         bool
	resolvers       map[string]*resolver
	namedRelatively map[string]bool
	secrets         []string
}

// Setup returns the Store's. repeatable says that asking the same questions of a Store with
// that Setup would show any change to what this one has answered.
func (s *Store) Setup() (setup Setup, repeatable bool) {
	return Setup{s.MustPin, maps.Clone(s.resolvers), maps.Clone(s.namedRelatively), slices.Clone(s.configSecrets)}, !s.unrepeatable
}

// Restore makes the Store as it would be after the compile that gave setup. What was fetched stays.
func (s *Store) Restore(setup Setup) {
	s.MustPin, s.resolvers, s.namedRelatively = setup.mustPin, maps.Clone(setup.resolvers), maps.Clone(setup.namedRelatively)
	s.configSecrets = nil
	for _, text := range setup.secrets {
		s.addConfigSecret(text)
	}
}

// addConfigSecret is for a credential that a config gives, as opposed to one that is found
// whenever it is needed.
func (s *Store) addConfigSecret(text string) {
	if !slices.Contains(s.configSecrets, text) {
		s.configSecrets = append(s.configSecrets, text)
	}
	s.secrets().Add(text)
}
