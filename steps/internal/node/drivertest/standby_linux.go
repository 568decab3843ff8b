package drivertest

import (
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// wantRetained sweeps first, as any other node's turn may.
func (s *suite) wantRetained(disks int) {
	s.t.Helper()
	if sweeper, ok := s.open().(driver.Sweeper); ok {
		s.must(sweeper.Sweep(s.t.Context()))
	}
	retainer, ok := s.open().(driver.Retainer)
	if !ok && s.Virtual {
		s.t.Fatal("a driver of virtual machines must be a Retainer")
	} else if !ok {
		return
	}
	if kept, err := filepath.Glob(filepath.Join(retainer.Retention().Dir, "*"+s.spec.Name+"*")); err != nil || len(kept) != disks {
		s.t.Fatalf("got the kept disks %q, %v; want %d", kept, err, disks)
	}
}

func (s *suite) wantNode(id string) {
	s.t.Helper()
	if node := s.inspect(); (node == nil) != (id == "") || node != nil && node.ID != id {
		s.t.Fatalf("found %+v, want the ID %q", node, id)
	}
}

// survivesAReplacement leaves the node stopped, after a replacement has come and gone.
func (s *suite) survivesAReplacement(id string) {
	ctx := s.t.Context()
	s.must(s.open().RestoreStandby(ctx, address))
	s.must(s.open().RetireStandby(ctx, address))
	s.wantNode(id)
	s.must(s.open().MoveToStandby(ctx, s.inspect(), address))
	s.wantRetained(0)
	s.wantNode("")

	spec := s.spec
	s.Complete(&spec)
	spec.Fingerprint = "image=another"
	replacement, err := s.open().Create(ctx, spec)
	s.must(err)
	replacement, err = s.open().Start(ctx, replacement, spec)
	s.must(err)
	if err := s.open().RestoreStandby(ctx, address); err == nil {
		s.t.Fatal("put the old node back over its replacement")
	}
	s.wantNode(replacement.ID)
	_, err = s.open().Discard(ctx, replacement)
	s.must(err)
	s.wantNode("")

	for range 2 {
		s.must(s.open().RestoreStandby(ctx, address))
	}
	s.wantRetained(0)
	if s.wantNode(id); s.inspect().Running {
		s.t.Fatal("the node runs before it is started")
	}
}

// retires takes the second node, so one disk is kept already.
func (s *suite) retires(node *driver.Node) {
	ctx := s.t.Context()
	s.must(s.open().MoveToStandby(ctx, node, address))
	s.wantRetained(1)
	for range 2 {
		s.must(s.open().RetireStandby(ctx, address))
	}
	s.wantRetained(2)
	s.must(s.open().RestoreStandby(ctx, address))
	s.wantNode("")
}
