package service

import (
	"net"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// listensOn asks the kernel which of the tests' ports are open.
func (f *fixture) listensOn(prefix, want string) {
	f.Helper()
	got := ""
	for _, last := range "1234" {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+prefix+string(last)); err != nil {
			got += prefix + string(last)
		} else {
			_ = listener.Close()
		}
	}
	if got != want {
		f.Fatalf("the open ports are %q, want %q", got, want)
	}
}

// As Ubuntu's sshd-socket-generator does, this takes the port from the service's own config.
const portGenerator = `#!/bin/sh
mkdir -p "$1/remote.socket.d"
printf '[Socket]\nListenStream=\nListenStream=%s\n' "$(cat /etc/remote.port)" >"$1/remote.socket.d/addresses.conf"
`

func TestAServiceTakesThePortThatAGeneratorGivesItsSocket(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	const generator = "/usr/lib/systemd/system-generators/remote-socket"
	f.write(generator, portGenerator)
	defer f.Sh("rm " + generator)
	f.write("/etc/remote.port", "7301")
	f.write(etc+"remote.socket", "[Socket]\nListenStream=7300\n")
	f.write(etc+"remote.service", "[Unit]\nRequires=remote.socket\nAfter=remote.socket\n"+sleeper+"ExecReload=/bin/true\n")
	f.Sh("chmod +x " + generator + "; systemctl daemon-reload; systemctl start remote.socket")
	remote, config := Service{Name: "remote"}, notified("/etc/remote.port")

	f.write("/etc/remote.port", "7302")
	f.changes(remote, config, "socket: remote.socket -> refreshed")
	f.listensOn("730", "7302")
	f.prints("systemctl is-active remote.service", "inactive")

	// Another step has had systemd reread its files before this one's turn.
	f.write("/etc/remote.port", "0.0.0.0:7303")
	f.Sh("systemctl start remote.service; systemctl daemon-reload")
	f.changes(Service{Name: "remote", OnChange: "reload"}, config, "state: running -> reloaded")
	f.listensOn("730", "7303")
	f.prints("systemctl is-active remote.service", "active")

	const opened = "systemctl show --value -p InvocationID remote.socket"
	socket, pid := f.Sh(opened), f.pid("remote")
	f.changes(remote, config, "state: running -> restarted")
	if f.Sh(opened) != socket || f.pid("remote") == pid {
		t.Error("with the same port, the service must restart and the socket must stay open")
	}

	taken, err := net.Listen("tcp", ":7304")
	if err != nil {
		t.Fatal(err)
	}
	f.write("/etc/remote.port", "7304")
	_ = f.fails(remote, config, "cannot start remote.socket")
	_ = taken.Close()
	f.write("/etc/remote.port", "7301")
	f.changes(remote, config, "state: stopped -> running")
	f.listensOn("730", "7301")

	f.write("/etc/remote.port", "7302")
	f.changes(Service{Name: "remote.socket"}, config, "state: running -> restarted")
	f.listensOn("730", "7302")
}

func TestAServiceTakesThePortOfAChangedSocketDropIn(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	const dropIn = etc + "portal.socket.d/port.conf"
	f.write(etc+"portal.socket", "[Socket]\nListenStream=127.0.0.1:7311\nListenStream=/run/portal.sock\nListenDatagram=127.0.0.1:7311\n")
	f.write(etc+"portal.service", sleeper)
	f.Sh("systemctl daemon-reload; systemctl start portal.socket; systemctl start portal.service")
	portal := Service{Name: "portal", Running: new(true)}
	if !portal.watches(step.Thing{Type: step.PathThing, Name: dropIn}) {
		t.Error("the drop-in notifies nothing")
	}

	const opened = "systemctl show --value -p InvocationID portal.socket"
	socket := f.Sh(opened)
	f.changes(portal, notified("/etc/portal.conf"), "state: running -> restarted")
	f.prints(opened, socket)

	f.write(dropIn, "[Socket]\nListenStream=\nListenStream=127.0.0.1:7312\n")
	f.changes(portal, notified(dropIn), "state: running -> restarted")
	f.listensOn("731", "7312")

	// The socket's own step restarts both, so this one has nothing to add.
	f.Declare(&Service{Name: "portal.socket"})
	f.changes(portal, notified(dropIn), "")
}
