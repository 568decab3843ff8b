package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

const defaultStall = 30 * time.Second

// ErrUnreachable matches an error that says the remote gave no answer, as
// opposed to an answer that refuses.
var ErrUnreachable = transfer.ErrOutage

// ErrDenied matches an error that says we cannot get in: the server refused our
// credentials, we refused its identity, or ours cannot be used.
var ErrDenied = errors.New("access is denied")

type deniedError struct{ error }

func (e deniedError) Unwrap() error      { return e.error }
func (deniedError) Is(target error) bool { return target == ErrDenied }

func unreachable(cause error) error {
	return &transfer.Outage{Cause: fmt.Errorf("cannot reach the server: %w", cause)}
}

// A Remote is a repository to fetch from.
type Remote struct {
	URL         URL
	Credentials Credentials
	// Stall is how long the server may stay silent. The default is 30 seconds.
	Stall time.Duration
	// Getenv finds the proxy settings. The default is os.Getenv.
	Getenv func(string) string
	// SpokeV2 is what Repository.SpokeV2 says of the last fetch. It saves a request.
	SpokeV2 bool
}

// A Session is one visit to a remote: a look at one ref, then at most one Fetch.
type Session struct {
	remote  Remote
	ref     string
	peer    peer
	listing *listing
}

// A peer is the other end of a session.
type peer interface {
	io.Closer
	// list returns at least the named refs. A name that ends in / stands for all below it.
	list(ctx context.Context, names []string) (*listing, error)
	// send fills the pack with what the request wants and its repository lacks.
	send(ctx context.Context, request request, pack *incomingPack) error
}

// Connect asks the remote about ref, which is a branch, a tag, a commit or "" for HEAD.
// The session ends when ctx does.
func (r Remote) Connect(ctx context.Context, ref string) (*Session, error) {
	peer, err := r.dial(ctx)
	if err != nil {
		return nil, r.scrub(err)
	}
	s := &Session{remote: r, ref: ref, peer: peer}
	names := namesFor(ref)
	s.listing, err = peer.list(ctx, names)
	if err == nil && len(names) > 0 && !slices.ContainsFunc(names, s.listing.has) && !MayAbbreviate(ref) {
		err = s.listTips(ctx) // to tell a missing ref from an empty repository
	}
	if err != nil {
		_ = peer.Close()
		return nil, r.scrub(err)
	}
	return s, nil
}

// listTips adds every branch and tag to the listing.
func (s *Session) listTips(ctx context.Context) error {
	if s.listing.hasTips {
		return nil
	}
	all, err := s.peer.list(ctx, []string{"HEAD", BranchPrefix, TagPrefix})
	if err == nil {
		all.hasTips, all.anyCommit, s.listing = true, s.listing.anyCommit, all
	}
	return err
}

// Close hangs up.
func (s *Session) Close() error { return s.peer.Close() }

func (r Remote) dial(ctx context.Context) (peer, error) {
	if r.URL.IsLocal() {
		return openLocalPeer(r.URL.path)
	}
	r.Stall = cmp.Or(r.Stall, defaultStall)
	if r.URL.IsSSH() {
		return &networkPeer{transport: &sshTransport{remote: r, watch: transfer.NewWatchdog(ctx)}}, nil
	}
	transport, err := newHTTPTransport(ctx, r)
	if err != nil {
		return nil, deniedError{err}
	}
	return &networkPeer{transport: transport, skipsGreeting: r.SpokeV2, patience: r.Stall / 10}, nil
}

// scrub hides credentials and control characters that a server may have echoed.
func (r Remote) scrub(err error) error {
	var known secret.Known
	known.Add(r.Credentials.Token)
	known.Add(r.URL.password)
	if !r.URL.IsSSH() && r.URL.password == "" && r.Credentials.Token == "" {
		known.Add(r.URL.user)
	}
	text := strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, known.Redact(err.Error()))
	return scrubbedError{text: text, cause: err}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e scrubbedError) Error() string        { return e.text }
func (e scrubbedError) Is(target error) bool { return errors.Is(e.cause, target) }
