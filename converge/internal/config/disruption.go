package config

import "github.com/hpt-agent/hpt-agent/converge/internal/disruption"

func (sr *settingsReader) disruptionPolicy() disruption.Policy {
	found, diags := sr.data.agentKey(disruption.Key)
	if sr.diags.Report(diags); diags != nil || !found.Found || found.Value.IsNull() {
		return disruption.Policy{}
	}
	policy, field, err := disruption.ParsePolicy(found.Value)
	if err != nil {
		sr.diags.Report(hieraError(policyError(disruption.Key, found, field, err)))
	}
	return policy
}

// checkDisruptive refuses the attribute where it could not do what it says.
func (d *stepDecoder) checkDisruptive(chosen choice, settings common) {
	switch n := d.node; {
	case chosen.field.Name != "disruptive" || chosen.failed() || !chosen.value.IsKnown():
	case !settings.Disruptive && n.kind.EndsRun:
		d.block.fail(chosen.invalid(n.title(), "this kind of step is always disruptive", "Take disruptive out."))
	case settings.Disruptive && n.kind.HealthCheck:
		d.block.fail(chosen.invalid(n.title(), "a check changes nothing", "Put disruptive on the step whose change it checks."))
	case settings.Disruptive && n.kind.Joint:
		d.block.fail(chosen.invalid(n.title(), "the steps of this kind are applied together, so one cannot wait alone", "Take disruptive out."))
	}
}
