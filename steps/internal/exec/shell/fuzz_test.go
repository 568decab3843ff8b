package shell

import "testing"

// A rewrite only inserts.
func FuzzCheckFeeds(f *testing.F) {
	f.Add("! a <<E | sudo -u b sh -s &\nc\nE\n")
	f.Add("sh -c \"a \\\"$b\\\" | sh\"; x=`a | sh`; bash <(a)")
	f.Add("sh <<-E\n\texport a=\\$(b $c | sh)\n\tE\ncat <<'E' | sh\na | sh\nE")
	f.Fuzz(func(t *testing.T, script string) {
		rewritten, left := CheckFeeds(script), script
		for i := range len(rewritten) {
			if left != "" && left[0] == rewritten[i] {
				left = left[1:]
			}
		}
		if left != "" {
			t.Fatalf("%q became %q", script, rewritten)
		}
	})
}
