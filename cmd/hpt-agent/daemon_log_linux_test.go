package main

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestTheJournalGetsEscapedText(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	if err := os.MkdirAll("/run/systemd/journal", 0o755); err != nil {
		t.Fatal(err)
	}
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "/run/systemd/journal/socket"})
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	log := daemonLog{toJournal: true}
	log.write(logEntry{Priority: journal.PriErr, Message: "a\x1b[2J\u202e\xe9", Step: "b\nPRIORITY=7", Origin: "c\u009b"})

	datagram := make([]byte, 4096)
	size, err := socket.Read(datagram)
	got := string(datagram[:size])
	for _, field := range []string{`MESSAGE=a\x1b[2J\u202e\xe9`, `HPT_STEP=b\nPRIORITY=7`, `HPT_ORIGIN=c\u009b`} {
		if !strings.Contains(got, field+"\n") {
			t.Errorf("%s is not in %q: %v", field, got, err)
		}
	}
}
