package proc

import (
	"net"
	"strings"
	"testing"
	"time"
)

func TestPatienceEndsOnlyACommandThatHangs(t *testing.T) {
	t.Parallel()
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	socket := "/dev/tcp/" + strings.Replace(server.Addr().String(), ":", "/", 1)
	idle, total := Patience{Idle: 500 * time.Millisecond}, Patience{Total: 100 * time.Millisecond}
	for name, c := range map[string]struct {
		patience Patience
		command  Command
		want     string
	}{
		"a sleeper":                 {idle, Command{Script: []byte("sleep 600 | cat")}, "has done nothing"},
		"a worker":                  {idle, Command{Script: []byte("timeout 2 sh -c 'while :; do :; done' || true")}, ""},
		"a worker in a new session": {idle, Command{Script: []byte("setsid -w timeout 2 sh -c 'while :; do :; done' || true")}, ""},
		"a server's client":         {idle, Command{Script: []byte("#!/bin/bash\nexec 4<>" + socket + "; sleep 2")}, ""},
		"a slow guard":              {total, Command{Script: []byte("while :; do sleep 1; done")}, "no answer within"},
		"the agent's own program":   {total, Command{Argv: []string{"sleep", "0.5"}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := new(Runner).Run(WithPatience(t.Context(), c.patience), c.command)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
