package deploy

import (
	"cmp"

	"github.com/hpt-agent/hpt-agent/converge/internal/kept"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// keptSteps returns where the run finds and leaves its compiled steps. A plan always compiles.
func keptSteps(env *runenv.Env, store *state.Store, mode Mode, memory Memory) *kept.Cache {
	if mode == Plan || !env.Locked() {
		return nil
	}
	inFile := kept.InFile(env.State.KeptSteps(), store.Key())
	cache := cmp.Or(memory.Kept, inFile)
	if env.Full() {
		cache.Forget()
		inFile.Forget() // so that on a daemon's host, a single run's file does not stay for good
	}
	return cache
}
