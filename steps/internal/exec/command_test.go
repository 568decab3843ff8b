package exec

import (
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestDefinitionIsStable(t *testing.T) {
	h := steptest.NewHost(t)
	e := &Exec{Name: "n", Cmd: text("make"), Args: []string{"a"}, Cwd: "/c", User: "u", Env: map[string]string{"B": "2", "A": "1"}, Creates: "x"}
	got, err := e.Definition(t.Context(), h.Host)
	if want := []string{"argv", "make", "/c", "u", "1", "a", "A=1", "B=2"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func TestArgsReachNoShell(t *testing.T) {
	h := steptest.NewHost(t)
	h.Converge(&Exec{Cmd: text("touch"), Args: []string{"$HOME; b"}, Cwd: h.Repo}, firstRun)
	h.Converge(&Exec{Script: text(`touch "$1"`), Args: []string{"c *"}, Cwd: h.Repo}, "update; script never run>run")
	h.Expect("LC_ALL=C ls", "$HOME; b\nc *")
}

func TestAFailedDownloadIsTriedAgain(t *testing.T) {
	h := steptest.NewHost(t)
	script := &Exec{Cmd: text("cat download | sh"), Cwd: h.Repo}
	argv := &Exec{Cmd: text("sh"), Args: []string{"-c", "cat download | sh"}, Cwd: h.Repo}
	h.Fails(script, "exit status 1")
	h.Fails(argv, "exit status 1")
	h.Converge(&Exec{Cmd: text("false"), Unless: "cat download | sh", Cwd: h.Repo}, "")
	h.Sh("echo 'printf x >>runs' >download")
	h.Converge(script, retry)
	h.Converge(argv, retry)
	h.Converge(script, "")
	h.Expect("cat runs", "xx")
}

func TestSrcIsKnownByItsContent(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`printf '\357\273\277#!/bin/sh\r\nprintf x >>runs\r\n' >a; tr -d '\r' <a >b`)
	e := &Exec{Src: &content.Ref{Origin: content.Repo, Path: "a"}, Cwd: h.Repo}
	h.Converge(e, "update; src never run>run")
	e.Src.Path = "b"
	h.Converge(e, "")
	h.Sh("echo true >>b")
	h.Converge(e, "update; src never run>run")
	h.Expect("cat runs", "xx")
}

func TestWhatAnEarlierStepCouldSupplyIsMissing(t *testing.T) {
	h := steptest.NewHost(t)
	h.Misses(&Exec{Cmd: text("true"), Cwd: h.Repo + "/none"}, "cwd")
	h.Misses(&Exec{Cmd: text("true"), User: "no-such-user"}, "no-such-user")
	h.Misses(&Exec{Cmd: text("no-such-program"), Args: []string{}}, "no-such-program")
	h.Misses(&Exec{Script: text("#!/no/such/python\n")}, "/no/such/python")
}

func TestUser(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh(`useradd -m -G daemon app; su app -c 'cd; mkdir real; ln -s real current'`)
	e := &Exec{Cmd: text(`echo $(id -Gn) $HOME >who`), Unless: `test -O who`, User: "app", Cwd: "/home/app/current"}
	h.Converge(e, "update; cmd unless fails>run")
	h.Expect("cat /home/app/real/who", "app daemon /home/app")
	e.User = ""
	h.Fails(e, "planted")
}

func TestAUserHasTheirShellAndCanReadTheirScript(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh(`useradd -s /bin/bash person; useradd -s /usr/sbin/nologin robot; useradd -s /bin/gone lost; usermod -s /bin/dash root`)
	const job = `#!/usr/bin/python3
import multiprocessing, os
def work():
    open("/tmp/" + os.environ["USER"], "w").write(os.environ["SHELL"] + " ")
if __name__ == "__main__":
    multiprocessing.get_context("spawn").Process(target=work).start()
`
	for _, user := range []string{"person", "robot", "lost", ""} {
		h.Converge(&Exec{Script: text(job), User: user}, "update; script never run>run")
	}
	h.Expect("cd /tmp; echo $(cat person robot lost root)", "/bin/bash /bin/sh /bin/sh /bin/dash")
}

func TestUserIsToldThatThePulledRepositoryIsPrivate(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("mkdir -m 700 /srv/state; mkdir /srv/state/tree; touch /srv/state/tree/f")
	h.StateDir, h.Proc.Env = "/srv/state", []string{"HPT_REPO=/srv/state/tree"}
	h.Converge(&Exec{Cmd: text("cat $HPT_REPO/f"), User: "root"}, firstRun)
	h.Fails(&Exec{Cmd: text("cat $HPT_REPO/f"), User: "daemon"}, "the command failed")
	h.Warned("daemon cannot read $HPT_REPO")
	h.Converge(&Exec{Cmd: text("true"), OnlyIf: "test -f $HPT_REPO/f", User: "daemon"}, "")
	h.Warned("daemon cannot read $HPT_REPO")
}
