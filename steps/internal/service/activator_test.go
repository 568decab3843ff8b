package service

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestAServiceIsNotCalledStoppedWhileSomethingStartsIt(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	f := newFixture(t)
	for name, text := range map[string]string{
		"gate.service": sleeper, "front.socket": "[Socket]\nListenStream=/run/front.sock\nService=gate.service\n",
		"each.service": sleeper, "each@.service": sleeper, "each.socket": "[Socket]\nListenStream=/run/each.sock\nAccept=yes\n",
		"job.service": sleeper, "job.timer": "[Timer]\nOnActiveSec=1d\n",
		"inbox.service": sleeper, "inbox.path": "[Path]\nPathExists=/run/no-mail\n",
	} {
		f.write(vendor+name, text)
	}
	f.Sh("systemctl daemon-reload; systemctl start front.socket each.socket job.timer inbox.path; systemctl start gate")
	stopped := func(name string) Service { return Service{Name: name, Running: new(false)} }
	for name, activator := range map[string]string{"gate": "front.socket", "each": "each.socket", "job": "job.timer", "inbox": "inbox.path"} {
		_ = f.fails(stopped(name), step.Turn{}, activator+" is active")
		_ = f.fails(Service{Name: name, Absent: true}, step.Turn{}, activator+" is active")
	}
	f.prints("systemctl is-active gate", "active")

	f.Declare(&Service{Name: "front.socket", Running: new(true)}, &Service{Name: "job.timer", Running: new(true)})
	_ = f.fails(stopped("gate"), step.Turn{}, "front.socket is active")
	f.changes(stopped("job"), step.Turn{}, "")
	f.converges(Service{Name: "inbox", Running: new(false), Masked: new(true)}, "masked: false -> true")

	started := plan{unit: &unit{}, job: start}.undoRecord()
	f.Converge(revert(step.Thing{Name: "gate.service"}, []string{started}).Before, "update; state running>stopped")

	socket := stopped("front.socket")
	f.Declare(&socket)
	f.Sh("systemctl start gate")
	f.converges(stopped("gate"), "state: running -> stopped")
	f.converges(socket, "state: running -> stopped")
	f.Declare()
	f.changes(stopped("gate"), step.Turn{}, "")
}
