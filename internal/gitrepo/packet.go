package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The packets that hold no data, as gitprotocol-v2(5) names them.
const (
	flushPacket = "0000"
	delimPacket = "0001"
)

const packetHeaderSize = len(flushPacket)

var (
	errFlush      = errors.New("the server's reply ends too soon")
	errDelim      = errors.New("the server's reply has an unexpected section")
	errReplyIsCut = errors.New("the server's reply is cut short")
)

// An errorPacket is a server's reason for ending the conversation.
type errorPacket string

func (e errorPacket) Error() string { return string(e[:min(len(e), maxReasonSize)]) }

func appendPacket(message []byte, line string) []byte {
	return fmt.Appendf(message, "%04x%s\n", packetHeaderSize+len(line)+1, line)
}

// A packetReader reads git's pkt-line format, and never beyond the packet that it returns.
type packetReader struct {
	from   io.Reader
	header [packetHeaderSize]byte
	buffer []byte
}

// next returns data that lasts until the next call, or errFlush or errDelim for those packets.
func (r *packetReader) next() ([]byte, error) {
	if err := r.fill(r.header[:]); err != nil {
		return nil, err
	}
	length, err := strconv.ParseUint(string(r.header[:]), 16, 16)
	size := int(length) - packetHeaderSize
	switch {
	case string(r.header[:]) == flushPacket:
		return nil, errFlush
	case string(r.header[:]) == delimPacket:
		return nil, errDelim
	case err != nil || size < 0:
		return nil, errNotGit
	}
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	if err := r.fill(r.buffer); err != nil {
		return nil, err
	}
	if reason, failed := bytes.CutPrefix(r.buffer, []byte("ERR ")); failed {
		return nil, errorPacket(bytes.TrimSpace(reason))
	}
	return r.buffer, nil
}

func (r *packetReader) fill(data []byte) error {
	_, err := io.ReadFull(r.from, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errReplyIsCut
	}
	return err
}

func (r *packetReader) line() (string, error) {
	data, err := r.next()
	return strings.TrimSuffix(string(data), "\n"), err
}

// A sidebandReader reads the pack out of packets that also carry progress and errors.
type sidebandReader struct {
	packets *packetReader
	rest    []byte
}

func (r *sidebandReader) Read(p []byte) (int, error) {
	const dataBand, errorBand = 1, 3
	for len(r.rest) == 0 {
		packet, err := r.packets.next()
		switch {
		case errors.Is(err, errFlush):
			return 0, io.EOF
		case err != nil:
			return 0, err
		case len(packet) == 0:
		case packet[0] == dataBand:
			r.rest = packet[1:]
		case packet[0] == errorBand:
			return 0, errorPacket(bytes.TrimSpace(packet[1:]))
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
