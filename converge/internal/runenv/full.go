package runenv

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// Full reports whether the command is to trust nothing that earlier runs have cached, and
// to fill the caches anew. That is so if it was asked for, an hour after the last such run,
// and after a reboot, an upgrade or a step of the clock. The answer holds once the state is open.
func (e *Env) Full() bool { return e.Options.Full || e.statCacheExpired }

// openStatCache gives FS what earlier runs have learned of the host's files, unless the
// daemon has given it that already. A full run starts with nothing.
func (e *Env) openStatCache(store *state.Store) {
	if e.FS.StatCache == nil && !e.Options.Full {
		e.FS.StatCache = e.State.StatCache(store.Key())
	}
	if e.statCacheExpired = e.FS.StatCache.Expired(); e.Full() {
		e.FS.StatCache = statcache.New()
	}
}

// saveStatCacheOnClose is for a command that holds the lock, and may write.
func (e *Env) saveStatCacheOnClose(store *state.Store) {
	key := store.Key()
	e.OnClose(func() {
		if e.FS.StatCache.WorthSaving() {
			e.State.SaveStatCache(key, e.FS.StatCache)
		}
	})
}
