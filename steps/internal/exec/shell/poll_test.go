package shell

import "testing"

func TestOnlyALoopThatWaitsWithoutALimitPolls(t *testing.T) {
	for script, want := range map[string]bool{
		"until curl -f http://db; do sleep 1; done; migrate":                         true,
		"while ! nc -z db 5432; do echo waiting; /bin/sleep 1; done":                 true,
		"while :; do curl -f http://db && break; sleep 1; done":                      true,
		"while sleep 1; do s=$(state); if [ $s = up ]; then exit; fi; done":          true,
		"sudo -u app bash -c 'until [[ -e ready ]]; do sleep 1; done'":               true,
		"await() { until up; do sleep 1; done; }; await":                             true,
		"rest() { sleep 1; }; until up; do sleep 1; done; while more; do rest; done": false,
		"for f in *.sql; do psql -f $f; sleep 1; done":                               false,
		"while read -r host; do ping $host || exit; sleep 1; done <hosts":            false,
		"while has-rows; do delete-rows; sleep 1; done":                              false,
		"while has-rows; do delete-rows && echo done; sleep 1; done":                 false,
		"until ready || [ $i = 900 ]; do i=$((i+1)); sleep 1; done":                  false,
		"until ready || [ $(date +%s) -gt $end ]; do sleep 1; done":                  false,
		"timeout 900 sh -c 'until ready; do sleep 1; done'":                          false,
		"until ready; do sleep 1; done; for h in a b; do kick $h; sleep 9; done":     false,
		"#!/usr/bin/python3\nwhile x; do sleep 1; done":                              false,
	} {
		if got := Polls(script, nil); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
	if !Polls("", []string{"sh", "-c", "until ready; do sleep 1; done"}) {
		t.Error("a command line does not poll")
	}
}
