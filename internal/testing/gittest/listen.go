package gittest

import (
	"io"
	"net"
	"testing"
)

// Silent returns the address of a server that accepts and never answers.
func Silent(t testing.TB) string {
	t.Helper()
	return listen(t, func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) }).Addr().String()
}

func listen(t testing.TB, serve func(*net.TCPConn)) net.Listener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener
}
