// Package desired holds what a compile produces: the steps that a host is to
// converge to. It knows no syntax and no Hiera, so neither does the engine.
package desired

import (
	"cmp"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// State is the desired state of one host. Nothing changes it, or its steps, once
// the compile has returned, so it can be kept and shared between runs.
type State struct {
	// Steps are in run order, without those that when switched off.
	Steps   []*Step
	Outputs []Output
	// Exports are the export blocks that are switched on. Offline, a value may be unknown.
	Exports []Output
	// Definitions are the kind blocks, in written order.
	Definitions []*step.Definition
	// Blocks are the resolvers, and the substrates and data sources that steps use,
	// by address. They are for comparing, and only an offline compile fills them.
	Blocks []Output
	// PruneLimit is the Hiera key hpt::prune_limit.
	PruneLimit int
	// Rollback is hpt::rollback, and Lifeline hpt::lifeline, which 0 switches off.
	Rollback bool
	Lifeline time.Duration
	// Probation is hpt::probation.
	Probation time.Duration
	// Rollout is hpt::rollout.
	Rollout rollout.Policy
	// Disruption is hpt::disruption.
	Disruption disruption.Policy
	// Inputs are all that the state was compiled from. They are nil only for one of
	// a series that shares its files, as in a preview of the fleet.
	Inputs *Inputs
	// Loops are nil whenever Inputs are.
	Loops []Loop
}

// A Loop is a block whose for_each or count reads Hiera.
type Loop struct {
	// Block is its file, and its kind and label.
	Block string
	// Found and Missing are the keys that it read.
	Found, Missing []string
	// Steps are its instances or, for a module, the steps of those.
	Steps []*Step
}

// An Address names a step as users write it: file./etc/motd, user.admin["ann"].
type Address string

// A Step is a decoded step with what the engine and render need to know of it.
type Step struct {
	Address Address
	// FullAddress is set if Address was made from the step's content, and leaves
	// out words that may be secret. It has those words, so never show it. Configs
	// and pauses may name the step by it.
	FullAddress Address
	Kind        *step.Kind
	// Origin is the first declaration, as FILE:LINE.
	Origin string
	// Impl is the decoded kind. It must not be run if it was compiled offline.
	Impl step.Step

	// DependsOn holds the steps that must have run first, all of them earlier.
	DependsOn []*Step
	// Notify holds the steps to refresh on a change, from notify and from watch.
	Notify []*Step

	// ContinueOnFailure is on_failure = "continue".
	ContinueOnFailure bool
	Retries           int
	RetryDelay        time.Duration
	Timeout           time.Duration
	Prune             bool
	PreventDestroy    bool
	// Disruptive says that its changes wait for the window and a lease.
	Disruptive bool
	// LeavesAccess says that prune = false is written, so that what the step grants is never taken back.
	LeavesAccess bool
	// Lenient, if set, is Impl without the attributes of ignore_changes.
	Lenient step.Step
	// Sensitive is the attribute of that name: hide values, diffs and output.
	Sensitive bool
	// Public says that sensitive = false is written, so that a private file's diff is shown.
	Public bool
	// HoldsSecret says that an attribute, or a rendered template, is a secret.
	HoldsSecret bool

	// Attributes are those that the config set, in the kind's order and then
	// the common ones. They are for showing.
	Attributes []Attribute
	// Rendered is what its template gave, or cty.NilVal if it has none.
	Rendered cty.Value
	// Reads is the content that it would read as it runs. Only an offline compile also looks
	// at the texts that a kind alone knows to be paths.
	Reads []Read
}

// StateKey returns the address under which the step's pending refresh is stored.
// It is the same in every release, and is not for showing.
func (s *Step) StateKey() string { return string(cmp.Or(s.FullAddress, s.Address)) }

// AttributeTexts returns the name and the value of each attribute, secrets included. They
// are for a keyed digest, which is stored, so they must never change.
func (s *Step) AttributeTexts() (texts []string) {
	for _, attribute := range s.Attributes {
		value, _ := attribute.Value.UnmarkDeep()
		texts = append(texts, attribute.Name, string(jsonvalue.Encode(value)))
	}
	return texts
}

// A Read is content that an attribute refers to.
type Read struct {
	Attribute string
	Ref       content.Ref
	Secret    bool
}

// An Attribute is a final value and where it came from.
type Attribute struct {
	Name string
	Setting
	// Explained is nil unless the compile was asked to explain.
	Explained *Explanation
}

// An Explanation holds the settings that lost, earliest first, and the Hiera keys
// that the value read.
type Explanation struct {
	Overridden []Setting
	HieraKeys  []string
	Data       []DataOrigin
}

// A DataOrigin is the FILE:LINE of a Hiera value, or of the part of one that a dotted Key names.
type DataOrigin struct{ Key, Origin string }

// A Setting is a value as render shows it, which is the same from every
// syntax. It may be marked or unknown.
type Setting struct {
	Value cty.Value
	// Origin is FILE:LINE.
	Origin string
}

// An Output is the value of an output block; marked if it is sensitive.
type Output struct {
	Name        string
	Description string
	Value       cty.Value
}
