package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// A protocolV0 is a conversation in version 0 of git's protocol: the server greets
// with all its refs, and then answers one request.
type protocolV0 struct {
	transport transport
	greeting  *packp.AdvRefs
}

func greetV0(transport transport, reader io.Reader) (*protocolV0, error) {
	greeting := packp.NewAdvRefs()
	err := greeting.Decode(bufio.NewReader(io.LimitReader(reader, maxListingSize)))
	switch {
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return nil, errNotGit
	case errors.As(err, new(*packp.ErrUnexpectedData)):
		return nil, fmt.Errorf("cannot read the list of refs (SHA-256 repositories are not supported): %.200w", err)
	case err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs):
		return nil, fmt.Errorf("cannot list refs: %w", err)
	}
	return &protocolV0{transport: transport, greeting: greeting}, nil
}

func (p *protocolV0) list([]string) (*listing, error) {
	greeting := p.greeting
	found := &listing{
		refs: greeting.References, peel: peelFrom(greeting.References, greeting.Peeled), hasTips: true,
		anyCommit: greeting.Capabilities.Supports(capability.AllowReachableSHA1InWant),
	}
	if greeting.Head != nil {
		found.refs["HEAD"] = *greeting.Head
	}
	for _, link := range greeting.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:"); ok {
			found.headBranch = branch
		}
	}
	return found, nil
}

func (p *protocolV0) send(ctx context.Context, req request, pack *incomingPack) error {
	message, err := p.compose(req)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	err = errors.Join(message.UploadRequest.Encode(&body), message.UploadHaves.Encode(&body, false), pktline.NewEncoder(&body).EncodeString("done\n"))
	if err != nil {
		return fmt.Errorf("cannot write the request: %w", err)
	}
	reader, err := p.transport.uploadPack(body.Bytes(), version0)
	if err != nil {
		return err
	}
	// Told of multi_ack, go-git reads the same way, but blames it for every error.
	plain := packp.NewUploadPackRequest()
	plain.Depth = message.Depth
	reply := packp.NewUploadPackResponse(plain)
	if err := reply.Decode(io.NopCloser(reader)); err != nil {
		return fmt.Errorf("cannot fetch: %w", err)
	}
	pack.shallows, pack.unshallows = reply.Shallows, reply.Unshallows
	if message.Depth.IsZero() {
		pack.shallows = p.greeting.Shallows
	}
	if message.Capabilities.Supports(capability.Sideband64k) {
		return pack.receive(ctx, sideband.NewDemuxer(sideband.Sideband64k, reply))
	}
	return pack.receive(ctx, reply)
}

func (p *protocolV0) compose(req request) (*packp.UploadPackRequest, error) {
	message := packp.NewUploadPackRequest()
	message.Wants = req.wants
	offered := p.greeting.Capabilities
	// Azure DevOps insists on multi_ack. It costs nothing, as we say "done" at once.
	for _, name := range []capability.Capability{
		capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.ThinPack,
		capability.IncludeTag, capability.NoProgress, capability.Shallow,
	} {
		if !offered.Supports(name) {
			continue
		}
		if err := message.Capabilities.Set(name); err != nil {
			return nil, fmt.Errorf("cannot ask for %s: %w", name, err)
		}
	}
	switch {
	case offered.Supports(capability.Shallow):
		message.Haves, message.Shallows, message.Depth = req.haves, req.shallows, packp.DepthCommits(req.depth)
	case len(req.shallows) == 0:
		// Otherwise this server would take a have for all the history behind it.
		message.Haves = req.haves
	}
	return message, nil
}
