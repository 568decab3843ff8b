package gitrepo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const maxGreetingSize = 1 << 20

// errDeclined matches the failure of a fetch that the server answered, but with no pack.
var errDeclined = errors.New("the server sends no pack")

type declinedError struct{ error }

func (e declinedError) Unwrap() error      { return e.error }
func (declinedError) Is(target error) bool { return target == errDeclined }

// A protocolV2 is a conversation as gitprotocol-v2(5) describes it: the server greets
// with its capabilities, and lists only the refs that it is asked for.
type protocolV2 struct {
	transport transport
	// shallow says that the server can cut history.
	shallow bool
}

// greetV2 reads the capabilities that follow the version.
func greetV2(transport transport, packets *packetReader) (*protocolV2, error) {
	p := &protocolV2{transport: transport}
	for {
		line, err := packets.line()
		switch name, value, _ := strings.Cut(line, "="); {
		case errors.Is(err, errFlush):
			return p, nil
		case err != nil:
			return nil, fmt.Errorf("cannot list refs: %w", err)
		case name == "fetch":
			p.shallow = slices.Contains(strings.Fields(value), "shallow")
		case name == "object-format" && value != "sha1":
			return nil, fmt.Errorf("the repository's object format is %.20q; SHA-256 repositories are not supported", value)
		}
	}
}

func (p *protocolV2) call(command string, arguments []string) (io.Reader, error) {
	message := append(appendPacket(nil, "command="+command), delimPacket...)
	for _, argument := range arguments {
		message = appendPacket(message, argument)
	}
	return p.transport.uploadPack(append(message, flushPacket...), version2)
}

func (p *protocolV2) list(names []string) (*listing, error) {
	refs, peeled := map[string]plumbing.Hash{}, map[string]plumbing.Hash{}
	found := &listing{refs: refs, peel: peelFrom(refs, peeled), anyCommit: true}
	if len(names) == 0 {
		return found, nil // with no prefix, the server would list everything
	}
	arguments := []string{"peel", "symrefs"}
	for _, name := range names {
		arguments = append(arguments, "ref-prefix "+name)
	}
	reply, err := p.call("ls-refs", arguments)
	if err != nil {
		return nil, err
	}
	packets := &packetReader{from: bufio.NewReader(io.LimitReader(reply, maxListingSize))}
	for {
		line, err := packets.line()
		if errors.Is(err, errFlush) {
			return found, nil
		} else if err == nil {
			err = addRef(line, found, peeled)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list refs: %w", err)
		}
	}
}

// addRef reads one line of a listing: a hash, a name and attributes.
func addRef(line string, found *listing, peeled map[string]plumbing.Hash) error {
	fields := strings.Split(line, " ")
	if len(fields) < 2 || !plumbing.IsHash(fields[0]) {
		return fmt.Errorf("%.100q is no ref", line)
	}
	hash, name := plumbing.NewHash(fields[0]), fields[1]
	found.refs[name] = hash
	for _, attribute := range fields[2:] {
		switch key, value, _ := strings.Cut(attribute, ":"); {
		case key == "peeled" && plumbing.IsHash(value):
			peeled[name] = plumbing.NewHash(value)
		case key == "symref-target" && name == "HEAD":
			found.headBranch, found.refs[value] = value, hash
		}
	}
	return nil
}

func (p *protocolV2) send(ctx context.Context, req request, pack *incomingPack) error {
	reply, err := p.call("fetch", p.compose(req))
	packets := &packetReader{from: bufio.NewReader(reply)}
	if err == nil {
		if err = readUpToPack(packets, pack); err != nil {
			err = fmt.Errorf("cannot fetch: %w", err)
		}
	}
	switch {
	case err == nil:
		return pack.receive(ctx, &sidebandReader{packets: packets})
	case errors.Is(err, ErrUnreachable), errors.Is(err, ErrDenied), ctx.Err() != nil:
		return err
	}
	return declinedError{err}
}

func (p *protocolV2) compose(req request) []string {
	arguments := []string{"thin-pack", "ofs-delta", "include-tag", "no-progress"}
	add := func(word string, hashes []plumbing.Hash) {
		for _, hash := range hashes {
			arguments = append(arguments, word+" "+hash.String())
		}
	}
	add("want", req.wants)
	if p.shallow {
		add("shallow", req.shallows)
		if req.depth > 0 {
			arguments = append(arguments, "deepen "+strconv.Itoa(req.depth))
		}
	}
	// A server that cannot be told of our edge would take a have for all the history behind it.
	if p.shallow || len(req.shallows) == 0 {
		add("have", req.haves)
	}
	return append(arguments, "done")
}

// readUpToPack notes where the history that is coming ends, and passes over other sections.
func readUpToPack(packets *packetReader, pack *incomingPack) error {
	for size := 0; size < maxListingSize; {
		line, err := packets.line()
		size += packetHeaderSize + len(line)
		switch word, hash, _ := strings.Cut(line, " "); {
		case errors.Is(err, errDelim):
		case err != nil:
			return err
		case line == "packfile":
			return nil
		case word == "shallow" && plumbing.IsHash(hash):
			pack.shallows = append(pack.shallows, plumbing.NewHash(hash))
		case word == "unshallow" && plumbing.IsHash(hash):
			pack.unshallows = append(pack.unshallows, plumbing.NewHash(hash))
		}
	}
	return errNotGit
}
