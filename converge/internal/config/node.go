package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

// A node is one address, with everything that declares it.
type node struct {
	// address is empty while the step has no name.
	address desired.Address
	// fullAddress is set if address leaves out words that may be secret.
	fullAddress desired.Address
	// name is the default of the name attribute.
	name   string
	kind   *kind
	module *module
	parts  []*part
	// group and each are set for an instance of a labelled block.
	group *instanceGroup
	each  *instance
	// merged holds the parts that count, earliest first. Nothing may be added
	// once it is set.
	merged []*part
	// nameErrors say why the step has no address, or no instances. They matter only
	// if it is switched on.
	nameErrors hcl.Diagnostics

	off      bool
	decoding progress
	step     *desired.Step
	// valid says that step.Impl is complete, and passed its validation.
	valid bool
	// unknownBlocks says that an offline compile does not know its nested blocks.
	unknownBlocks bool
	// chosen holds a resource's own attributes, for placing the errors of crossValidate.
	chosen []choice
	// links are its depends_on, notify and watch.
	links []choice
	// after holds the steps that must run first.
	after []*node
}

// An instanceGroup is the instances of one label.
type instanceGroup struct {
	address desired.Address
	// rank is that of the first file to give the label instances.
	rank    int
	counted bool
	nodes   []*node
}

// A part is what one block, or one instance of it, says about a node.
type part struct {
	*body
	module *module
	// file is nil for what Hiera sets.
	file        *loadedFile
	rank, order int
	each        *instance
	node        *node
	// after holds the steps that its count or for_each reads.
	after []*node
	// values has an entry for each setting, once one that is no literal is read.
	values []*lazy
}

func (n *node) title() string {
	if n.address == "" {
		return n.parts[0].title()
	}
	return string(n.address)
}

func (n *node) has(p *part) bool { return slices.Contains(n.merged, p) }

func (n *node) origin() syntax.Pos { return n.merged[0].Pos }

func (p *part) owner() string {
	if p.node == nil {
		return p.title()
	}
	return p.node.title()
}

// withoutIndex returns user.admin for user.admin["ann"].
func withoutIndex(name string) string {
	if at := strings.Index(name, "["); at > 0 && strings.HasSuffix(name, "]") {
		return name[:at]
	}
	return name
}
