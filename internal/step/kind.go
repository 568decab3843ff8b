package step

import (
	"context"
	"io/fs"
)

// A Kind declares one kind of step. New returns a pointer to a struct, and the
// tags of that struct are the only declaration of the kind's attributes:
//
//	Dest string `hpt:"dest,required,path,public" alias:"path" doc:"Path of the file."`
//
// The hpt tag is the attribute's name, then any of these options:
//
//	required  must be set once all files are merged
//	path      a host path, handed over absolute and clean
//	public    must not be a secret, because others can see it (a path, argv)
//	secret    is treated as a secret even when it was written in the clear
//	script    holds shell text, so an unknown variable in it is probably the shell's
//	spelled   a cty.Value that keeps its doubts, so that 1.10 can be written as 1.10.
//	          Validate must settle them; see package doubt
//	oneof=G   is an alternative in group G: setting it drops the others of G.
//	          With required, one of the group must be set
//
// The alias tag lists older spellings, enum lists the allowed strings (both
// with commas), default gives the value when unset, and doc is one sentence.
//
// A field is a string, bool, int, time.Duration, []string, map[string]string,
// cty.Value, Text, Perms, Template, TextOrRef or content.Ref, or a pointer to
// one of them. Pointers, lists and maps are nil when unset. A string field also
// takes a whole number, so an owner may be 1000; a list also takes one item.
// A list that is written as [] is empty but not nil. A field may also be a
// Reference or Located.
//
// # Nested blocks
//
// A field that is a struct, a pointer to one or a slice of them is a nested
// block, whose fields are tagged in the same way, Template aside:
//
//	Links    []Link    `hpt:"link" ignore:"links"`
//	Provider Providers `hpt:"provider,choice" ignore:"provider_config"`
//
// A slice holds repeated blocks in written order. A later file replaces all the
// blocks of one name. The ignore tag is a further name for ignore_changes.
// There are three more options:
//
//	label   marks the string field of a block that its label sets. It can also
//	        be set as an attribute, and may be left out unless it is required
//	unique  on a label: no two of the repeated blocks may share it
//	choice  the block's fields are pointers to blocks, and its label picks one
type Kind struct {
	Name string
	Doc  string
	New  func() Declared
	// Resource marks a kind whose things exist only because the config declares
	// them, as a container does. Its steps embed Self, and it sets Prune. Their
	// name is their address, prune is true by default, the command destroy removes
	// them, and they honour ignore_changes themselves, by Self.Ignored.
	Resource bool
	// Guards marks a resource that protects those it names. It is removed
	// after them, and so stays while one of them has left the config but must stay.
	Guards bool
	// CrossValidate, if set, is called once in a compile that has a step of this kind,
	// with the valid resources of every kind in written order. It may link them
	// to each other, which orders nothing, and must not read the host. It returns
	// errors from InvalidIn, joined by errors.Join.
	CrossValidate func(resources []Step) error
	// Substrates are the types of substrate block that come with this kind. Each
	// type is listed by one kind, and all kinds can refer to it.
	Substrates []Substrate
	// Data, if set, makes the data source that has the kind's name.
	Data func() DataSource

	// Unnamed lets a step without a name take one from its content. Steps of
	// other kinds are named by name, or else by dest.
	Unnamed bool
	// Qualifier, if set, is a public attribute that tells steps of one name apart. One that
	// sets it has the address KIND.NAME/QUALIFIER, and stands in for a missing KIND.NAME.
	Qualifier string
	// Shorthand, if set, is a top-level list of names, each of which stands for
	// a step of this kind, first in its file.
	Shorthand string
	// MovesUp places a step of this kind before the first step that needs what
	// it claims.
	MovesUp bool
	// Indivisible marks a kind whose attributes count only together, as those of a
	// firewall rule do. Its steps cannot have ignore_changes.
	Indivisible bool
	// HealthCheck marks a kind whose steps change nothing, and only test the host.
	// They run once after the last pass, and take no part in the passes unless they are a Waiter.
	HealthCheck bool
	// EndsRun marks a kind whose change ends the agent, as a reboot does. Its steps are always
	// disruptive, and change the host only in a last turn after the checks. Each Change of theirs has a
	// Record, which takes over the refresh that is owed, and is called also if the change waits.
	EndsRun bool
	// Joint marks a kind whose first change in a run makes those of all its steps, so that none can be disruptive.
	Joint bool
	// DefersSync lets the new files of neighbouring steps share the sync of their
	// folder. Only a kind whose changes rely on no order on disk may set it.
	DefersSync bool
	// Trigger, if set, is work that this kind must do after certain changes by other steps.
	Trigger *Trigger
	// Batch, if set, makes the changes of neighbouring steps in one go. Each has
	// just been checked and wants a change. If it fails, each gets its own Apply.
	Batch func(ctx context.Context, host *Host, memo Memo, steps []Step) error
	// Prune, if set, lets steps of this kind, which must claim something, say
	// prune = true. It returns the step that removes an orphan, or nil
	// if that is to stay. That step's action is Remove if the thing goes; where it
	// must spare something, it warns and is converged.
	Prune func(Orphan) Step
	// Revoke is required of a kind whose steps are Granters and claim something. It returns
	// the step that ends some access, and which runs whatever becomes of the others.
	// That step does all that it can before it fails, and deletes no thing.
	Revoke func(Revocation) Step
	// PrunesByDefault makes prune true unless a step says otherwise.
	PrunesByDefault bool
	// Rollback says how a failed revision's changes are taken back.
	Rollback Rollback
	// Tidy, if set, deletes what the kind keeps for a time after its steps are gone.
	// It ends each whole run, on every host, so it must cost next to nothing. It
	// cannot fail or warn: what it does not manage is left for the next run.
	Tidy func(ctx context.Context, host *Host)

	// Define is set, in place of New, on the one kind that stands for all that configs
	// define. It checks a kind block as a Validator does, and returns the kind for its
	// steps, which are Defined. That kind keeps this one's Name, under which its records
	// are stored, so this one prunes and reverts them when the block is gone.
	Define func(*Definition) (*Kind, error)
	// Definition is set on a kind that Define returned.
	Definition *Definition
	// Library goes with Define. It holds NAME.toml for each import of hpt://NAME.
	Library fs.FS
}

// Title returns what configs call the kind.
func (k *Kind) Title() string {
	if k.Definition != nil {
		return k.Definition.Name
	}
	return k.Name
}

// An Orphan is what is known of a thing that no step declares any more.
type Orphan struct {
	// Thing is the step's first claim.
	Thing Thing
	// Created is false for what the agent found there and adopted.
	Created bool
	// Note is the last one that the step gave as a Noter.
	Note string
}

// A Trigger is work that must follow a change to certain things, such as having systemd
// reread its unit files. The engine records it as pending before the change. It runs it
// before it checks a step of the trigger's kind, or else at the end of the pass.
type Trigger struct {
	TriggeredBy func(changed Thing) bool
	Do          func(ctx context.Context, host *Host) error
}
