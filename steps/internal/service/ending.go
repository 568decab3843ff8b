package service

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// The IDs of systemd's messages about a unit, from its catalog.
const (
	startedMessage   = "39f53479d3a045ac8e11786248231fbf"
	stoppingMessage  = "de5b426a63be47a7b6ac3eaac82e2f6f"
	succeededMessage = "7ad2d189f7e94e70a38c781354912448"
	failedMessage    = "d9b373ed55a64feb8242e02dbe79a49c"
)

// shortLife is too short for a service to have done its work, whatever it exits with.
const shortLife = time.Minute

// An ending is how a service went down.
type ending struct {
	// asked says that systemd was stopping it. If not, lasted is how long it had run.
	asked  bool
	lasted time.Duration
	// result is empty for a success.
	result string
	// isLatest says that it has not started since.
	isLatest bool
}

// wasRoutine is true of a worker that makes way for a fresh one, by itself or for RuntimeMaxSec=.
func (e ending) wasRoutine() bool {
	return !e.asked && (e.result == "" && e.lasted >= shortLife || e.result == "timeout")
}

// lastEnding reads the journal, which may be switched off or closed to this user.
func lastEnding(ctx context.Context, host *step.Host, name string) (last ending, known bool) {
	ctx, cancel := context.WithTimeout(ctx, journalLimit)
	defer cancel()
	argv := []string{"journalctl", "--boot", "--lines=4", "--output=json", "--output-fields=MESSAGE_ID,UNIT_RESULT", "--quiet", "--no-pager", "_PID=1", "UNIT=" + name}
	for _, id := range []string{startedMessage, stoppingMessage, succeededMessage, failedMessage} {
		argv = append(argv, "MESSAGE_ID="+id)
	}
	lines, err := host.Proc.Run(ctx, proc.Command{Argv: argv})
	if err != nil {
		return ending{}, false
	}
	type message struct {
		ID     string `json:"MESSAGE_ID"`
		Result string `json:"UNIT_RESULT"`
		Micros int64  `json:"__MONOTONIC_TIMESTAMP,string"`
	}
	var before message
	for line := range strings.Lines(lines) {
		var next message
		if json.Unmarshal([]byte(line), &next) != nil {
			continue
		}
		last.isLatest = false
		if before.ID != "" && (next.ID == succeededMessage || next.ID == failedMessage) {
			lasted := time.Duration(next.Micros-before.Micros) * time.Microsecond
			last, known = ending{asked: before.ID == stoppingMessage, lasted: lasted, result: next.Result, isLatest: true}, true
		}
		before = next
	}
	return last, known
}
