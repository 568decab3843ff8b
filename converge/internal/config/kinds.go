package config

import (
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// common declares the attributes of every step.
type common struct {
	Name       string        `hpt:"name,public" doc:"Name in the step's address; by default its label, or else its dest."`
	When       bool          `hpt:"when,public" default:"true" doc:"False leaves the step out, and what names it is ignored."`
	Count      int           `hpt:"count,public" doc:"Number of instances, each of which sees count.index."`
	ForEach    cty.Value     `hpt:"for_each" doc:"Map or list of strings; each entry makes an instance that sees each.key and each.value."`
	DependsOn  []string      `hpt:"depends_on,public" doc:"Steps that must have run first."`
	Notify     []string      `hpt:"notify,public" doc:"Steps to refresh when this one changes."`
	Watch      []string      `hpt:"watch,public" doc:"Steps whose changes refresh this one."`
	OnFailure  string        `hpt:"on_failure,public" enum:"stop,continue" doc:"Whether a failure skips the rest of the run or only dependents; by default the Hiera key hpt::on_failure, or else stop."`
	Retries    int           `hpt:"retries,public" default:"0" doc:"How often to try again after a failure."`
	RetryDelay time.Duration `hpt:"retry_delay,public" default:"5s" doc:"Wait between tries."`
	Timeout    time.Duration `hpt:"timeout,public" default:"30m" doc:"Time after which a try is ended."`
	Prune      bool          `hpt:"prune,public" default:"false" doc:"Remove what the agent created, once no step declares it."`
	Lifecycle  lifecycle     `hpt:"lifecycle,public" doc:"Limits on what may happen to the thing."`
	Sensitive  bool          `hpt:"sensitive,public" default:"false" doc:"Hide the step's values, diffs and output."`
}

// namesSteps reports whether field lists addresses.
func namesSteps(field *schema.Field) bool {
	return field.Name == "depends_on" || field.Name == "notify" || field.Name == "watch"
}

// A kind is a step.Kind with its tags read.
type kind struct {
	*step.Kind
	own *schema.Schema
	// all has the kind's own attributes and then the common ones.
	all      *schema.Schema
	defaults map[*schema.Field]cty.Value
}

type kindTable struct {
	byName map[string]*kind
	names  []string
	common *schema.Schema
	// commonDefaults is a step that sets no common attribute.
	commonDefaults common
}

func newKindTable(kinds []*step.Kind) kindTable {
	table := kindTable{byName: map[string]*kind{}, common: schema.Of(&common{})}
	setDefaults(table.common, &table.commonDefaults)
	for _, declared := range kinds {
		k := &kind{Kind: declared, own: schema.Of(declared.New()), defaults: map[*schema.Field]cty.Value{}}
		k.all = schema.Join(k.own.Fields, table.common.Fields)
		for _, field := range k.own.Fields {
			if field.Default != "" {
				k.defaults[field] = field.DefaultValue()
			}
		}
		table.byName[k.Name] = k
		table.names = append(table.names, k.Name)
	}
	return table
}

func setDefaults(of *schema.Schema, target any) {
	for _, field := range of.Fields {
		if field.Default != "" {
			field.Set(target, field.DefaultValue())
		}
	}
}

func (t kindTable) secretNames() []string {
	var names []string
	for _, k := range t.byName {
		for _, field := range k.own.Fields {
			if field.Secret {
				names = append(append(names, field.Name), field.Aliases...)
			}
		}
	}
	return names
}
