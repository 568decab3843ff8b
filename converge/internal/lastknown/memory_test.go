package lastknown

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// printing returns the facts of a host whose one program prints text.
func printing(t *testing.T, text string) Gathered {
	t.Helper()
	file := hieradata.FactsFile{Path: "/facts.d/program", Program: true, Text: []byte(text)}.Parsed()
	if file.Err != nil {
		t.Fatal(file.Err)
	}
	return Gathered{Scope: hieradata.Scope{Facts: file.Facts}, Files: []hieradata.FactsFile{file}}
}

func reads(path string) *desired.Inputs {
	return &desired.Inputs{Facts: []desired.Value{{Path: strings.Fields(path)}}}
}

// after is one run, whose memory is stored and read back.
func after(t *testing.T, m Memory, gathered Gathered, inputs *desired.Inputs, now time.Time) (stored Memory) {
	t.Helper()
	text, err := json.Marshal(m.After(m.StandIn(gathered, false), "revision", inputs, now))
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestWhichValuesStandIn(t *testing.T) {
	for _, c := range []struct{ name, read, before, now, want string }{
		{"missing", "a", `{"a":"x"}`, `{}`, `{"a":"x"}`},
		{"blank", "a", `{"a":"x"}`, `{"a":" "}`, `{"a":"x"}`},
		{"null", "a", `{"a":8.0}`, `{"a":null}`, `{"a":8.0}`},
		{"false is a value", "a", `{"a":false}`, `{}`, `{"a":false}`},
		{"emptied list", "a", `{"a":["x"]}`, `{"a":[]}`, `{"a":["x"]}`},
		{"parent became text", "a b", `{"a":{"b":1}}`, `{"a":"error"}`, `{"a":{"b":1}}`},
		{"siblings stay new", "a b", `{"a":{"b":1,"c":1}}`, `{"a":{"c":2}}`, `{"a":{"b":1,"c":2}}`},
		{"all facts at once", "", `{"a":1,"b":1}`, `{"b":2}`, `{"a":1,"b":2}`},
		{"list of an item", "a 0", `{"a":["x"]}`, `{}`, `{"a":["x"]}`},
		{"all mounts", "mounts / size", `{"mounts":{"/":{"size":1}}}`, `{}`, `{"mounts":{"/":{"size":1}}}`},
		{"domain", "networking fqdn", `{"networking":{"fqdn":"a.b"}}`, `{"networking":{"fqdn":"a"}}`, `{"networking":{"fqdn":"a.b"}}`},

		{"changed", "a", `{"a":"x"}`, `{"a":"y"}`, ""},
		{"became zero", "a", `{"a":1}`, `{"a":0}`, ""},
		{"was empty", "a", `{"a":""}`, `{}`, ""},
		{"unread", "a", `{"a":1,"b":1}`, `{"a":1}`, ""},
		{"member", "a", `{"a":{"b":1,"c":1}}`, `{"a":{"b":1}}`, ""},
		{"item", "a 1", `{"a":[1,2]}`, `{"a":[1]}`, ""},
		{"last mount", "mounts /a", `{"mounts":{"/a":1}}`, `{"mounts":{}}`, ""},
		{"interface", "networking interfaces tun0 ip", `{"networking":{"interfaces":{"tun0":{"ip":"x"}}}}`, `{"networking":{}}`, ""},
		{"renamed host", "networking fqdn", `{"networking":{"fqdn":"a.b"}}`, `{"networking":{"fqdn":"c"}}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			memory, want := after(t, Memory{}, printing(t, c.before), reads(c.read), time.Now()), c.want
			if want == "" {
				want = c.now
			}
			for range 3 {
				reading := memory.StandIn(printing(t, c.now), false)
				if got, missed := string(jsonvalue.Encode(reading.Scope.Facts)), reading.Missed(reads(c.read)); got != want || (len(missed) > 0) != (c.want != "") {
					t.Fatalf("got %s, with %v missed; want %s", got, missed, want)
				}
				memory = after(t, memory, printing(t, c.now), reads(c.read), time.Now())
			}
		})
	}
}

func TestAValueThatIsNoLongerReadOnlyServesARollback(t *testing.T) {
	now, silent := time.Now(), printing(t, "")
	memory := after(t, Memory{}, printing(t, "a=1"), reads("a"), now)
	memory = after(t, memory, silent, reads("b"), now)
	if steady, back := memory.StandIn(silent, false).Lost, memory.StandIn(silent, true).Lost; len(steady) != 0 || len(back) != 1 {
		t.Errorf("%v stand in, and %v in a rollback", steady, back)
	}
	if lost := after(t, memory, silent, reads("b"), now.Add(unreadLife)).StandIn(silent, true).Lost; lost != nil {
		t.Errorf("%v are kept for ever", lost)
	}
}

func TestAMeasurementThatNothingReadsIsStoredHourly(t *testing.T) {
	var memory Memory
	start, writes := time.Now(), 0
	for minute := range 100 {
		next := after(t, memory, printing(t, fmt.Sprint("a=1\nuptime=", minute)), reads("a"), start.Add(time.Duration(minute)*time.Minute))
		if !reflect.DeepEqual(next, memory) {
			writes++
		}
		memory = next
	}
	if writes != 3 {
		t.Errorf("%d writes; want the first, the first change, and one an hour later", writes)
	}
}
