package step

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// A Definition is a kind block, by which a config defines a kind of its own. Its JSON is
// stored for pruning and rollback, so later versions must understand it.
type Definition struct {
	// Name is the block's label.
	Name         string      `json:"name"`
	Description  string      `json:"-" hpt:"description,public" doc:"One sentence on what the kind keeps."`
	ID           []string    `json:"id" hpt:"id,public" default:"name" doc:"Attributes that tell one thing from another."`
	Get          string      `json:"get,omitempty" hpt:"get,script,public" doc:"Script that prints the thing's attributes, or nothing if it is absent."`
	List         string      `json:"list,omitempty" hpt:"list,script,public" doc:"Script that prints every thing that exists, in place of get."`
	Set          string      `json:"set,omitempty" hpt:"set,required,script,public" doc:"Script that creates or changes the thing."`
	Remove       string      `json:"remove,omitempty" hpt:"remove,script,public" doc:"Script that removes the thing."`
	Refresh      string      `json:"-" hpt:"refresh,script,public" doc:"Script that runs when the step is notified."`
	Prelude      string      `json:"prelude,omitempty" hpt:"prelude,script,public" doc:"Text that goes before each script."`
	User         string      `json:"user,omitempty" hpt:"user,public" doc:"Account that the scripts run as."`
	Reversible   bool        `json:"reversible,omitempty" hpt:"reversible,public" doc:"Let a rollback remove a thing that the failed revision created."`
	HoldsData    bool        `json:"holds_data,omitempty" hpt:"holds_data,public" doc:"Let only absent remove the thing."`
	GrantsAccess bool        `json:"grants_access,omitempty" hpt:"grants_access,public" doc:"Keep a rollback from giving back what the failed revision changed or removed."`
	Attributes   []Attribute `json:"attributes" hpt:"attribute" doc:"An attribute of the kind's steps."`
}

// An Attribute is one that a Definition gives its steps.
type Attribute struct {
	Name        string    `json:"name" hpt:"name,label,unique,required,public" doc:"Name of the attribute."`
	Type        string    `json:"type" hpt:"type,public" enum:"string,number,bool,list,set,map" default:"string" doc:"Type of the value; a set is a list whose order does not count."`
	Description string    `json:"-" hpt:"description,public" doc:"One sentence on what it means."`
	Required    bool      `json:"required,omitempty" hpt:"required,public" doc:"Refuse a step that leaves it out."`
	Default     cty.Value `json:"-" hpt:"default" doc:"Value for a step that leaves it out."`
	Enum        []string  `json:"-" hpt:"enum,public" doc:"Strings that are allowed."`
	Pattern     string    `json:"-" hpt:"pattern,public" doc:"Regular expression that the whole string must match."`
	Sensitive   bool      `json:"sensitive,omitempty" hpt:"sensitive,public" doc:"Treat the value as a secret."`
	Compare     bool      `json:"compare" hpt:"compare,public" default:"true" doc:"False for a value that only tells the scripts how to work."`
	Hashed      bool      `json:"hashed,omitempty" hpt:"hashed,public" doc:"What is printed for it is a hash of the value."`
}

// The types of an Attribute.
const (
	StringType = "string"
	NumberType = "number"
	BoolType   = "bool"
	ListType   = "list"
	SetType    = "set"
	MapType    = "map"
)

// Attribute returns the one that has a name, or nil.
func (d *Definition) Attribute(name string) *Attribute {
	if i := slices.IndexFunc(d.Attributes, func(a Attribute) bool { return a.Name == name }); i >= 0 {
		return &d.Attributes[i]
	}
	return nil
}

// IsID reports whether an attribute is among those that tell one thing from another.
func (d *Definition) IsID(name string) bool { return slices.Contains(d.ID, name) }

// A Defined step is one of a kind that a config defines. It has no tags, and takes the
// attributes of its Definition, and absent, by name.
type Defined interface {
	Declared
	// Value returns cty.NilVal for an attribute that is unset.
	Value(name string) cty.Value
	// SetValue takes a value of the attribute's type, which may be marked or unknown.
	SetValue(name string, value cty.Value)
	// Ignore leaves an attribute as it is on the host. It has no effect on a copy of the step.
	Ignore(name string)
	// Only returns a step that sets just these attributes, on a thing that exists. It is held,
	// for the reason why, if it leaves any other difference.
	Only(attributes []string, why string) Step
}
