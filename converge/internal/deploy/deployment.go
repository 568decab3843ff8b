package deploy

import (
	"cmp"
	"context"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A deployment is what the stages of one run work with. No field changes after open.
type deployment struct {
	env    *runenv.Env
	mode   Mode
	memory Memory
	// store is what the stages read and write, and ledger is the source's part of it.
	// Under Observe it is a copy of durable, to which only the verified revision and the
	// rollout are saved. Otherwise the two are one.
	store, durable *state.Store
	ledger         state.Ledger
	source         *revision.Source
	facts          *hostFacts
	compiler       *runenv.Compiler
	interrupts     *runenv.Interrupts
	member         *fleet.Member
	disruptions    *disruptions
	exports        *exports.Reader
	started        time.Time
	// pin is nil unless one binds the run.
	pin *state.OperatorPin
}

// open takes the lock, and reads the state, the facts, the pauses and the pin. With an error,
// the deployment is still good for the report.
func open(ctx context.Context, env *runenv.Env, mode Mode, memory Memory) (*deployment, error) {
	durable, storeErr := openStore(ctx, env, mode)
	if storeErr != nil {
		durable = env.State.StandIn()
	}
	if mode != Plan && env.Locked() {
		report.Begin(env)
	}
	facts := &hostFacts{env: env}
	var scopeErr error
	if storeErr == nil || env.Locked() {
		scopeErr = facts.read(ctx, durable)
	}
	scope := facts.reading.Scope
	d := &deployment{
		env: env, mode: mode, memory: memory, store: durable, durable: durable, facts: facts, started: time.Now().UTC(),
		source:     revision.NewSource(env, durable.Revisions()),
		compiler:   env.NewCompiler(scope, keptSteps(env, durable, mode, memory)),
		interrupts: env.WatchInterrupts(memory.Stop),
		member:     fleet.Join(env, scope, durable.Rollout()),
	}
	d.disruptions = newDisruptions(env, durable, d.member.Name())
	d.compiler.Reread = func(ctx context.Context) (hieradata.Scope, error) {
		return facts.readAfterUndo(ctx, d.ledger.RollbackState().History)
	}
	env.Upgrading = !env.Settings.ReportOnly && durable.Revisions().IsUpgrading(d.source.Identity())
	if mode == Observe {
		d.store = durable.DryRun()
	}
	d.ledger = d.store.Ledger(d.owner())
	d.exports = d.member.ReadExports(lastLedger(env, durable))
	if err := cmp.Or(storeErr, scopeErr); err != nil {
		return d, err
	}
	var pinErr error
	d.pin, pinErr = d.readPin()
	if err := cmp.Or(d.interrupts.ReadPauses(), pinErr, d.source.Required()); err != nil {
		return d, err
	}
	if mode != Plan && d.interrupts.Paused("") != "" {
		return d, runenv.ErrPaused
	}
	return d, nil
}

func openStore(ctx context.Context, env *runenv.Env, mode Mode) (*state.Store, error) {
	env.Enforcing = mode == Enforce
	if mode == Plan {
		return env.OpenDryRun(ctx)
	}
	return env.OpenStore(ctx)
}

func (d *deployment) owner() state.Owner { return d.source.Identity().Owner }
