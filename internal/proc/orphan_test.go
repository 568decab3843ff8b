package proc

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestBackgroundChildOutlivesTheAgent(t *testing.T) {
	if dir := os.Getenv("PASSING_AGENT"); dir != "" {
		command := wrapped(script(`nohup sleep 60 & echo $! >quiet
			for i in $(seq 3000); do echo tick; echo >>ticks; sleep 0.02; done & echo $! >chatty`))
		command.Dir = dir
		mustRun(t, command)
		return
	}
	dir := t.TempDir()
	agent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	agent.Env = append(os.Environ(), "PASSING_AGENT="+dir)
	if output, err := agent.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range []string{"quiet", "chatty"} {
		number, _ := os.ReadFile(dir + "/" + name)
		if !child(t, string(number)).Running() {
			t.Errorf("the %s child is gone", name)
		}
	}
	before := size(dir + "/ticks")
	eventually(t, "it has printed more", func() bool { return size(dir+"/ticks") > before+3 })
}

func TestStartedCanCallTheCommandOff(t *testing.T) {
	refusal := errors.New("disk full")
	command := script("echo ran >mark")
	command.Dir = t.TempDir()
	var id ID
	command.Started = func(started ID) error {
		if id = started; !id.Running() {
			t.Error("the ID names no running process")
		}
		return refusal
	}
	if _, err := new(Runner).Run(t.Context(), command); !errors.Is(err, refusal) || id.Running() || size(command.Dir+"/mark") > 0 {
		t.Errorf("got %v, or the command ran", err)
	}
}

func TestStatusIsOfTheLastStart(t *testing.T) {
	runner := &Runner{StatusDir: t.TempDir() + "/status"}
	for _, c := range []struct {
		text  string
		code  int
		known bool
	}{{"exit 7", 7, true}, {"trap '' TERM; kill 0", 0, true}, {"kill -9 0", 0, false}} {
		command := wrapped(script(c.text))
		command.StatusName = "job"
		_, _ = runner.Run(t.Context(), command)
		if code, known := runner.Status("job"); code != c.code || known != c.known {
			t.Errorf("%s: got %d, known: %t", c.text, code, known)
		}
	}
}

func TestCommandDoesNotSurviveItsWatcher(t *testing.T) {
	output, err := new(Runner).Run(t.Context(), wrapped(script("echo $$; kill -9 $PPID; exec sleep 60")))
	number, _, _ := strings.Cut(output, "\n")
	if err == nil || child(t, number).Running() {
		t.Errorf("got %v, or the command still runs", err)
	}
}

func TestIDDoesNotNameAnotherProcessWithItsNumber(t *testing.T) {
	for _, id := range []ID{"", "junk", ID(strconv.Itoa(os.Getpid()) + " 1 earlier-boot")} {
		if id.Running() || id.Await(t.Context()) != nil {
			t.Errorf("%q names a running process", id)
		}
	}
}
