package account

import "testing"

func TestWhoseProcessItIs(t *testing.T) {
	for _, test := range []struct {
		what, state, threads, uids, pids string
		userNamespace, want              bool
	}{
		{"a shell", "S", "1", "7 7 7 7", "50", false, true},
		{"a setuid program", "S", "1", "7 0 0 0", "50", false, true},
		{"another user's", "S", "1", "77 77 77 77", "50", false, false},
		{"a server that acts for the user", "S", "1", "0 7 0 7", "50", false, false},
		{"a zombie", "Z", "1", "7 7 7 7", "50", false, false},
		{"threads whose leader has ended", "Z", "2", "7 7 7 7", "50", false, true},
		{"in root's container", "S", "1", "7 7 7 7", "50 1", false, false},
		{"in the user's own container", "S", "1", "7 7 7 7", "50 1", true, true},
	} {
		status := "Name:\tUid: 7 7 7\nState:\t" + test.state + " (x)\nUid:\t" + test.uids + "\nNSpid:\t" + test.pids + "\nThreads:\t" + test.threads + "\n"
		if got := statusBelongsTo(status, 7, func() bool { return test.userNamespace }); got != test.want {
			t.Errorf("%s: got %t", test.what, got)
		}
	}
}
