// Package check holds the kind that asks whether the host is healthy. One Check
// is one try: the engine decides when to ask, and how often.
package check

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind returns the check kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:        "check",
		Doc:         "Asks whether the host is healthy, after all other steps; a new revision that fails one is rolled back.",
		New:         func() step.Declared { return new(Check) },
		Unnamed:     true,
		HealthCheck: true,
	}
}

// Check is a question that a healthy host answers.
type Check struct {
	Name     string        `hpt:"name,public" doc:"Name of the check in reports."`
	HTTP     *string       `hpt:"http,required,oneof=probe" doc:"URL that must answer a GET; no proxy is used and no redirect is followed."`
	TCP      *string       `hpt:"tcp,required,oneof=probe" doc:"HOST:PORT that must accept a connection."`
	Cmd      *step.Text    `hpt:"cmd,required,script,oneof=probe" doc:"Read-only command for /bin/sh -e that must succeed."`
	Status   *int          `hpt:"status" doc:"HTTP status to expect; any from 200 to 399 if unset."`
	Contains string        `hpt:"contains" doc:"Text that the page, or the command's output, must hold."`
	Within   time.Duration `hpt:"within" default:"30s" doc:"How long to keep trying before the check fails."`
	Wait     bool          `hpt:"wait,public" doc:"Run at its own place too, so that the steps after it wait until it passes."`
}

var (
	_ step.Patient   = (*Check)(nil)
	_ step.Validator = (*Check)(nil)
	_ step.Waiter    = (*Check)(nil)
)

// Footprint is empty, since a check changes nothing.
func (*Check) Footprint() step.Footprint { return step.Footprint{} }

// Validate refuses a check that could never pass, or that asks less than it seems to.
func (c *Check) Validate() error {
	var refuse step.Refusals
	if c.HTTP != nil {
		fault := urlFault(*c.HTTP)
		refuse.If(fault != "", "http", fault)
	}
	refuse.If(c.TCP != nil && !isHostAndPort(*c.TCP), "tcp", `it must be a host and a port, such as "localhost:5432" or "[::1]:5432"`)
	refuse.If(c.Cmd != nil && strings.TrimSpace(c.Cmd.Value) == "", "cmd", "the command is empty")
	refuse.If(c.Status != nil && c.HTTP == nil, "status", "only an http check has a status")
	refuse.If(c.Status != nil && c.HTTP != nil && (*c.Status < 200 || *c.Status > 599), "status", "it must be from 200 to 599")
	refuse.If(c.Contains != "" && c.TCP != nil, "contains", "a tcp check reads nothing; use http or cmd")
	refuse.If(c.Within < 0, "within", "it cannot be negative")
	return refuse.Err()
}

func isHostAndPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	return err == nil && host != "" && isPort(port)
}

func isPort(text string) bool {
	number, err := strconv.ParseUint(text, 10, 16)
	return err == nil && number > 0
}

// Patience is how long the engine keeps trying.
func (c *Check) Patience() time.Duration { return c.Within }

// Waits implements step.Waiter.
func (c *Check) Waits() bool { return c.Wait }

// Check never wants a change. Its error says how the host is unhealthy.
func (c *Check) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	switch {
	case c.HTTP != nil:
		return step.Change{}, c.get(ctx)
	case c.TCP != nil:
		return step.Change{}, c.connect(ctx)
	}
	return step.Change{}, c.run(ctx, host)
}

func (c *Check) connect(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", *c.TCP)
	if err != nil {
		return err
	}
	_ = conn.Close() // it was accepted, which is all that was asked
	return nil
}

func (c *Check) run(ctx context.Context, host *step.Host) error {
	output, err := host.Proc.Run(ctx, proc.Command{Script: []byte(c.Cmd.Value)})
	if err != nil {
		return fmt.Errorf("the command failed: %w", err)
	}
	if !strings.Contains(output, c.Contains) {
		return &mismatch{fmt.Sprintf(`the command's output does not contain "%s"`, c.Contains), output}
	}
	return nil
}

// A mismatch keeps the answer apart from the message, which goes on to the
// report bucket and to the host's history. The message quotes without escapes,
// which would hide a secret from redaction.
type mismatch struct{ message, answer string }

func (m *mismatch) Error() string  { return m.message }
func (m *mismatch) Output() string { return m.answer }
