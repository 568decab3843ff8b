package daemon

import "time"

// monitorInterval is how often the monitors are polled between runs.
const monitorInterval = 2 * time.Second

// monitors are the cheap tests that the last run's steps left, such as whether a
// container still runs. One that fails starts the next run early.
type monitors struct {
	tests map[string]func() bool
	// earlyRuns counts the runs in a row that a monitor has started. Each doubles the
	// wait, so that a container that keeps crashing does not keep the daemon running.
	earlyRuns int
	notBefore time.Time
}

// reset forgets the tests as a run begins.
func (m *monitors) reset() { m.tests = map[string]func() bool{} }

func (m *monitors) set(key string, intact func() bool) {
	if intact == nil {
		delete(m.tests, key)
	} else {
		m.tests[key] = intact
	}
}

// pollInterval returns the longest that the daemon may sleep.
func (m *monitors) pollInterval() time.Duration {
	if len(m.tests) == 0 {
		return clockCheck
	}
	return monitorInterval
}

// wantRun reports whether a test fails and an early run is allowed.
func (m *monitors) wantRun(now time.Time) bool {
	const calm, maxDoublings = time.Minute, 7
	if now.Before(m.notBefore) {
		return false
	}
	for _, intact := range m.tests {
		if intact() {
			continue
		}
		if now.Sub(m.notBefore) > calm {
			m.earlyRuns = 0
		}
		m.notBefore = now.Add(monitorInterval << min(m.earlyRuns, maxDoublings))
		m.earlyRuns++
		return true
	}
	return false
}
