package config

import (
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A settingsReader reads the Hiera keys that steer the agent itself.
type settingsReader struct {
	kinds *kindTable
	diags *diag.Collector
	exprs *interpreter
	data  *hierarchy
}

func (sr *settingsReader) readSettings(compiled *desired.State) {
	number := &schema.Field{Name: "number", Type: schema.Number, Public: true}
	limit, _ := sr.hieraSetting("hpt::prune_limit", number, cty.NumberIntVal(20)).AsBigFloat().Int64()
	compiled.PruneLimit = int(limit)
	compiled.Rollback = sr.hieraSetting("hpt::rollback", &schema.Field{Name: "value", Type: schema.Bool, Public: true}, cty.True).True()
	compiled.Lifeline = sr.durationOrFalse("hpt::lifeline", "2m")
	compiled.Probation = sr.durationOrFalse("hpt::probation", "10m")
	compiled.Disruption = sr.disruptionPolicy()
}

// durationOrFalse returns 0 for false.
func (sr *settingsReader) durationOrFalse(key, fallback string) time.Duration {
	if found, diags := sr.data.agentKey(key); diags == nil && found.Found && found.Value.RawEquals(cty.False) {
		return 0
	}
	text := sr.hieraSetting(key, &schema.Field{Name: "value", Type: schema.Duration, Public: true}, cty.StringVal(fallback))
	duration, _ := time.ParseDuration(text.AsString()) // the field has checked it
	return duration
}

func (sr *settingsReader) rolloutPolicy() rollout.Policy {
	if sr.data.diags != nil {
		return rollout.Policy{}
	}
	// The gate reads the policy by itself, and obeys it even if it is doubtful.
	_, diags := sr.data.agentKey(rollout.Key)
	sr.diags.Report(diags)
	policy, err := ReadRollout(sr.data.Hiera)
	if err != nil {
		sr.diags.Report(hieraError(err))
	}
	return policy
}

// defaultOnFailure reads the Hiera key hpt::on_failure.
func (sr *settingsReader) defaultOnFailure() string {
	return sr.hieraSetting("hpt::on_failure", sr.kinds.common.Field("on_failure"), cty.StringVal("stop")).AsString()
}

// hieraSetting reads one of the agent's own keys as if it were field.
func (sr *settingsReader) hieraSetting(key string, field *schema.Field, fallback cty.Value) cty.Value {
	found, diags := sr.data.agentKey(key)
	if sr.diags.Report(diags); diags != nil || !found.Found || found.Value.IsNull() {
		return fallback
	}
	s := setting{&syntax.Attribute{Pos: posOf(found.Origin()), Value: found.Value}, field}
	r := sr.exprs.read(s, frame{data: true}, func() string { return "the Hiera key " + key })
	if sr.diags.Report(r.diags); r.failed() {
		return fallback
	}
	return r.value
}

// ReadRollout looks up a host's place in a rollout. Its errors name the file and line.
func ReadRollout(hiera *hieradata.Hiera) (rollout.Policy, error) {
	found, err := hiera.Lookup(rollout.Key, hieradata.Merge{})
	if err != nil || !found.Found || found.Value.IsNull() {
		return rollout.Policy{}, err
	}
	policy, field, err := rollout.ParsePolicy(found.Value)
	if err != nil {
		return rollout.Policy{}, policyError(rollout.Key, found, field, err)
	}
	return policy, nil
}

// policyError places the fault of one field in the value of a Hiera key.
func policyError(key string, found hieradata.Result, field string, err error) error {
	at := found.Origin(field)
	return &input.Error{File: at.File, Line: at.Line, Cause: "cannot read " + key + ": " + err.Error()}
}
