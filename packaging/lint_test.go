package packaging_test

import (
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// Finding the expected errors also proves that the linter did its work.
func TestLintersObjectOnlyToAStaticBinaryAndAMissingKey(t *testing.T) {
	t.Parallel()
	const static = "statically-linked-binary"
	// Debian's rpm keeps its keys under HOME. Any other would change this machine.
	const trustKey = `test "$(rpm --eval %_dbpath)" = "$HOME/.rpmdb"; rpm --import public.asc; `
	for _, test := range []struct {
		name, linter, script string
		want                 []string
	}{
		{"deb", "lintian", "lintian " + deb(newer), []string{static}},
		{"signed rpm", "rpmlint", trustKey + "rpmlint " + rpm(newer), []string{static}},
		{"unsigned rpm", "rpmlint", "rpmlint " + rpm(older), []string{"no-signature", static}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testhost.Need(t, test.linter)
			lint := exec.Command("sh", "-exc", test.script)
			lint.Dir, lint.Env = dist(t), append(lint.Environ(), "HOME="+t.TempDir())
			output, _ := lint.CombinedOutput()
			var got []string
			for _, fault := range regexp.MustCompile(`(?m)(?:^| )E: (?:hpt-agent: )?(\S+)`).FindAllSubmatch(output, -1) {
				got = append(got, string(fault[1]))
			}
			if slices.Sort(got); !slices.Equal(got, test.want) {
				t.Errorf("got the errors %q; want %q\n%s", got, test.want, output)
			}
		})
	}
}
