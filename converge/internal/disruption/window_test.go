package disruption

import (
	"strings"
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"
)

func TestAWindowOpensWhenTheClockOnTheWallSaysSo(t *testing.T) {
	const open = ""
	for _, c := range []struct{ window, now, opens string }{
		{"Sun 02:00-05:00 Europe/Berlin", "2027-01-03T00:59:59Z", "2027-01-03T02:00:00+01:00"},
		{"Sun 02:00-05:00 Europe/Berlin", "2027-01-03T01:00:00Z", open},
		{"Sun 02:00-05:00 Europe/Berlin", "2027-01-03T04:00:00Z", "2027-01-10T02:00:00+01:00"},
		// In spring, 02:00 to 03:00 does not exist. In autumn, it comes twice.
		{"Sun 02:00-05:00 Europe/Berlin", "2027-03-27T12:00:00Z", "2027-03-28T03:00:00+02:00"},
		{"Sun 02:00-03:00 Europe/Berlin", "2027-03-27T12:00:00Z", "2027-04-04T02:00:00+02:00"},
		{"Sun 02:00-03:00 Europe/Berlin", "2027-10-31T00:30:00Z", open},
		{"Sun 02:00-03:00 Europe/Berlin", "2027-10-31T01:30:00Z", open},
		// The day is the one on which it opens.
		{"Mon-Fri 22:00-05:00 UTC", "2027-01-02T04:59:00Z", open},
		{"Mon-Fri 22:00-05:00 UTC", "2027-01-04T04:00:00Z", "2027-01-04T22:00:00Z"},
		{"fri..Monday 00:00-24:00 UTC", "2027-01-04T23:59:59Z", open},
		{"Tue, Thu-Fri 9:30-10:00 Asia/Kathmandu", "2027-01-06T00:00:00Z", "2027-01-07T09:30:00+05:45"},
		{"22:00-00:00", "2027-01-04T23:00:00-05:00", open},
		{"22:00-00:00", "2027-01-05T00:00:00-05:00", "2027-01-05T22:00:00-05:00"},
	} {
		window, err := ParseWindow(c.window)
		now, _ := time.Parse(time.RFC3339, c.now)
		if err != nil || now.IsZero() {
			t.Fatal(c, err)
		}
		got := open
		if opens := (Windows{window}).Opens(now); !opens.IsZero() {
			got = opens.Format(time.RFC3339)
		}
		if got != c.opens {
			t.Errorf("%s at %s: opens at %q, want %q", c.window, c.now, got, c.opens)
		}
	}
}

func TestAPolicyThatCouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range []struct {
		field string
		value cty.Value
		want  string
	}{
		{"window", cty.StringVal(""), "write days, times and a time zone"},
		{"window", cty.StringVal("Sun"), "write days, times and a time zone"},
		{"window", cty.StringVal("Son 02:00-05:00"), `"Son" is no day`},
		{"window", cty.StringVal("Sat Sun 02:00-05:00"), "is no day"},
		{"window", cty.StringVal("24:00-05:00"), "24:00 is no time of day"},
		{"window", cty.StringVal("02:00-05:60"), "05:60 is no time of day"},
		{"window", cty.StringVal("02:00-02:00"), "are the same"},
		{"window", cty.StringVal("02:00-05:00 Europe/Berlni"), "is no time zone"},
		{"window", cty.StringVal("02:00-05:00 localtime"), "is no time zone"},
		{"window", cty.EmptyTupleVal, "is empty"},
		{"max", cty.NumberIntVal(0), "from 1 to"},
		{"max", cty.StringVal("10%"), "from 1 to"},
		{"group", cty.StringVal(""), "cannot name a group"},
		{"group", cty.StringVal("../hosts"), "cannot name a group"},
		{"windows", cty.StringVal("02:00-05:00"), "unknown key"},
	} {
		_, field, err := ParsePolicy(cty.ObjectVal(map[string]cty.Value{c.field: c.value}))
		if err == nil || field != c.field || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s = %#v: got %v for %q, want %q", c.field, c.value, err, field, c.want)
		}
	}
}
