package config

import (
	"maps"
	"slices"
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
	Prune      bool          `hpt:"prune,public" default:"false" doc:"Remove what the agent created, once no step declares it; true by default for firewall rules, and for nodes and their kin. Writing false also leaves in effect the access that a user or group step has granted."`
	Disruptive bool          `hpt:"disruptive,public" doc:"Make a change or refresh only inside the window of hpt::disruption, and with one of its leases."`
	Lifecycle  lifecycle     `hpt:"lifecycle,public" doc:"Limits on what may happen to the thing."`
	Override   bool          `hpt:"override,public" default:"false" doc:"Let this block replace the dest or command that a sibling file gives the step."`
	Sensitive  bool          `hpt:"sensitive,public" default:"false" doc:"Hide the step's values, diffs and output; true by default if the step holds text from a private file on the host. False, if written, shows the diff of a private file too."`
}

// namesSteps reports whether field lists addresses.
func namesSteps(field *schema.Field) bool {
	return field.Name == "depends_on" || field.Name == "notify" || field.Name == "watch"
}

// A kind is a step.Kind with its tags, which load reads.
type kind struct {
	*step.Kind
	// Name is the kind's Title.
	Name string
	// block is the one that defines it, or nil for a built-in kind.
	block       *body
	own, common *schema.Schema
	// all has the kind's own attributes and then the common ones.
	all      *schema.Schema
	defaults map[*schema.Field]cty.Value
	// identifying holds the attributes that make a step this one and not another:
	// its dest, the alternatives for its command, and that command's arguments.
	identifying [][]*schema.Field
}

// load reads the kind's tags when it is first used, so that a config pays only
// for the kinds that it has.
func (k *kind) load() *kind {
	if k.own != nil {
		return k
	}
	k.own, k.defaults = schema.Of(k.New()), map[*schema.Field]cty.Value{}
	k.all = schema.Join(k.own.Fields, k.common.Fields)
	for _, field := range k.own.Fields {
		if field.Default != "" {
			k.defaults[field] = field.DefaultValue()
		}
		isCommand := field.Required && slices.ContainsFunc(field.Alternatives, func(other *schema.Field) bool { return other.Script })
		if field.Name == "dest" || field.Name == "args" {
			k.identifying = append(k.identifying, []*schema.Field{field})
		} else if isCommand && field == field.Alternatives[0] {
			k.identifying = append(k.identifying, field.Alternatives)
		}
	}
	return k
}

// A kindTable holds all that a config may declare.
type kindTable struct {
	byName map[string]*kind
	// dataNames are those of the kinds that have a data source.
	names, dataNames []string
	// shorthands gives the kind that a top-level list, such as packages, stands for.
	shorthands map[string]string
	substrates map[string]*step.Substrate
	common     *schema.Schema
	// blocks are the attributes of the blocks that are no steps, by type.
	blocks map[string]*schema.Schema
	// definer makes kinds of kind blocks. Those are in byName and names until the next compile.
	definer *step.Kind
	// definition has the attributes of a kind block, once a config has one.
	definition *schema.Schema
}

func newKindTable(kinds []*step.Kind) *kindTable {
	table := &kindTable{byName: map[string]*kind{}, shorthands: map[string]string{}, substrates: map[string]*step.Substrate{}, common: schema.Of(&common{})}
	table.blocks = map[string]*schema.Schema{
		"bucket":   schema.Of(&bucketBlock{}),
		"git":      schema.Of(&gitBlock{}),
		"variable": schema.Of(&variableBlock{}),
		"output":   schema.Of(&outputBlock{}),
		"export":   schema.Of(&exportBlock{}),
		"module":   schema.Of(&moduleBlock{}),
		"provider": schema.Of(&providerBlock{}),
		"data":     schema.Of(&dataBlock{}),
	}
	for _, declared := range kinds {
		if declared.Define != nil {
			table.definer = declared
			continue
		}
		table.byName[declared.Name] = &kind{Kind: declared, Name: declared.Name, common: table.common}
		table.names = append(table.names, declared.Name)
		if declared.Data != nil {
			table.dataNames = append(table.dataNames, declared.Name)
		}
		if declared.Shorthand != "" {
			table.shorthands[declared.Shorthand] = declared.Name
		}
		for i, substrate := range declared.Substrates {
			table.substrates[substrate.Type] = &declared.Substrates[i]
		}
	}
	return table
}

func (t *kindTable) definitionFields() *schema.Schema {
	if t.definition == nil {
		t.definition = schema.Of(&step.Definition{})
	}
	return t.definition
}

// builtIn returns the kind that every config has under a name, or nil.
func (t *kindTable) builtIn(name string) *kind {
	if k := t.byName[name]; k != nil && k.block == nil {
		return k
	}
	return nil
}

// forgetDefined is for the next host, whose config may define other kinds.
func (t *kindTable) forgetDefined() {
	maps.DeleteFunc(t.byName, func(_ string, k *kind) bool { return k.block != nil })
	t.names = slices.DeleteFunc(t.names, func(name string) bool { return t.byName[name] == nil })
}

// dataKind returns the kind whose data source a block declares, or nil.
func (t *kindTable) dataKind(b *body) *kind {
	if b.Type != "data" {
		return nil
	}
	if k := t.byName[b.Labels[0]]; k != nil && k.Data != nil {
		return k
	}
	return nil
}

// topLevelNames returns the attributes that may stand outside a block.
func (t *kindTable) topLevelNames() []string {
	return append([]string{"imports"}, slices.Sorted(maps.Keys(t.shorthands))...)
}

func (t *kindTable) secretNames() []string {
	var names []string
	for _, k := range t.byName {
		names = append(names, secretsOf(k.load().own)...)
	}
	return names
}

func secretsOf(fields *schema.Schema) []string {
	var names []string
	for _, field := range fields.Fields {
		if field.Secret {
			names = append(append(names, field.Name), field.Aliases...)
		}
		if field.Block != nil {
			names = append(names, secretsOf(field.Block)...)
		}
	}
	return names
}
