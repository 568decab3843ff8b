package crashtest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// isKillPoint leaves out the syncs after which a kill would find the same as before.
// One of the database may be all that stands between a record and a command's start.
func isKillPoint(c call) bool { return c.effect != syncs || strings.HasSuffix(c.path, "/state.db") }

// runKilled kills the agent as it comes to a point. It returns the calls up to that
// one, or nil if the run ended first.
func (s *site) runKilled(t *testing.T, point int) (made course) {
	r := s.run(t, func(c call) verdict {
		if len(made) > point {
			return proceed
		}
		if made = append(made, c); len(made) > point {
			return kill
		}
		return proceed
	})
	if r.Status != "" {
		return nil
	}
	return made
}

func TestAKillAtAnyPointLosesNothing(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	kills := map[phase]int{}
	count := func(in phase) {
		mu.Lock()
		defer mu.Unlock()
		kills[in]++
	}
	t.Cleanup(func() { wantEnoughKills(t, kills) })
	for _, plan := range []struct {
		story
		points int
	}{{rollback, 170}, {update, 160}, {firstRun, 90}, {overtaken, 90}, {onProbation, 30}, {lateRollback, 50}, {groupUpdate, 30}, {groupRollback, 40}} {
		t.Run(plan.name, func(t *testing.T) {
			t.Parallel()
			siteIn(memoryDir(t), plan.story).open(t).killAtPoints(t, testhost.Rounds(plan.points), count)
		})
	}
}

// killAtPoints plays the story once for each point, and tells count where each kill fell.
func (s *site) killAtPoints(t *testing.T, points int, count func(phase)) {
	random := rand.New(rand.NewPCG(9, 500))
	whole := s.rehearse(t)
	t.Logf("%s makes %d calls", s.name, len(whole))
	for _, point := range s.pick(random, whole, points, isKillPoint) {
		again := random.IntN(5 * len(whole))
		t.Run(fmt.Sprint(point), func(t *testing.T) {
			s.rewind(t)
			if made := s.runKilled(t, point); made != nil {
				count(s.phaseOf(made))
				defer logIfFailed(t, made)
			}
			s.wantWhole(t)
			// Some runs that recover are killed in their turn.
			if again < len(whole)/2 {
				s.runKilled(t, again)
				s.wantWhole(t)
			}
			// The report errs toward caution: it may name what the killed run had set right.
			// It also names the commands that only refreshed.
			left := slices.DeleteFunc(s.wantRecovery(t).Rollback.NotUndone, func(what string) bool {
				address, _, _ := strings.Cut(what, ": ")
				return strings.HasPrefix(address, "archive.") || slices.Contains([]string{"exec.reload", "exec.list", "exec.rehash", "exec.many"}, address)
			})
			if want := []string{"exec.migrate: a command cannot be taken back"}; s.status == rollback.status && s.name != groupRollback.name && !slices.Equal(left, want) {
				t.Errorf("not undone: got %q, want %q", left, want)
			}
		})
	}
}

func wantEnoughKills(t *testing.T, kills map[phase]int) {
	if testing.Short() || strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		return // only some points were asked for
	}
	const wanted, leastInPhase = 500, 10
	total := 0
	for _, in := range []phase{pulling, applying, refreshing, pruning, rollingBack, recording} {
		if total += kills[in]; kills[in] < leastInPhase {
			t.Errorf("only %d kills fell in the phase %s", kills[in], in)
		}
	}
	if t.Logf("%d kills: %v", total, kills); total < wanted {
		t.Errorf("want at least %d", wanted)
	}
}

func logIfFailed(t *testing.T, made course) {
	if t.Failed() {
		t.Logf("the last calls were %q", made[max(0, len(made)-5):])
	}
}
