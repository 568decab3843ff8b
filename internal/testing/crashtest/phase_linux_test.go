package crashtest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A phase is the part of a run that a call belongs to.
type phase string

const (
	pulling     phase = "pull"
	applying    phase = "apply"
	refreshing  phase = "refresh"
	pruning     phase = "prune"
	rollingBack phase = "rollback"
	recording   phase = "state"
)

// A course is the calls of one run so far.
type course []call

func (c course) has(suffix string) bool {
	return slices.ContainsFunc(c, func(made call) bool { return strings.HasSuffix(made.path, suffix) })
}

// phaseOf tells from what a run has touched which phase its last call is in.
func (s *site) phaseOf(made course) phase {
	last := made[len(made)-1]
	switch {
	case made.has("/out/checked") && !made.has("/last-run.json"):
		return rollingBack
	case last.in(s.state + "/source"):
		return pulling
	case last.in(s.out) && last.path != s.out+"/log":
		return refreshing
	case s.before != "" && strings.Contains(last.path, "/retired"):
		return pruning
	case last.in(s.host), last.in(s.out), last.in(s.state + "/undo"), last.in(s.state + "/backups"):
		return applying
	}
	return recording
}

// rehearse returns the calls of a run which nothing stops.
func (s *site) rehearse(t *testing.T) (made course) {
	s.rewind(t)
	s.run(t, func(c call) verdict {
		made = append(made, c)
		return proceed
	})
	s.wantRecovery(t)
	return made
}

// pick returns up to count places in a course whose calls suit. The phases take turns, so
// that a long one does not crowd out a short one.
func (s *site) pick(random *rand.Rand, whole course, count int, suits func(call) bool) []int {
	turn, taken := make([]int, len(whole)), map[phase]int{}
	points := slices.DeleteFunc(random.Perm(len(whole)), func(point int) bool { return !suits(whole[point]) })
	for _, point := range points {
		in := s.phaseOf(whole[:point+1])
		turn[point], taken[in] = taken[in], taken[in]+1
	}
	slices.SortStableFunc(points, func(a, b int) int { return turn[a] - turn[b] })
	return slices.Sorted(slices.Values(points[:min(count, len(points))]))
}
