package desired

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/content"
)

// Inputs are all that a compile read, including what it looked for and did not
// find. While each is as it was, and there is no DataSource, the same program
// compiles the same State. Each list is sorted, and survives a trip through JSON.
//
// Credentials of remotes are left out, since they open a value but cannot change it.
// So is content that steps read as they run, such as a src.
//
// A digest may be that of a secret, and a Ref may hold a password. Store them only
// under a keyed digest.
type Inputs struct {
	// Arguments are the configs that were named in place of a repository, and
	// WorkDir is where relative paths then start.
	Arguments []string
	WorkDir   string
	// Files are configs, templates, Hiera's files and what functions read: in the
	// repository, on the host or remote, as the Origin of each Ref tells.
	Files []File
	// HieraKeys are those that configs and the agent looked up. Their values follow
	// from the other inputs.
	HieraKeys []HieraKey
	// Facts and Scope are what expressions and Hiera read of the facts and of the
	// agent config's [scope]. Of a hash that was read whole, the members that the config
	// names are listed too, and not those that it only comes upon in a loop.
	Facts, Scope []Value
	// Host is the name that was given for the host, if any, in place of that in the facts.
	Host string
	// Variables are all that --var set, and Environment those that were asked for.
	Variables, Environment []Variable
	// Keys are the places in which a key that decrypts was looked for.
	Keys []Key
	// HostKey is the digest of the key behind host_secret, if that was called.
	HostKey string
	// Exports are the names that exports() has read, each with the digest of its answer.
	Exports []Variable
	// DataSources are those that asked a substrate. Only another compile can tell
	// whether the answer is the same.
	DataSources []Address
}

// HasRead reports whether the compile read the text of a file, named as in a step's Origin.
func (in *Inputs) HasRead(name string) bool {
	return slices.ContainsFunc(in.Files, func(f File) bool { return f.Access == Text && f.Answer != "" && f.Ref.String() == name })
}

// A File is one question about a path, and its answer.
type File struct {
	Ref    content.Ref
	Access Access
	// Answer is empty if the path does not exist.
	Answer string
}

// An Access is what was asked of a path.
type Access string

// The accesses, and their answers. A digest is SHA-256, in hex.
const (
	// Text answers with the digest of the text, as input.Read returns it.
	Text Access = "text"
	// Stat answers "file" or "folder".
	Stat Access = "stat"
	// Glob has a pattern as its path. It answers with the digest of the paths that
	// match, each followed by a zero byte.
	Glob Access = "glob"
	// List is Glob for the names in a folder, where that of a folder ends in a slash.
	List Access = "list"
	// Private answers whether a file on the host is closed to other users: "true" or "false".
	Private Access = "private"
	// Placeholders answers "none" for a path on the host that holds no Git LFS pointer or the like.
	Placeholders Access = "placeholders"
)

// Unreadable is the answer for a path that exists, but could not be read.
const Unreadable = "unreadable"

// A HieraKey is one lookup. One that was not found gave its default.
type HieraKey struct {
	Key   string
	Found bool
}

// A Value is a fact or a scope value, with all that is inside it.
type Value struct {
	// Path has the keys and list indexes that lead to it. It is empty if all were read at once.
	Path []string
	// JSON is empty if there is no such value.
	JSON string
}

// A Variable is a name and the digest of its text, which is empty if it is unset.
type Variable struct{ Name, Digest string }

// A Key is a hieradata.KeySource and its digest.
type Key struct{ File, Variable, Digest string }
