package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

const (
	redrawEvery = 100 * time.Millisecond
	clearLine   = "\r\x1b[K"
)

// A progressLine shows the running step on a terminal. It is drawn on a timer,
// so a run that takes a moment draws nothing.
type progressLine struct {
	mu      sync.Mutex
	current converge.Progress
	since   time.Time
	drawn   bool
	// timer is nil when there is no terminal, and once stopped.
	timer *time.Timer
}

// startProgress shows the agent's progress and notices until stop.
func startProgress(agent *converge.Agent) *progressLine {
	p := &progressLine{since: time.Now()}
	agent.Progress, agent.Notice = p.update, p.notice
	p.mu.Lock()
	defer p.mu.Unlock()
	if isTerminal(os.Stderr) {
		p.timer = time.AfterFunc(redrawEvery, p.draw)
	}
	return p
}

func (p *progressLine) update(progress converge.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current, p.since = progress, time.Now()
}

func (p *progressLine) notice(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintln(stderr, message)
}

func (p *progressLine) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = nil
	p.clear()
}

func (p *progressLine) clear() {
	if p.drawn {
		fmt.Fprint(os.Stderr, clearLine)
		p.drawn = false
	}
}

func (p *progressLine) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	text := "Reading the config"
	if p.current.Pass > 0 {
		text = fmt.Sprintf("[%d/%d, pass %d] %s", p.current.Step, p.current.Steps, p.current.Pass, oneLine(p.current.Address))
	}
	clock := ""
	if waited := time.Since(p.since).Truncate(time.Second); waited > 0 {
		clock = " (" + waited.String() + ")"
	}
	// A line that wraps could not be cleared.
	if width := widthOf(os.Stderr); width > 0 {
		text = shorten(text, width-1-len(clock))
	}
	fmt.Fprint(os.Stderr, clearLine+text+clock)
	p.drawn = true
	p.timer.Reset(redrawEvery)
}
