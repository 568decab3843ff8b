package pkg

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func TestVersionsMatch(t *testing.T) {
	for _, c := range []struct {
		want, have string
		matches    bool
	}{
		{"2.0-1", "1:2.0-1", true}, {"1:2.0-1", "1:2.0-1", true}, {"2:2.0-1", "1:2.0-1", false}, {"0:2.0", "2.0-1", true},
		{"1*", "1:2.0-1", false}, {"2.0", "2.0-1", true}, {"2.0", "2.0.1-1", false}, {"2.?", "2.5-3", true},
		{"2.0-1", "2.0-10", false}, {"2.*", "20.1-1", false},
	} {
		if got := (&Package{Version: c.want}).accepts(c.have); got != c.matches {
			t.Errorf("%s matches %s: got %v", c.want, c.have, got)
		}
	}
}

func TestVersionsAreOrderedAsByRPM(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	versions := strings.Fields("1-1 1-2 1-10 1.0-1 1.00-1 1.0a-1 1.0.1-1 1.0~rc1-1 1.0~rc2-1 1.0^git-1 1_0-1 1.a-1 1.B-1 1.9-1 1.10-1 1:0.1-1 10:0-1 2:1-1.el9")
	var script strings.Builder
	for _, a := range versions {
		for _, b := range versions {
			script.WriteString("print(rpm.vercmp('" + a + "', '" + b + "') .. ' ') ")
		}
	}
	output, err := exec.Command("rpm", "--eval", "%{lua:"+script.String()+"}").Output()
	answers := strings.Fields(string(output))
	if err != nil || len(answers) != len(versions)*len(versions) {
		t.Fatalf("rpm answered %q, %v", output, err)
	}
	for i, want := range answers {
		a, b := versions[i/len(versions)], versions[i%len(versions)]
		if got := strconv.Itoa(compareRPM(a, b)); got != want {
			t.Errorf("%s against %s: got %s, rpm says %s", a, b, got, want)
		}
	}
}
