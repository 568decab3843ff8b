package firewall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A location says where a firewall's rules are. It is stored as the step's note, for pruning, and
// in the memo, which still has the old location after attach_to changes.
type location struct {
	Target  string `json:"target"`
	Virtual bool   `json:"virtual,omitempty"`
	// Note is the target's own.
	Note string `json:"note"`
}

// Note implements step.Noter.
func (f *Firewall) Note(host *step.Host) string {
	text, _ := json.Marshal(location{f.AttachTo.Address, f.target().Virtual(), f.target().Note(host)}) // strings always encode
	return string(text)
}

// parseLocation returns the zero location for "".
func parseLocation(note string) (at location, err error) {
	if note != "" {
		if err = json.Unmarshal([]byte(note), &at); err != nil {
			return location{}, fmt.Errorf("cannot tell where the firewall was: its record in the state is damaged: %w", err)
		}
	}
	return at, nil
}

// oldLocation returns where the rules still are after attach_to has changed, or the zero location.
func (f *Firewall) oldLocation(memo step.Memo) (location, error) {
	at, err := parseLocation(memo.Get(f.Address))
	if at.Target == f.AttachTo.Address && at.Virtual == f.target().Virtual() {
		return location{}, err
	}
	return at, err
}

// Prepare records the location and the policy. Apply cannot: if the target has already installed
// the rules, the firewall's own step has nothing to change.
func (f *Firewall) Prepare(_ context.Context, host *step.Host, memo step.Memo) error {
	old, err := f.oldLocation(memo)
	if err == nil && old.Target == "" && memo.Get(f.Address) != f.Note(host) {
		err = memo.Set(f.Address, f.Note(host))
	}
	if err != nil {
		return err
	}
	return f.ArchivePolicy(host)
}

func (f *Firewall) moveFrom(ctx context.Context, host *step.Host, old location, memo step.Memo) error {
	// Between two VMs the tables are the same, and so have been replaced.
	// A container that has left the config keeps its rules until it is removed.
	if (!old.Virtual || !f.target().Virtual()) && (old.Virtual || !slices.Contains(host.Orphans(), old.Target)) {
		if err := enforce(ctx, host, func(p *wire.Pass) error { return old.clear(ctx, p, f.Address, f.locate) }); err != nil {
			return err
		}
	}
	return memo.Set(f.Address, f.Note(host))
}

// clear removes the rules of the firewall at address.
func (at location) clear(ctx context.Context, p *wire.Pass, address string, locate Locator) error {
	if at.Virtual || at.Target == "" {
		return removeTables(p, address, "")
	}
	namespace, err := locate(ctx, p.Host, at.Note)
	if err == nil {
		err = removeTables(p, address, namespace)
	}
	if errors.Is(err, step.ErrMissing) {
		return nil // they went with the namespace
	}
	return err
}

type removal struct {
	address, note string
	locate        Locator
	archive       Archive
}

func (r removal) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	// The two differ if a move to another target was cut short.
	notes := slices.Compact([]string{r.note, turn.Memo.Get(r.address)})
	plan, err := wire.Check(host, func(p *wire.Pass) error {
		for _, note := range notes {
			at, err := parseLocation(note)
			if err == nil {
				err = at.clear(ctx, p, r.address, r.locate)
			}
			if err != nil {
				return err
			}
		}
		if at, _ := parseLocation(turn.Memo.Get(r.address)); at.Target != "" {
			return p.Fix("attach_to", at.Target, "none", func() error {
				if err := r.archive(host, r.address, nil); err != nil {
					return err
				}
				return turn.Memo.Set(r.address, "")
			})
		}
		return nil
	})
	return plan.Change(step.Remove), err
}
