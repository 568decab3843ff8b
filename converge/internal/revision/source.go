// Package revision is the Resolve stage: it pulls the source, and says which revision
// the host is to try. It changes nothing on the host, and stores nothing but snapshots.
package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/source"
)

// MaxProbeTime is the longest that Probe waits.
const MaxProbeTime = 20 * time.Second

// NoSource is the error of a command that needs a source and has none.
func NoSource(configFile string) error {
	return fmt.Errorf("there is no source: run \"hpt-agent enroll URL\", set source in %s, or pass --source URL", configFile)
}

// A Source is the source of one command, as the agent config and the flags name it.
type Source struct {
	env     *runenv.Env
	options source.Options
	// identity has no revision. Its Source has no credentials.
	identity state.Enforced
	// foreign says that --source names another source than the config's.
	foreign bool
	// known is where the host stood before the command.
	known state.Revisions
	// upstream is set once the source has been pulled.
	upstream *source.Source
	// PullLimit, if set, is how long a pull may take.
	PullLimit time.Duration
}

// ErrSlowPull is the error of a pull that has passed its limit.
var ErrSlowPull = errors.New("the next try gets twice as long")

// NewSource touches neither the disk nor the network. Under [verify], what it pulls
// must follow from known.
func NewSource(env *runenv.Env, known state.Revisions) *Source {
	flags, config := env.Options, env.Settings
	s := &Source{env: env, known: known, options: source.Options{
		URL: cmp.Or(flags.Source, config.Source), Ref: cmp.Or(flags.Ref, config.Ref), Path: config.Path, Auth: config.Auth, S3: config.S3, Verify: config.Verify,
		Exclude: []string{string(env.State)}, Getenv: config.Getenv,
	}}
	s.identity = state.Enforced{Owner: state.Configured, Source: sourceName(s.options.URL), Path: config.Path}
	s.options.Floor = new(known.Verified[s.identity.Source])
	if flags.Source == "" || config.Source != "" && s.identity.Source == sourceName(config.Source) {
		return s
	}
	// The config's ref and path are for its own source.
	s.identity.Owner, s.identity.Path, s.options.Ref = state.Owner(s.identity.Source), ".", flags.Ref
	s.options.Path = s.identity.Path
	s.foreign = config.Source != ""
	if s.foreign && !sameServer(flags.Source, config.Source) {
		s.options.Auth.TokenFile = "" // it would be sent unasked
	}
	return s
}

// PeekSource is NewSource for a command that does not open the state.
func PeekSource(env *runenv.Env) *Source {
	known, _ := env.State.Revisions() // such a command binds nothing, and may not be root
	return NewSource(env, known)
}

// sourceName returns url without credentials, or "" if it is no source at all.
func sourceName(url string) string {
	opened, err := source.Open(source.Options{URL: url})
	if err != nil {
		return ""
	}
	return opened.String()
}

func sameServer(a, b string) bool {
	first, errA := gitrepo.ParseURL(a)
	second, errB := gitrepo.ParseURL(b)
	return errA == nil && errB == nil && first.SameServer(second)
}

// Required returns an error if no source is named.
func (s *Source) Required() error {
	if s.options.URL == "" {
		return NoSource(s.env.Settings.File)
	}
	return nil
}

// Identity says which source this is, and on whose behalf it is pulled. It has no revision.
func (s *Source) Identity() state.Enforced { return s.identity }

// Foreign reports whether the source is tried by hand beside the configured one.
func (s *Source) Foreign() bool { return s.foreign }

// OtherRef reports whether --ref overrides the ref of the configured source.
func (s *Source) OtherRef() bool {
	return s.identity.Owner == state.Configured && s.env.Options.Ref != "" && s.env.Options.Ref != s.env.Settings.Ref
}

// IsTrial reports whether --ref does so for a single run, after which the host goes on
// from where it was.
func (s *Source) IsTrial() bool { return s.OtherRef() && !s.env.Daemon }

// chooseCache gives a command that does not hold the lock a cache of its own.
func (s *Source) chooseCache() error {
	switch {
	case s.env.Locked():
		s.options.CacheDir = s.env.State.SourceCache()
		if s.env.State.LowOnRoom() {
			s.overflow()
		}
	case s.options.CacheDir == "":
		scratch, err := os.MkdirTemp("", "hpt-agent-")
		if err != nil {
			return err
		}
		s.options.CacheDir = scratch
		s.env.OnClose(func() { _ = os.RemoveAll(scratch) })
	}
	return nil
}

// overflow changes to the cache in memory, and reports whether that is a change.
func (s *Source) overflow() bool {
	dir, found := s.env.State.MakeOverflowCache()
	if !found || dir == s.options.CacheDir {
		return false
	}
	s.options.CacheDir = dir
	return true
}

// Pull returns the source's tip. If the state's disk has no room for that, it is kept in memory.
func (s *Source) Pull(ctx context.Context) (runenv.Tree, error) {
	if err := s.chooseCache(); err != nil {
		return runenv.Tree{}, err
	}
	if s.PullLimit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, s.PullLimit, ErrSlowPull)
		defer cancel()
	}
	tip, err := s.pull(ctx)
	if state.IsFull(err) && s.env.Locked() && s.overflow() {
		tip, err = s.pull(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), ErrSlowPull) {
		err = fmt.Errorf("cannot pull %s within %s; %w", s.identity.Source, s.PullLimit, ErrSlowPull)
	}
	return tip, err
}

func (s *Source) pull(ctx context.Context) (_ runenv.Tree, err error) {
	if s.upstream, err = source.Open(s.options); err != nil {
		return runenv.Tree{}, err
	}
	snapshot, err := s.upstream.Pull(ctx)
	if err != nil {
		return runenv.Tree{}, err
	}
	return treeAt(s.env, snapshot, s.identity.Path)
}

// PullEarlier returns a revision from the history of the tip that was pulled.
func (s *Source) PullEarlier(ctx context.Context, revision string) (runenv.Tree, error) {
	if s.upstream == nil {
		return runenv.Tree{}, fmt.Errorf("cannot pull revision %.12s: the source has not been pulled", revision)
	}
	if err := s.checkFollows(ctx, revision); err != nil {
		return runenv.Tree{}, err
	}
	snapshot, err := s.upstream.PullRevision(ctx, revision)
	if err != nil {
		return runenv.Tree{}, err
	}
	return treeAt(s.env, snapshot, s.identity.Path)
}

// Probe returns why the source is silent or does not let the agent in. Any other
// reply is an answer.
func (s *Source) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, MaxProbeTime)
	defer cancel()
	opened, err := source.Open(s.options)
	if err != nil {
		return err
	}
	if answered, err := opened.Probe(ctx); !answered {
		return err
	}
	return nil
}

// MovedFrom reports whether the source has another tip than revision. It pulls only
// if it cannot tell otherwise.
func (s *Source) MovedFrom(ctx context.Context, revision string) bool {
	if opened, err := source.Open(s.options); err != nil || opened.StillAt(ctx, revision) {
		return false
	}
	tip, err := s.Pull(ctx)
	return err == nil && tip.Revision != revision
}

// EnforcedTree opens the revision that the host enforces, offline. With no
// source named, that is the one that was enforced last.
func EnforcedTree(env *runenv.Env) (runenv.Tree, error) {
	known, err := env.State.Revisions()
	if err != nil {
		return runenv.Tree{}, err
	}
	s := NewSource(env, known)
	last, ok := known.Find(s.identity)
	if s.Required() != nil && len(known.Enforced) > 0 {
		last, ok = known.Enforced[0], true
	}
	if !ok {
		return runenv.Tree{}, fmt.Errorf("no revision is enforced in %s yet; run \"hpt-agent run --once\" first, or name the files to read", env.State)
	}
	return Cached(env, last.Snapshot())
}

// Cached opens a revision that an earlier pull has left in the state directory.
func Cached(env *runenv.Env, revision rollback.Revision) (runenv.Tree, error) {
	snapshot, err := source.CachedPath(env.State.SourceCache(), revision.ID, revision.Path)
	if err != nil {
		if overflow, found := env.State.OverflowCache(); found {
			snapshot, err = source.CachedPath(overflow, revision.ID, revision.Path)
		}
	}
	if err != nil {
		return runenv.Tree{}, err
	}
	return treeAt(env, snapshot, revision.Path)
}

func treeAt(env *runenv.Env, snapshot *source.Snapshot, path string) (runenv.Tree, error) {
	env.OnClose(func() { _ = snapshot.Close() })
	sub, err := snapshot.Sub(path)
	if err != nil {
		return runenv.Tree{}, err
	}
	env.OnClose(func() { _ = sub.Close() })
	return runenv.Tree{FS: sub.FS(), Dir: sub.Dir(), Revision: sub.Revision()}, nil
}
