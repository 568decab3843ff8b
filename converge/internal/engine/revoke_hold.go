package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const revocationRemedy = `; to revoke it, use "run --once --prune --retry", or declare it with absent = true or authorized_keys = []`

// holdRevocations says, for each of the orphans whose step may have left the config by
// accident, why its access stays. The limit on pruning does not count here: it guards
// against the loss of data, and a revocation is undone by declaring the step again.
func (r *run) holdRevocations(orphans []state.Access) map[step.Thing]string {
	held := map[step.Thing]string{}
	under := map[string]func(step.Thing) string{}
	var unloaded []state.Access
	for _, record := range orphans {
		if under[record.Scope] == nil {
			under[record.Scope] = r.heldAsUnmeant(record.Scope)
		}
		if why := under[record.Scope](record.Thing); why != "" {
			held[record.Thing] = why + revocationRemedy
		} else if !r.Pruning.Confirmed && !r.Pruning.Reads(record.File) {
			unloaded = append(unloaded, record)
		}
	}
	var lockedOut []string
	for _, record := range slices.Backward(unloaded) {
		if hasLogin(record.Granted) {
			lockedOut = append(lockedOut, record.Thing.Name)
		}
	}
	if len(lockedOut) < 2 || slices.ContainsFunc(r.tasks, r.declaresLogin) {
		return held
	}
	for _, record := range unloaded {
		held[record.Thing] = record.File + " is no longer part of the config, which would leave nobody with a key" + revocationRemedy
	}
	r.refusal = errors.Join(r.refusal, fmt.Errorf("%s still have access: the files that declared them have left the config, and it declares no other key",
		strings.Join(lockedOut, ", ")))
	return held
}

var errNoOtherLogin = errors.New("it is revoked once a key that the config declares is in place")

func (r *run) declaresLogin(t *task) bool { return hasLogin(r.grantsOf(t.Impl)) }

// wouldLeaveNoLogin reports whether t, which has not converged, may close the only way in: it
// declares no key itself, and those that other steps declare are not known to be in place.
func (r *run) wouldLeaveNoLogin(t *task) bool {
	inPlace := func(other *task) bool {
		return r.declaresLogin(other) && (other.result == OK || other.applied || hasLogin(r.ledger.Access(other.footprint.Claims[0]).Granted))
	}
	return !r.declaresLogin(t) && slices.ContainsFunc(r.tasks, r.declaresLogin) && !slices.ContainsFunc(r.tasks, inPlace)
}
