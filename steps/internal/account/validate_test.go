package account

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestBadAttributesAreRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for _, name := range []string{"", "-r", "a b", "a:b", "a\nb", "a,b", "../a", ".", "1000", "a%2Eb", "$", strings.Repeat("a", 33)} {
		h.Refuses(&User{Name: name}, "name")
		h.Refuses(&Group{Name: name}, "name")
	}
	for _, hash := range []string{"", "hunter2", "$6$a$b:0", "$6$a$b\nroot:x", "$ecret", "!hunter2", "correcthorse1"} {
		h.Refuses(&User{Name: "a", PasswordHash: &hash}, "password_hash")
	}
	h.Refuses(&Group{Name: "a", GID: new(-1)}, "gid")
	h.Refuses(&User{Name: "a", UID: new(1<<32 - 1)}, "uid")
	h.Refuses(&User{Name: "a", Shell: "bash"}, "shell")
	h.Refuses(&User{Name: "a", Home: "/a:b"}, "home")
	h.Refuses(&User{Name: "a", Comment: new("a\nb")}, "comment")
	h.Refuses(&User{Name: "a", Group: "-g"}, "group")
	h.Refuses(&User{Name: "a", Groups: []string{"adm,sudo"}}, "groups")
	h.Refuses(&User{Name: "a", ExclusiveGroups: true}, "exclusive_groups")
}

func TestOrdinaryAttributesAreTaken(t *testing.T) {
	for name, hash := range map[string]string{"_apt": "*", "first.last": "!", "www-data": "$y$j9T$a$b/.", "PC1$": "!$6$rounds=9000$a$b", "a@example.org": "!*"} {
		if err := (&User{Name: name, PasswordHash: &hash, Groups: []string{"domain users", "27"}}).Validate(); err != nil {
			t.Error(err)
		}
	}
}
