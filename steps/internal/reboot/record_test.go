package reboot

import (
	"strconv"
	"testing"
	"time"
)

// reboots counts those that a step makes in a hundred runs. due says what each run finds, given
// its number and how many runs ago the host booted.
func reboots(due func(run, sinceBoot int) moment) (count int) {
	var r record
	for run, sinceBoot := 0, 0; run < 100; run, sinceBoot = run+1, sinceBoot+1 {
		now := due(run, sinceBoot)
		now.boot = boot{id: strconv.Itoa(count), uptime: time.Duration(sinceBoot) * 10 * time.Minute}
		switch r = r.seen(now); {
		case r.reason(now) == "":
			r = r.quiet(now)
		case !r.wouldLoop(now):
			r, count, sinceBoot = r.rebooting(now), count+1, -1
		}
	}
	return count
}

func TestARebootNeverLoops(t *testing.T) {
	for name, c := range map[string]struct {
		due  func(run, sinceBoot int) moment
		want int
	}{
		"one notification":             {func(run, _ int) moment { return moment{notified: run == 5} }, 1},
		"a request that stays":         {func(int, int) moment { return moment{request: "asked"} }, 1},
		"a change at every boot":       {func(_, up int) moment { return moment{notified: up == 0} }, 1},
		"drift soon after every boot":  {func(_, up int) moment { return moment{notified: up == 2} }, maxStreak},
		"an upgrade every few hours":   {func(run, _ int) moment { return moment{notified: run%20 == 0} }, 5},
		"a fix for the cause of loops": {func(run, _ int) moment { return moment{notified: run < 50, revision: strconv.Itoa(run / 50)} }, 2},
		"the operator's retry":         {func(run, _ int) moment { return moment{request: "asked", retry: run == 50} }, 2},
	} {
		if got := reboots(c.due); got != c.want {
			t.Errorf("%s: %d reboots, want %d", name, got, c.want)
		}
	}
}

func TestOnlyARebootSettlesANotification(t *testing.T) {
	first, second := moment{boot: boot{id: "first"}}, moment{boot: boot{id: "second"}}
	owed := record{}.seen(moment{boot: first.boot, notified: true})
	if asked := owed.rebooting(first); asked.reason(first) == "" || asked.wouldLoop(first) {
		t.Error("a reboot that did not happen is not asked for again")
	}
	if owed.reason(second) != "" {
		t.Error("a reboot by hand has not settled it")
	}
}
