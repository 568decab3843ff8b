package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// confined keeps a script away from the machine's own config and state, which
// are root's defaults. It also lets a step find the agent, in order to kill it.
const confined = `#!/bin/sh
echo $$ >"$WORK/agent.pid"
exec "$AGENT" --config "$WORK/etc/agent.toml" --state-dir "$WORK/state" "$@"
`

func TestScripts(t *testing.T) {
	testhost.Need(t, "git")
	wrappers := t.TempDir()
	gittest.Write(t, wrappers, map[string]string{"hpt-agent": confined})
	runScripts(t, "../../testdata/script", wrappers)
}

func TestScriptsAsRoot(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container, testhost.WithAgent) {
		return
	}
	runScripts(t, "../../testdata/container", filepath.Dir(testhost.Binary(t)))
}

func runScripts(t *testing.T, dir, bin string) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	agent := testhost.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("AGENT", agent)
			env.Setenv("EXAMPLES", examples)
			env.Vars = append(env.Vars, gitIdentity()...)
			env.Values["t"] = env.T()
			env.Values["remote"] = &remote{}
			if _, err := os.Stat(filepath.Join(env.WorkDir, "etc/agent.toml")); err != nil {
				gittest.Write(t, env.WorkDir, map[string]string{"etc/agent.toml": ""})
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": statusCmd, "json": jsonCmd, "need": needCmd, "serve": serveCmd, "push": pushCmd, "unserve": unserveCmd,
			"publish": publishCmd,
		},
	})
}

func gitIdentity() []string {
	return []string{
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// status N PROGRAM ARGS... runs a program that must exit with N.
func statusCmd(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// json PATH WANT compares a part of the last standard output with compact JSON.
func jsonCmd(ts *testscript.TestScript, _ bool, args []string) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for _, part := range strings.FieldsFunc(args[0], func(r rune) bool { return r == '.' }) {
		if index, err := strconv.Atoi(part); err == nil {
			var list []json.RawMessage
			ts.Check(json.Unmarshal(value, &list))
			if index >= len(list) {
				ts.Fatalf("%s: there are only %d items", args[0], len(list))
			}
			value = list[index]
		} else {
			var object map[string]json.RawMessage
			ts.Check(json.Unmarshal(value, &object))
			value = object[part]
		}
	}
	var got bytes.Buffer
	if err := json.Compact(&got, value); err != nil || got.String() != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], &got, args[1])
	}
}

// need PROGRAM... ends a script that this machine cannot run.
func needCmd(ts *testscript.TestScript, _ bool, programs []string) {
	testhost.Need(ts.Value("t").(testing.TB), programs...)
}

type remote struct {
	repo   *gittest.Repo
	server *gittest.HTTPServer
}

// serve DIR makes DIR a git repository, with a real server at $URL.
func serveCmd(ts *testscript.TestScript, _ bool, args []string) {
	t, r := ts.Value("t").(testing.TB), ts.Value("remote").(*remote)
	r.repo = gittest.New(t)
	r.server = gittest.HTTP(t, r.repo)
	gittest.Git(t, ts.MkAbs(args[0]), "init", "-b", "main")
	ts.Setenv("URL", r.server.URL)
}

// push DIR commits all of DIR, pushes it, and sets $REVISION.
func pushCmd(ts *testscript.TestScript, _ bool, args []string) {
	t, dir := ts.Value("t").(testing.TB), ts.MkAbs(args[0])
	gittest.Git(t, dir, "add", "-A")
	gittest.Git(t, dir, "commit", "-m", fmt.Sprint("After ", ts.Getenv("REVISION")))
	gittest.Git(t, dir, "push", "--tags", ts.Value("remote").(*remote).repo.Bare, "main")
	ts.Setenv("REVISION", gittest.Git(t, dir, "rev-parse", "HEAD"))
}

// unserve makes the server unreachable.
func unserveCmd(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Value("remote").(*remote).server.Close()
}

// publish DIR HEADER VALUE serves the files of DIR at $FILES, to requests that have that header.
func publishCmd(ts *testscript.TestScript, _ bool, args []string) {
	files := http.FileServer(http.Dir(ts.MkAbs(args[0])))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(args[1]) != args[2] {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("FILES", server.URL)
}
