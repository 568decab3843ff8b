package proc

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strconv"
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
		"a sleeper":                   {idle, Command{Script: []byte("sleep 600 | cat")}, "has done nothing"},
		"a worker":                    {idle, Command{Script: []byte("timeout 2 sh -c 'while :; do :; done' || true")}, ""},
		"a worker in a new session":   {idle, Command{Script: []byte("setsid -w timeout 2 sh -c 'while :; do :; done' || true")}, ""},
		"a server's client":           {idle, Command{Script: []byte("#!/bin/bash\nexec 4<>" + socket + "; sleep 2")}, ""},
		"a poll":                      {idle, Command{Script: []byte("until cat /none; do sleep 0.3; done"), Polls: true}, "in vain"},
		"work beside a poll":          {idle, Command{Script: []byte("timeout 3 sh -c 'while :; do :; done' & while kill -0 $!; do sleep 0.1; done"), Polls: true}, ""},
		"pauses in another script":    {idle, Command{Script: []byte("echo 'for i in $(seq 40); do sleep 0.05; done' | sh"), Polls: true}, ""},
		"work with pauses":            {idle, Command{Script: []byte("for i in $(seq 100); do sleep 0.01; done")}, ""},
		"a download that has stalled": {idle, Command{Script: []byte("#!/bin/bash\nexec 4<>" + socket + "; exec -a curl cat <&4")}, "has done nothing"},
		"a slow guard":                {total, Command{Script: []byte("while :; do sleep 1; done")}, "no answer within"},
		"the agent's own program":     {total, Command{Argv: []string{"sleep", "0.5"}}, ""},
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

func TestOnlyASocketWithAPeerCountsAsAConnection(t *testing.T) {
	t.Parallel()
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": "@patience-" + strconv.Itoa(os.Getpid())} {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		client, err := net.Dial(network, listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = client.Close() })
		type socket interface{ File() (*os.File, error) }
		for held, want := range map[socket]bool{listener.(socket): false, client.(socket): true} {
			file, err := held.File()
			if err != nil {
				t.Fatal(err)
			}
			holder := exec.CommandContext(t.Context(), "sleep", "600")
			holder.ExtraFiles = []*os.File{file}
			if err := errors.Join(holder.Start(), file.Close()); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = holder.Wait() })
			if got, _ := (member{pid: strconv.Itoa(holder.Process.Pid)}).sockets(); got != want {
				t.Errorf("%T: got %t", held, got)
			}
		}
	}
}
