package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A yard is a substrate that holds resources by their addresses.
type yard struct {
	t       *testing.T
	store   *state.Store
	kinds   []*step.Kind
	exists  map[string]bool
	removed []string
	stuck   string
}

func newYard(t *testing.T) *yard {
	store, err := state.Dir(t.TempDir()).OpenDryRun()
	if err != nil {
		t.Fatal(err)
	}
	y := &yard{t: t, store: store, exists: map[string]bool{}}
	prune := func(left step.Orphan) step.Step {
		if left.Thing.Name == "shared" {
			return nil
		}
		return &resource{Self: step.Self{Address: left.Thing.Name}, yard: y, absent: true}
	}
	y.kinds = []*step.Kind{{Name: "box", Resource: true, Prune: prune}, {Name: "wall", Resource: true, Guards: true, Prune: prune}}
	return y
}

type resource struct {
	step.Self
	*yard
	absent bool
}

func (r *resource) Check(context.Context, *step.Host, step.Turn) (step.Change, error) {
	switch {
	case r.exists[r.Address] != r.absent:
		return step.Change{}, nil
	case !r.absent:
		return step.Change{Action: step.Create, Apply: func(context.Context) error { r.exists[r.Address] = true; return nil }}, nil
	}
	return step.Change{Action: step.Remove, Apply: func(context.Context) error {
		if r.stuck == r.Address {
			return errors.New("it is stuck")
		}
		delete(r.exists, r.Address)
		r.removed = append(r.removed, r.Address)
		return nil
	}}, nil
}

func (r *resource) Import(context.Context, *step.Host, step.Memo, string) error {
	r.exists[r.Address] = true
	return nil
}

func (y *yard) declare(address string, uses ...*desired.Step) *desired.Step {
	kind := y.kinds[0]
	if address == "wall" {
		kind = y.kinds[1]
	}
	impl := &resource{Self: step.Self{Address: address}, yard: y}
	return &desired.Step{Address: desired.Address(address), Kind: kind, Impl: impl, DependsOn: uses, Prune: true, Timeout: time.Minute}
}

func (y *yard) options(owner state.Owner, steps ...*desired.Step) Options {
	options := Options{Steps: steps, Kinds: y.kinds, Store: y.store, Owner: owner, Host: &step.Host{FS: &hostfs.FS{}, Secrets: &secret.Known{}}}
	if owner != state.Applied {
		options.Pruning = &Pruning{Remove: true, Limit: 20, Scope: state.Scope{Digest: "d", Text: "t"}}
	}
	return options
}

// run returns why steps were held or failed, by address.
func (y *yard) run(steps ...*desired.Step) map[string]string {
	reasons := map[string]string{}
	for _, s := range Run(y.t.Context(), y.options(state.Configured, steps...)).Steps {
		reasons[s.Address] = s.Error
	}
	return reasons
}

func (y *yard) destroy(addresses ...string) error {
	records, err := ToDestroy(y.store, y.kinds, addresses)
	Destroy(y.t.Context(), y.options(state.Applied), records)
	return err
}

func (y *yard) want(removed, left string) {
	y.t.Helper()
	gotRemoved, gotLeft := strings.Join(y.removed, " "), strings.Join(slices.Sorted(maps.Keys(y.exists)), " ")
	if y.removed = nil; gotRemoved != removed || gotLeft != left {
		y.t.Fatalf("removed %q and left %q, want %q and %q", gotRemoved, gotLeft, removed, left)
	}
}

func TestAHeldResourceKeepsWhatItUsesAndItsGuard(t *testing.T) {
	y := newYard(t)
	net := y.declare("net")
	node := y.declare("node", net)
	node.PreventDestroy = true
	y.run(net, node, y.declare("wall", node), y.declare("keys", node))
	reasons := y.run()
	y.want("keys", "net node wall")
	for address, want := range map[string]string{"node": "prevent_destroy = false", "net": "node still needs it", "wall": "it protects node"} {
		if !strings.Contains(reasons[address], want) {
			t.Errorf("%s is held because %q, want %q", address, reasons[address], want)
		}
	}
	if err := y.destroy("net"); err == nil || !strings.Contains(err.Error(), "cannot destroy node: it has prevent_destroy") {
		t.Errorf("destroy gave %v", err)
	}
	y.want("", "net node wall")

	node.PreventDestroy = false
	y.run(y.declare("a"), y.declare("b"), y.declare("c"), net, node)
	y.want("wall", "a b c net node")
	y.run()
	y.want("node net c b a", "")
}

func TestDependentsGoFirstWhateverTheirPositions(t *testing.T) {
	var order []string
	for _, record := range dependentsFirst([]state.Prunable{{Address: "net"}, {Address: "other"}, {Address: "node", Uses: []string{"net"}}, {Address: "wall", Uses: []string{"node"}}}) {
		order = append(order, record.Address)
	}
	if got := strings.Join(order, " "); got != "wall node net other" {
		t.Errorf("the order is %s", got)
	}
}

func TestOnlyDestroyRemovesWhatApplyMadeOrIsNotToBePruned(t *testing.T) {
	y := newYard(t)
	net, kept := y.declare("net"), y.declare("kept")
	kept.Prune = false
	Run(t.Context(), y.options(state.Applied, net, y.declare("node[0]", net), y.declare("node[1]", net), y.declare("other")))
	Run(t.Context(), y.options(state.Applied))
	y.run(kept)
	y.run()
	y.want("", "kept net node[0] node[1] other")

	if err := y.destroy("nte"); err == nil || !strings.Contains(err.Error(), `"net"`) {
		t.Errorf("a slip gave %v", err)
	}
	y.stuck = "node[0]"
	_ = y.destroy("net")
	y.want("node[1]", "kept net node[0] other")
	y.stuck = ""
	_ = y.destroy("net")
	y.want("node[0] net", "kept other")
	y.run(y.declare("shared"))
	_ = y.destroy()
	y.want("other kept", "shared")
	if left := y.store.AllPrunables(); len(left) > 0 {
		t.Errorf("records are left: %+v", left)
	}
}

func TestADestroyThatIsCutShortSaysSo(t *testing.T) {
	y := newYard(t)
	y.run(y.declare("node"))
	records, err := ToDestroy(y.store, y.kinds, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if outcome := Destroy(ctx, y.options(state.Applied), records); !errors.Is(outcome.Interruption, context.Canceled) {
		t.Errorf("the outcome is %+v, want an interruption", outcome)
	}
	y.want("", "node")
}

func TestAnImportIsPrunedOnlyOnceARunHasDeclaredIt(t *testing.T) {
	y := newYard(t)
	node := y.declare("node")
	Import(t.Context(), y.options(state.Configured, node), node, "found")
	y.run()
	y.want("", "node")
	y.run(node)
	y.run()
	y.want("node", "")
}

func TestAGuardGoesAfterWhatItProtects(t *testing.T) {
	y := newYard(t)
	net := y.declare("net")
	node := y.declare("node", net)
	steps := []*desired.Step{net, node, y.declare("wall", node), y.declare("keys", node)}
	y.run(steps...)
	y.stuck = "node"
	y.run()
	y.want("keys", "net node wall")
	y.stuck = ""
	y.run()
	y.want("node wall net", "")

	y.run(steps...)
	if err := y.destroy("node"); err != nil {
		t.Fatal(err)
	}
	y.want("keys node wall", "net")
}
