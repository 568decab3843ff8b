package job

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestFileNamesAreOnesThatCronReads(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"a-b", "a.b", "a b", "-a", "../a", "$(x)", "ü", strings.Repeat("a", 300)} {
		got := fileName(name, "")
		if seen[got] || got[0] == '-' || len(got) > 220 || strings.Trim(got, "-abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			t.Errorf("%q has the file %q", name, got)
		}
		seen[got] = true
	}
}

func TestWhatCronWouldSkipIsRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for attribute, j := range map[string]Job{
		"cmd":      {Schedule: "@daily", Cmd: strings.Repeat("x", 1000)},
		"schedule": {Schedule: "*:*:0/10", Cmd: "true"},
		"user":     {Schedule: "@daily", Cmd: "true", User: "root reboot;"},
		"env":      {Schedule: "@daily", Cmd: "true", Env: map[string]string{"A B": "1"}},
	} {
		h.Refuses(&Cron{j}, attribute)
	}
	h.Misses(&Cron{Job{Name: "a", Schedule: "@daily", Cmd: "true", User: "no-such-account"}}, "no-such-account")
}

func TestCommandIsNoOptionOfTheShell(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`printf '#!/bin/sh\necho ran' >./-x; chmod +x ./-x`)
	command := (&Job{Cmd: "-x"}).command()
	h.Expect(`PATH=. /bin/sh -c "$1"`, "ran", command)
	h.Expect(`PATH=. /bin/sh -c "$1"`, "ran", cronCommand(command))
}

func TestCronTakesEachSchedule(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	for _, text := range []string{"5/20 9-17/4 * JAN-mar sat-sun", "*/60 0 1,15 * 7", "@midnight", "Mon..Sun *:0/15"} {
		when, err := parseSchedule(text)
		if err != nil {
			t.Fatal(err)
		}
		h.Sh(`echo "$1 true" | crontab -`, when.crontab)
	}
	h.Sh("mv /usr/sbin/cron /usr/sbin/gone")
	h.Misses(&Cron{Job{Name: "a", Schedule: "@daily", Cmd: "true"}}, "a cron daemon")
}

func TestTimerFiresAndSparesOthersUnits(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	h := steptest.NewHost(t)
	run := func(j Job) {
		t.Helper()
		if _, err := h.Take(t.Context(), &Timer{Job: j}, h.Turn(nil)); err != nil {
			t.Fatal(err)
		}
	}
	run(Job{Name: "fires often", Schedule: "*:*:*", Cmd: "touch /run/fired"})
	h.Sh(`timeout 120 sh -c 'until test -e /run/fired; do sleep 0.2; done'`)
	run(Job{Name: "fires often", Absent: true})
	h.Expect("find /etc/systemd/system -name 'fires*'; systemctl list-units --no-legend --state=active 'fires*.timer'", "")

	run(Job{Name: "at-boot", Schedule: "@reboot", Cmd: "true"})
	h.Expect("systemctl show --value -p ActiveState,UnitFileState at-boot.timer | xargs", "inactive enabled")

	h.Fails(&Timer{Job: Job{Name: "ssh", Schedule: "daily", Cmd: "true"}}, "would take the place of")
	h.Sh("echo '[Service]' >/etc/systemd/system/mine.service")
	h.Fails(&Timer{Job: Job{Name: "mine", Absent: true}}, "would take the place of")
}
