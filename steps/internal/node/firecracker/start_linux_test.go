package firecracker

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firecrackertest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// newIdleRig has a jailed node with one link, of which no guest ever boots.
func newIdleRig(t *testing.T, template string) *rig {
	host := enter(t)
	if host == nil {
		return nil
	}
	r := newRig(t, host.Host, firecrackertest.Install(t, ""))
	r.useSmallImage()
	r.spec.Wiring.Links, r.spec.Firecracker.CmdlineTemplate = []wire.Link{link("lan", "10.231.8.10/24")}, template
	r.Secrets.Add("hunter2-token")
	r.create()
	return r
}

func (r *rig) asked(request string, times int) {
	r.t.Helper()
	if got := strings.Count(r.console(), request); got != times {
		r.t.Fatalf("%s came %d times, want %d", request, got, times)
	}
}

func TestMachineIsRepaired(t *testing.T) {
	r := newIdleRig(t, "")
	if r == nil {
		return
	}
	// A start that fails leaves no process, and does not block the next.
	_, err := r.d.Start(r.ctx, r.node(), r.spec)
	r.fails(err, "PUT /network-interfaces/eth0 was refused by Firecracker")
	r.fails(err, "cannot open the tap")
	if active, _ := r.units.active(r.ctx, ""); active {
		t.Fatal("Firecracker was left running")
	}
	r.is(stateStopped)
	r.bringUp()
	r.asked(`{"vcpu_count":2,"mem_size_mib":512}`, 2)
	r.Expect(`awk '/^Uid/ { print $2 }' /proc/$1/status`, strconv.Itoa(userOf(r.spec.Name)), strconv.Itoa(r.units.cmd.Process.Pid))

	socket := api{r.units.last.socket}
	_, err = socket.call(r.ctx, http.MethodPatch, "/vm", answer{State: "Paused"})
	r.must(err)
	r.is(statePaused)
	r.bringUp()
	r.asked("InstanceStart", 1)

	r.Sh(`ip link del "$1"`, wire.TapName(r.Host.Host, address, "lan"))
	r.wire()
	r.differs("link lan")
	r.bringUp()
	r.asked("the guest shut down", 1)

	// A restart that could not succeed is not begun.
	r.spec.Memory, r.d.kvm = 1<<30, "/none"
	r.fails(r.d.Update(r.ctx, r.node(), r.spec), "no KVM")
	r.fails(r.d.Stop(r.ctx, r.node()), "no KVM")
	r.is(stateRunning)
	r.spec.Memory, r.d.kvm = 0, os.DevNull

	// A link in the socket's place is not followed, and a silent machine is left running.
	r.Sh(`mv "$1" "$1.moved"; ln -s "$1.moved" "$1"`, socket.socket)
	r.is(stateRunning)
	r.Warned("is taken to be running")

	// The agent was killed when Firecracker had started, but its guest had not.
	r.must(r.units.kill(r.ctx, ""))
	r.is(stateStopped)
	r.Sh(`cd "$1"; rm -r dev api.sock*`, r.units.last.dir)
	r.must(r.units.start(r.ctx, r.units.last))
	for _, err := socket.state(r.ctx); err != nil; _, err = socket.state(r.ctx) {
		r.must(driver.Pause(r.ctx, pollDelay))
	}
	r.is(stateStopped)
	r.bringUp()
	r.asked("InstanceStart", 3)

	r.must(r.units.kill(r.ctx, ""))
	r.Sh(`printf '#!/bin/sh\necho no room >&2; exit 1' >"$1"`, r.d.Substrate.Jailer)
	_, err = r.d.Start(r.ctx, r.node(), r.spec)
	if r.fails(err, "jailer ended before its API answered"); !strings.Contains(outputOf(err), "no room") {
		t.Errorf("the error shows %q", outputOf(err))
	}
}

func outputOf(err error) string {
	shown, _ := errors.AsType[interface {
		error
		Output() string
	}](err)
	return shown.Output()
}

func TestGuestThatNeverAnswers(t *testing.T) {
	r := newIdleRig(t, "deaf token=hunter2-token")
	if r == nil {
		return
	}
	r.bringUp()
	r.asked("The API server received", 0) // or the journal would hold the token
	r.asked("token=hunter2-token", 1)
	r.Expect(`grep -c hunter2 "$1" || :`, "0", r.path(recordFile))
	r.spec.Wiring.Links = append(r.spec.Wiring.Links, link("back", "10.231.9.10/24"))
	r.differs("link back")
	r.wire()
	r.d.grace = 200 * time.Millisecond
	r.must(r.d.Stop(r.ctx, r.node()))
	r.Warned("power was cut")
	node, err := r.d.Start(r.ctx, r.node(), r.spec)
	r.must(err)
	brief, cancel := context.WithTimeout(r.ctx, time.Second)
	defer cancel()
	r.fails(r.d.Update(brief, node, r.spec), "cannot set the guest's links and routes: cannot connect to root@10.231.8.10:22")
	r.differs("links")
}

func TestGuestThatDies(t *testing.T) {
	r := newIdleRig(t, "dies")
	if r == nil {
		return
	}
	r.wire()
	node, err := r.d.Start(r.ctx, r.node(), r.spec)
	r.must(err)
	<-r.units.ended
	err = r.d.Update(r.ctx, node, r.spec)
	if r.fails(err, "did not stay up"); !strings.Contains(outputOf(err), "the guest died") {
		t.Errorf("the error shows %q", outputOf(err))
	}
	_, err = r.d.Connect(r.ctx, node, r.spec)
	r.fails(err, "did not stay up")
}

func TestDiskGrowsByARestart(t *testing.T) {
	r := newIdleRig(t, "")
	if r == nil {
		return
	}
	r.bringUp()
	r.spec.MinDisk = 32 << 20
	r.differs("size")
	r.bringUp()
	r.Expect(`e2fsck -fn "$1" >log 2>&1; dumpe2fs -h "$1" 2>log | awk '/^Block count/ { n = $3 } /^Block size/ { print n * $3 / 1048576 }'`, "32", r.path(diskFile))
}

func TestAGuestThatCannotBeAskedToShutDownIsNotRestarted(t *testing.T) {
	r := newIdleRig(t, "")
	if r == nil {
		return
	}
	r.bringUp()
	r.d.noKeyboard, r.spec.MinDisk = true, 32<<20
	r.fails(r.d.Update(r.ctx, r.node(), r.spec), "shut it down from inside")
	r.is(stateRunning)
	r.differs("size")
}
