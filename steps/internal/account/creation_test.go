package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestUseraddKilledBetweenItsFiles(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	for _, test := range []struct{ name, file, change string }{
		{"ada", "shadow", "update; account unfinished>created; group missing>ada; home missing>created"},
		{"bob", "group", "update; group missing>bob; home missing>created"},
	} {
		h.Sh(`echo "$1" >/usr/local/sbin/useradd; chmod +x /usr/local/sbin/useradd`,
			"#!/bin/sh\nexec strace -o /dev/null -P /etc/"+test.file+`+ -e inject=rename:signal=KILL:error=EIO /usr/sbin/useradd "$@"`)
		u := &User{Name: test.name}
		h.Fails(u, "killed")
		h.Converge(u, test.change)
		h.Expect(`getent shadow $1 | cut -d: -f2; id -gn $1; stat -c %U:%G /home/$1`, "*\n"+u.Name+"\n"+u.Name+":"+u.Name, u.Name)
	}
}
