package repotest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

const (
	// home is the folder in the container that holds the agent, its config and the repository.
	home = "/hpt-agent-test"
	// lifetime, in seconds, ends a container whose test was killed.
	lifetime = "7200"
)

// converge runs the agent twice in a new container, which shares no file with this machine.
// An error says that the container could not be used.
func (r *runner) converge(ctx context.Context, test *config.Test, scope hieradata.Scope) (failures []config.Diagnostic, err error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("--converge copies this program into the container, so it works only on Linux")
	}
	name := "hpt-agent-test-" + strings.ToLower(rand.Text())
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_, _ = docker(ctx, nil, "rm", "--force", "--volumes", name) // it may never have been made, and ends by itself
	}()
	_, err = docker(ctx, nil, "run", "--detach", "--rm", "--init", "--pull=never", "--name="+name, "--network="+cmp.Or(r.Network, "none"),
		"--user=0:0", "--entrypoint=sleep", "--", r.Image, lifetime)
	if err != nil {
		return nil, fmt.Errorf("cannot start a container of %s, which must have been pulled or built: %w", r.Image, err)
	}
	archive := r.archive(scope, test)
	defer archive.Close()
	if _, err := docker(ctx, archive, "cp", "-", name+":/"); err != nil {
		return nil, fmt.Errorf("cannot copy the repository into the container: %w", err)
	}
	for _, which := range []string{"first", "second"} {
		outcome, err := runAgent(ctx, name, test)
		if err != nil {
			return nil, err
		}
		if failures = judge(outcome, which); len(failures) > 0 {
			break
		}
	}
	return failures, nil
}

func runAgent(ctx context.Context, container string, test *config.Test) (*report.Report, error) {
	args := []string{"exec"}
	for name, value := range test.Env {
		args = append(args, "--env="+name+"="+value)
	}
	args = append(args, container, home+"/hpt-agent", "run", "--once", "--json", "--source="+home+"/repo",
		"--config="+home+"/agent.toml", "--scope="+home+"/scope.json", "--state-dir="+home+"/state")
	for name, value := range test.Vars {
		args = append(args, "--var="+name+"="+value)
	}
	output, err := docker(ctx, nil, args...)
	var outcome report.Report
	if json.Unmarshal(output, &outcome) != nil || outcome.Status == "" {
		return nil, fmt.Errorf("cannot run the agent in the container: %w", cmp.Or(err, errors.New("it printed no report")))
	}
	return &outcome, nil
}

// judge returns what is wrong with the first run or the second, which must change nothing.
func judge(outcome *report.Report, which string) []config.Diagnostic {
	failures := errorsIn(outcome.Diagnostics)
	fail := func(summary string, details ...string) {
		failures = append(failures, config.Diagnostic{Severity: config.SeverityError, Summary: summary, Detail: strings.TrimSpace(strings.Join(details, "\n"))})
	}
	for _, s := range outcome.Steps {
		switch {
		case s.Result == engine.Failed:
			fail(fmt.Sprintf("%s (%s) failed in the %s run", s.Address, s.Origin, which), s.Error, s.Output)
		case (s.Result == engine.Changed || s.Result == engine.Removed) && which == "second":
			fail(fmt.Sprintf("%s (%s) changed again in the second run", s.Address, s.Origin), s.Action)
		case s.Result == engine.Held:
			fail(fmt.Sprintf("%s (%s) was held in the %s run", s.Address, s.Origin, which), s.Error)
		}
	}
	if len(failures) == 0 && (outcome.Status != report.Converged || outcome.Revision == "") {
		fail(fmt.Sprintf("the %s run did not converge", which), outcome.SourceError, outcome.Error)
	}
	return failures
}

// docker uses the command, so that the user's context and credentials hold. It returns
// standard output even with an error.
func docker(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	output, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		err = errors.New(said)
	}
	return output, err
}
