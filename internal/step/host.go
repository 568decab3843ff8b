package step

import (
	"context"
	"io"
	"reflect"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Host is how steps reach the machine during one run. Steps run one at a time,
// so it is not safe for concurrent use.
type Host struct {
	FS      *hostfs.FS
	Proc    *proc.Runner
	Content *content.Store
	Secrets *secret.Known
	// Key makes digests that may be stored although their input is secret.
	Key secret.Key
	// Declared returns all that the config's steps claim, edit or make.
	Declared func() []Thing
	// Steps returns the config's steps, in run order.
	Steps func() []Step
	// Enforced returns the config's steps, less those that the run leaves out or holds.
	// It is for a kind whose steps make one whole.
	Enforced func() []Step
	// StepAt returns the config's step at an address, or nil.
	StepAt func(address string) Step
	// ClaimedBy returns the first of the config's steps that claims a thing, or nil.
	ClaimedBy func(Thing) Step
	// Orphans returns the addresses of the resources that have left the config and are
	// not removed yet. All local files count as one config.
	Orphans func() []string
	// Destroying says that the operator asked for these removals with the command destroy.
	Destroying bool
	// Monitor is set in the daemon. Until the next run, it calls intact every few seconds,
	// and starts a run early if that returns false. intact must be cheap, and must not use
	// the Host. A later call with the same key replaces it, and nil removes it.
	Monitor func(key string, intact func() bool)
	// StateDir and OwnFiles are the agent's own, and no step may sweep them away.
	StateDir string
	OwnFiles []string
	// Source is the server that the config was pulled from, if any.
	Source SourceAccess
	// Revision is the one that the config is from. It is empty for local files.
	Revision string
	// Commit identifies Revision together with the variables that it was given. While it stays the
	// same, nobody has asked for what a compile gives differently. It is empty for local files.
	Commit string
	// Confirmed says that the operator accepts the changes that no commit has asked for.
	Confirmed bool
	// Started is when the run began, and so the same in its rollback. It is zero for local files.
	Started time.Time
	// Retry says that the operator wants what failed before to be tried at once.
	Retry bool
	// Fallback says that the run enforces an earlier revision in place of the
	// newest: a rollback, or the runs after it. Nobody has asked for that
	// revision's one-time work again, so none is repeated.
	Fallback bool
	// Undoable says that the revision is new or on probation, and may yet be rolled back.
	Undoable bool
	// Pinned says that a ref holds the host at a revision beside the one that it has
	// reached, and will return to. Neither move repeats one-time work.
	Pinned bool
	// Inspecting says that no change will be applied, and that no command of the config
	// may run, not even a guard.
	Inspecting bool
	// Warn adds a warning to the current step's report.
	Warn func(message string)
	// Vet, if set, must pass the staged copy of every file that a step writes.
	// It is how the agent protects the files that it needs itself.
	Vet func(dest, staged string) error
	// Defer puts off work that would end the agent, such as restarting its
	// own unit, until the run is over and its report is saved. A rollback drops it.
	Defer func(Deferred)

	tables map[reflect.Type]table
	draft  *Draft
}

// Deferred is work for after the run. succeeded says that the run was whole and nothing failed.
type Deferred func(ctx context.Context, succeeded bool) error

// SourceAccess is the agent's own way into its source. Steps may use it only
// for the server that URL names.
type SourceAccess struct {
	URL        string
	Username   string
	TokenFile  string
	SSHKey     string // a path, as are the next two
	KnownHosts string
	CAFile     string
}

// table holds a *tableOf[T].
type table interface{ close() }

type tableOf[T any] struct{ value *T }

func (t tableOf[T]) close() {
	if closer, ok := any(t.value).(io.Closer); ok {
		_ = closer.Close() // tables only read, so nothing can be lost
	}
}

// Table returns the host's table of type T, calling load if it is not cached.
// This is how a kind reads in bulk: accounts or units once, not once a step.
// A table that is an io.Closer is closed when it is dropped.
func Table[T any](host *Host, load func() (*T, error)) (*T, error) {
	key := reflect.TypeFor[T]()
	if cached, ok := host.tables[key].(tableOf[T]); ok {
		return cached.value, nil
	}
	value, err := load()
	if err != nil {
		return nil, err
	}
	if host.tables == nil {
		host.tables = map[reflect.Type]table{}
	}
	host.tables[key] = tableOf[T]{value}
	return value, nil
}

// InvalidateCache drops all that is cached about the host. The engine calls it after
// every Apply and at the end of the run; an Apply that reads what it has just
// changed calls it too.
func (h *Host) InvalidateCache() {
	h.dropTables()
	h.FS.InvalidateCache()
}

func (h *Host) dropTables() {
	for _, cached := range h.tables {
		cached.close()
	}
	clear(h.tables)
}

// Text returns the text that value holds or refers to.
func (h *Host) Text(ctx context.Context, value TextOrRef) (string, error) {
	if value.Ref == nil {
		return value.Text, nil
	}
	text, err := h.Content.ReadText(ctx, *value.Ref)
	return string(text), err
}
