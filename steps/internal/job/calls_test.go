package job

import (
	"fmt"
	"maps"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/service"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
	"github.com/hpt-agent/hpt-agent/steps/internal/unit"
)

// callsToSystemd returns how often work calls each of its methods.
func callsToSystemd(t *testing.T, h *steptest.Host, work func()) map[string]int {
	bus, err := dbus.ConnectSystemBus()
	if err == nil {
		rules := []string{"type=method_call,destination=org.freedesktop.systemd1"}
		err = bus.BusObject().Call("org.freedesktop.DBus.Monitoring.BecomeMonitor", 0, rules, uint32(0)).Err
	}
	if err != nil {
		t.Fatal(err)
	}
	defer bus.Close()
	messages := make(chan *dbus.Message, 1000)
	bus.Eavesdrop(messages)
	work()
	h.Sh("busctl call org.freedesktop.systemd1 / org.freedesktop.DBus.Peer Ping") // which marks the end
	calls := map[string]int{}
	for message := range messages {
		method, _ := message.Headers[dbus.FieldMember].Value().(string)
		if method == "Ping" {
			break
		}
		if message.Type == dbus.TypeMethodCall {
			calls[method]++
		}
	}
	return calls
}

func TestUnitsAreReadInBulk(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	const each = 10
	const text = "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
	h := steptest.NewHost(t)
	var steps []step.Step
	for i := range each {
		timer := &Timer{Job: Job{Name: fmt.Sprint("bulk-timer", i), Schedule: "2199-01-01", Cmd: "true"}}
		when, err := parseSchedule(timer.Schedule)
		if err != nil {
			t.Fatal(err)
		}
		// As the steps would leave them, but with one reload for all.
		h.Sh(`cd /etc/systemd/system; printf %s "$2" | tee bulk-service$1.service >bulk-unit$1.service
			printf %s "$3" >bulk-timer$1.timer; printf %s "$4" >bulk-timer$1.service; chmod 644 bulk-*`,
			fmt.Sprint(i), text, timer.timerText(when), timer.serviceText(""))
		steps = append(steps, timer,
			&service.Service{Name: fmt.Sprint("bulk-service", i), Enabled: new(true), Running: new(true)},
			&unit.Unit{Name: fmt.Sprint("bulk-unit", i), Content: &step.Text{Value: text}, Enabled: new(true), Running: new(true)})
	}
	h.Sh("cd /etc/systemd/system; systemctl enable --now bulk-service* bulk-unit* bulk-*.timer 2>&1")
	h.Declare(steps...)
	run := func() (changes []string) {
		h.InvalidateCache()
		for _, s := range steps {
			change, err := s.Check(t.Context(), h.Host, h.Turn(s))
			if err == nil && change.Record != nil {
				err = change.Record()
			}
			if err != nil {
				t.Fatal(err)
			}
			if change.Action != "" {
				changes = append(changes, steptest.Describe(change))
			}
		}
		return changes
	}
	if changes := run(); changes != nil {
		t.Fatalf("the host has not converged: %q", changes)
	}

	calls := callsToSystemd(t, h, func() { run() })
	want := map[string]int{"ListUnitsByPatterns": 1, "ListUnitFilesByPatterns": 1, "GetUnitFileState": 2, "GetAll": 2 * each}
	if !maps.Equal(calls, want) {
		t.Errorf("an idle run makes the calls %v, want %v", calls, want)
	}

	h.Sh("cd /etc/systemd/system; rm multi-user.target.wants/bulk-service7.service; systemctl stop bulk-unit8")
	if got, want := fmt.Sprintf("%q", run()), `["update; enabled false>true" "update; state stopped>running"]`; got != want {
		t.Errorf("got the changes %s, want %s", got, want)
	}
}
