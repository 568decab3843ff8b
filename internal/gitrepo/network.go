package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	maxListingSize = 256 << 20
	// maxReasonSize bounds what is shown of a server's reason for a refusal.
	maxReasonSize = 1024
	// spokeV2File is in a git directory whose last fetch showed that the greeting can be skipped.
	spokeV2File = "hpt-agent-protocol-v2"
)

var errNotGit = errors.New("the server's answer is not git's; check the URL, and over SSH that its login scripts print nothing")

// A version of git's protocol, as GIT_PROTOCOL spells it.
type version string

const (
	version0 version = ""
	version2 version = "version=2"
)

// A transport carries git's upload-pack protocol: a greeting, then requests and
// their replies. It ends with the context that it was made with, and every wait
// on it has a limit.
type transport interface {
	io.Closer
	// greet offers version 2. The reply shows which version the server speaks.
	greet() (io.Reader, error)
	uploadPack(request []byte, spoken version) (io.Reader, error)
	// isStateless reports whether a request in version 2 needs no greeting before it.
	isStateless() bool
}

// A protocol is a conversation in the version that the server has chosen.
type protocol interface {
	list(names []string) (*listing, error)
	send(ctx context.Context, request request, pack *incomingPack) error
}

// A refusalError is what the server said as it hung up.
type refusalError string

func (e refusalError) Error() string { return "the server says: " + string(e) }

type networkPeer struct {
	transport transport
	// skipsGreeting makes a listing one request instead of two.
	skipsGreeting bool
	// patience is how soon such a request must fail for a greeting to be worth trying.
	patience time.Duration
	protocol protocol // nil until the server has greeted
}

func (p *networkPeer) Close() error { return p.transport.Close() }

func (p *networkPeer) list(ctx context.Context, names []string) (*listing, error) {
	if p.protocol == nil && p.skipsGreeting && len(names) > 0 {
		began := time.Now()
		found, err := (&protocolV2{transport: p.transport}).list(names)
		if err == nil || errors.Is(err, ErrDenied) || ctx.Err() != nil || errors.Is(err, ErrUnreachable) && time.Since(began) > p.patience {
			return found, err
		}
		// The repository may have moved, or its server no longer speak version 2.
	}
	if err := p.greet(); err != nil {
		return nil, err
	}
	return p.protocol.list(names)
}

func (p *networkPeer) send(ctx context.Context, req request, pack *incomingPack) error {
	if err := p.greet(); err != nil {
		return err
	}
	if err := p.protocol.send(ctx, req, pack); err != nil {
		return err
	}
	_, isV2 := p.protocol.(*protocolV2)
	pack.repo.noteV2(isV2 && p.transport.isStateless())
	return nil
}

// greet learns, once, which version the server speaks.
func (p *networkPeer) greet() error {
	if p.protocol != nil {
		return nil
	}
	reader, err := p.transport.greet()
	if err != nil {
		return err
	}
	var start bytes.Buffer
	packets := &packetReader{from: io.TeeReader(reader, &start)}
	first, err := packets.line()
	if strings.HasPrefix(first, "# service=") {
		if _, err = packets.line(); errors.Is(err, errFlush) {
			first, err = packets.line()
		}
	}
	switch {
	case first == "version 2":
		v2, err := greetV2(p.transport, &packetReader{from: io.LimitReader(reader, maxGreetingSize)})
		if err == nil {
			p.protocol = v2
		}
		return err
	case errors.Is(err, errNotGit):
		return err
	case err != nil && !errors.Is(err, errFlush):
		return fmt.Errorf("cannot list refs: %w", err)
	}
	v0, err := greetV0(p.transport, io.MultiReader(&start, reader))
	if err == nil {
		p.protocol = v0
	}
	return err
}

// peelFrom is listing.peel for a server, which says itself what its tags lead to.
func peelFrom(refs, peeled map[string]plumbing.Hash) func(string) (plumbing.Hash, error) {
	return func(name string) (plumbing.Hash, error) { return cmp.Or(peeled[name], refs[name]), nil }
}

// SpokeV2 reports whether r was last fetched in version 2, over HTTP and with no redirect.
func (r *Repository) SpokeV2() bool { return exists(r.common, spokeV2File) }

// noteV2 may fail, or be lost in a crash: a wrong note costs each poll one request.
func (r *Repository) noteV2(spoke bool) {
	switch {
	case spoke == r.SpokeV2():
	case spoke:
		_ = r.common.WriteFile(spokeV2File, nil, 0o644)
	default:
		_ = r.common.Remove(spokeV2File)
	}
}
