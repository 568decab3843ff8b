package shell

import (
	"slices"
	"testing"
)

func TestOnlyOneProgramWithFixedArgumentsIsPlain(t *testing.T) {
	for script, want := range map[string][]string{
		"grep -q root /etc/passwd # why\n": {"grep", "-q", "root", "/etc/passwd"},
		`grep -q '^a $b*' "c d"e ''`:       {"grep", "-q", "^a $b*", "c de", ""},
		"# first\n/usr/bin/id --user=a:b;": {"/usr/bin/id", "--user=a:b"},
	} {
		if got := Plain(script); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
	for _, script := range []string{
		"", "# only", "#!/bin/bash\nid", "id\nid", "id && id", "id | id", "! id", "id &", "id >/dev/null", "A=1 id", "A=1", "(id)",
		"ls *", "ls a?b", "ls ~", "ls a{b,c}d", "ls a[b]c", `ls a\ b`, "ls $A", `ls "$A"`, "ls `id`", "ls $'a'", `ls $"a"`, "id\r\n", "ls 'open",
		"test -f a", "command -v a", "'cd' a", "echo a", "time id", "setsid id", "[ -f a ]",
	} {
		if got := Plain(script); got != nil {
			t.Errorf("%q is taken for %q", script, got)
		}
	}
}
