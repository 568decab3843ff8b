package step

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/content"
)

// ResourceThing is what a resource claims. Its name is the resource's address.
const ResourceThing ThingType = "resource"

// Unknown stands in for each string of a resource, substrate or data source
// that an offline compile cannot tell, such as a secret. Their Validate and the
// cross-validations are called all the same, and an error that blames an attribute with
// an unknown value is dropped. So a check that reads another step's attribute
// passes over a value that does not parse: it is unknown, or already reported.
const Unknown = "(unknown)"

// Self is embedded, without a tag, by a struct that must know where it stands
// in the config. The front end fills it before it calls any method.
type Self struct {
	// Address is whole, as in module.lab.KIND.web[0], substrate.TYPE.ALIAS or
	// data.TYPE.NAME.
	Address string
	// WorkDir is where relative host paths start when local files are compiled.
	// It is empty for a repository.
	WorkDir string
	// Home is what ~ stands for, or empty if HOME is not set.
	Home string
	// Ignored holds the attributes and blocks in a resource's ignore_changes,
	// each by the name in its hpt tag. They keep their values, which count when
	// the thing is created.
	Ignored []string
	// MayReplace is lifecycle's replace, which allows a replacement that leaves data behind.
	MayReplace bool
}

// Identity gives access to the Self of any struct that embeds one.
func (s *Self) Identity() *Self { return s }

// Ignores reports whether ignore_changes names an attribute or block.
func (s *Self) Ignores(name string) bool { return slices.Contains(s.Ignored, name) }

// Footprint claims the resource itself.
func (s *Self) Footprint() Footprint {
	return Footprint{Claims: []Thing{{Type: ResourceThing, Name: s.Address}}}
}

// Identified is any struct that embeds Self.
type Identified interface {
	Identity() *Self
}

// A Reference is an attribute that names a resource, a substrate or a data
// source. Its to tag lists what it may name:
//
//	Image     step.Reference `hpt:"image,required" to:"image,data.image"`
//	Substrate step.Reference `hpt:"substrate,required" to:"substrate"`
//	Kernel    step.Reference `hpt:"kernel,orpath" to:"kernel"`
//
// It is written as KIND.NAME.id, as a quoted address, or as a bare name that
// only one of those has. A step that it names runs first.
type Reference struct {
	// Address is the target's whole address; empty if unset, or for a path.
	Address string
	// Target is the decoded struct, already validated, which New of its kind,
	// substrate or data source returned. It is nil if the reference is unset, a
	// path, or unknown in an offline compile. A data source has been read, unless
	// the compile is offline.
	Target Identified
	// Path is set instead, under the option orpath, by a value that is no address
	// and has a slash or a colon in it.
	Path Located
}

// Located is a string attribute that may turn out to name content. The kind
// decides, and then calls Content.Resolve(From, Text).
type Located struct {
	Text string
	// From is the file in which the attribute is written.
	From content.Ref
}

// A Substrate declares one type of the block substrate "TYPE" { alias = ... }.
// A reference to the bare TYPE means the only block of that type or, if there
// is none, one with no attributes and the address substrate.TYPE.default.
type Substrate struct {
	Type string
	Doc  string
	// New returns a pointer to a tagged struct, which may be a Validator. The
	// front end takes care of alias.
	New func() Identified
}

// A DataSource is the tagged struct of a data block, and may be a Validator.
// Its fields with the option computed are results: a config cannot set them,
// unless they also have the option optional, and expressions can read them.
// Unless it has an attribute id, its id is its address.
type DataSource interface {
	Identified
	// Read fills the computed fields. It is called once in a compile, never in an
	// offline one, and must change nothing.
	Read(ctx context.Context) error
}

// An Importer is a resource that can adopt a thing which the agent did not make.
type Importer interface {
	// Import checks that the thing exists and is nobody else's, and notes in the
	// memo that it is this resource's. It leaves the thing as it is, and so does
	// Check until the declaration changes.
	Import(ctx context.Context, host *Host, memo Memo, externalID string) error
}
