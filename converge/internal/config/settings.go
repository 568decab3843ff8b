package config

import (
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// readSettings fills in the Hiera keys that steer the agent itself.
func (c *compiler) readSettings(compiled *desired.State) {
	number := &schema.Field{Name: "number", Type: schema.Number, Public: true}
	limit, _ := c.hieraSetting("hpt::prune_limit", number, cty.NumberIntVal(20)).AsBigFloat().Int64()
	compiled.PruneLimit = int(limit)
	compiled.Rollback = c.hieraSetting("hpt::rollback", &schema.Field{Name: "value", Type: schema.Bool, Public: true}, cty.True).True()
	compiled.Lifeline = c.lifeline()
}

func (c *compiler) lifeline() time.Duration {
	const key = "hpt::lifeline"
	if found, diags := c.mainHierarchy(c.Offline).agentKey(key); diags == nil && found.Found && found.Value.RawEquals(cty.False) {
		return 0
	}
	text := c.hieraSetting(key, &schema.Field{Name: "value", Type: schema.Duration, Public: true}, cty.StringVal("2m"))
	duration, _ := time.ParseDuration(text.AsString()) // the field has checked it
	return duration
}

func (c *compiler) rolloutPolicy() rollout.Policy {
	h := c.mainHierarchy(c.Offline)
	if h.diags != nil {
		return rollout.Policy{}
	}
	// The gate reads the policy by itself, and obeys it even if it is doubtful.
	_, diags := h.agentKey(rollout.Key)
	c.report(diags)
	policy, err := ReadRollout(h.Hiera)
	if err != nil {
		c.report(hieraFault(err))
	}
	return policy
}

// defaultOnFailure reads the Hiera key hpt::on_failure.
func (c *compiler) defaultOnFailure() string {
	return c.hieraSetting("hpt::on_failure", c.kinds.common.Field("on_failure"), cty.StringVal("stop")).AsString()
}

// hieraSetting reads one of the agent's own keys as if it were field.
func (c *compiler) hieraSetting(key string, field *schema.Field, fallback cty.Value) cty.Value {
	found, diags := c.mainHierarchy(c.Offline).agentKey(key)
	if c.report(diags); diags != nil || !found.Found || found.Value.IsNull() {
		return fallback
	}
	s := setting{&syntax.Attribute{Pos: posOf(found.Origin()), Value: found.Value}, field}
	r := c.read(s, frame{data: true}, func() string { return "the Hiera key " + key })
	if c.report(r.diags); r.failed() {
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
		at := found.Origin(field)
		return rollout.Policy{}, &input.Error{File: at.File, Line: at.Line, Cause: "cannot read " + rollout.Key + ": " + err.Error()}
	}
	return policy, nil
}
