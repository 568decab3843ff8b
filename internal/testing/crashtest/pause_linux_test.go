package crashtest

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// pause returns once the pause is stored, and the command waits for the run.
func (s *site) pause(t *testing.T) (wait func() error) {
	cmd := s.command(t, "pause")
	notices, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	if line, _ := bufio.NewReader(notices).ReadString('\n'); !strings.Contains(line, "Waiting for the current step") {
		t.Fatalf("pause says %q", line)
	}
	return cmd.Wait
}

func TestARollbackThatIsPausedEndsAfterResume(t *testing.T) {
	t.Parallel()
	s := siteIn(memoryDir(t), rollback).open(t)
	whole := s.rehearse(t)
	// Points count no call in the state, where a fetch writes as its data happens to arrive.
	var points []int
	outside := 0
	for i, c := range whole {
		if c.in(s.state) {
			continue
		}
		if s.phaseOf(whole[:i+1]) == rollingBack {
			points = append(points, outside)
		}
		outside++
	}
	rand.New(rand.NewPCG(9, 1)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	stopped := 0
	for _, point := range points[:min(len(points), testhost.Rounds(6))] {
		t.Run(fmt.Sprint(point), func(t *testing.T) {
			s.rewind(t)
			var calls int
			var wait func() error
			r := s.run(t, func(c call) verdict {
				if c.in(s.state) {
					return proceed
				}
				if calls++; wait == nil && calls > point {
					wait = s.pause(t)
				}
				return proceed
			})
			if wait == nil {
				t.Fatal("the run ended before the pause")
			}
			must(t, wait())
			if r.Status != rollback.status {
				stopped++
			}
			s.wantWhole(t)
			left := s.look(t)
			if r := s.run(t, nil); r.Status != "paused" || !cmp.Equal(left, s.look(t)) {
				t.Errorf("a run has not kept to the pause: %s", r.text)
			}
			must(t, s.command(t, "resume").Run())
			s.wantRecovery(t)
		})
	}
	if stopped == 0 && !testing.Short() {
		t.Error("no pause stopped the rollback")
	}
}
