package testhost

import (
	"io"
	"path"
	"strings"
	"testing"
)

// An Option changes what Enter prepares.
type Option interface{ apply(*request) }

// A request is what a test's options ask for.
type request struct {
	agent, fresh bool
	docker       bool
	prepare      []func(dir string)
	outputs      []io.Writer
}

type toggle int

const (
	// WithAgent ships the agent, so that Binary works inside the host.
	WithAgent toggle = iota
	// Fresh gives a Systemd test a machine to itself.
	Fresh
	// WithDocker lets a Library test use this machine's Docker engine. It must touch only what it makes.
	WithDocker
)

func (o toggle) apply(r *request) {
	r.agent = r.agent || o == WithAgent
	r.fresh = r.fresh || o == Fresh
	r.docker = r.docker || o == WithDocker
}

// WithFiles is called outside the host with an empty folder. What it puts there
// is in Files inside the host.
type WithFiles func(dir string)

func (o WithFiles) apply(r *request) { r.prepare = append(r.prepare, o) }

// Files returns the folder, inside the host, that WithFiles filled.
func Files(t testing.TB) string {
	name, _, _ := strings.Cut(t.Name(), "/")
	return path.Join(shippedRoot, "files", name)
}

// WithOutput is given all that the test prints inside the host.
type WithOutput struct{ io.Writer }

func (o WithOutput) apply(r *request) { r.outputs = append(r.outputs, o.Writer) }
