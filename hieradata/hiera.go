// Package hieradata answers what a host is and which data applies to it: it
// owns facts, the scope made from them, Hiera 5 lookups as Puppet performs
// them, and encrypted values. It knows nothing of steps, configs or sources.
//
// Values are objects, tuples and primitives, with secrets marked. A fault in a
// file is an error that names the file and line.
package hieradata

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
)

// GatherFacts returns the built-in facts under those of factsDir, which may be missing.
func GatherFacts(ctx context.Context, factsDir string) (cty.Value, error) {
	name, err := os.Hostname()
	return cty.ObjectVal(map[string]cty.Value{"networking": cty.ObjectVal(map[string]cty.Value{"fqdn": cty.StringVal(name), "hostname": cty.StringVal(name)})}), err
}

// ParseFacts reads one facts or scope file, by the extension of name.
func ParseFacts(name string, data []byte) (cty.Value, error) {
	return yaml.Standard.Unmarshal(data, cty.DynamicPseudoType)
}

// IsFactsFile reports whether GatherFacts reads a file of this name and mode as
// data, so that ParseFacts can judge it. It is false for what is ignored or run.
func IsFactsFile(name string, mode fs.FileMode) bool { return mode&0o111 == 0 }

// Scope is what %{...} can see.
type Scope struct {
	Facts   cty.Value
	Vars    map[string]cty.Value // the agent config's [scope]; wins over all but "facts"
	Host    string               // trusted.certname; the FQDN if empty
	Replace map[string]cty.Value // a hiera5 scope: replaces top-level names whole, even "facts"
}

// Hostname returns Host, or else the FQDN in the facts.
func (s Scope) Hostname() string { return s.Host }

// ParseScopeValue reads one value of a hiera5 scope: a literal in Puppet's
// notation, such as {timezone=>'CET'}, or else plain text. Marks are kept, and
// a value that is no string is returned as it is.
func ParseScopeValue(v cty.Value) (cty.Value, error) { return v, nil }

// Keys are the paths of the files that decrypt values.
type Keys struct{ AgeKey, PKCS7PrivateKey, PKCS7PublicKey string }

// Options say which data to read, and for whom.
type Options struct {
	FS       fs.FS
	Config   string // path of hiera.yaml in FS; if empty, no key is found
	Dir      string // FS's root on the host; empty for a repository, which data may not leave
	Scope    Scope
	Keys     Keys
	Offline  bool         // read no keys: an encrypted value is a marked unknown
	OnSecret func(string) // told each secret text as it is read
}

// Hiera is one hierarchy, resolved for one scope. It is safe for concurrent use.
type Hiera struct{ options Options }

// Open reads the configuration. Data files are read when first needed.
func Open(options Options) (*Hiera, error) { return &Hiera{options}, nil }

// Merge is a merge strategy. The zero Merge is whatever lookup_options says.
type Merge struct{ name string }

// ParseMerge reads a strategy's name, or an object with "strategy" and deep options. Null is the zero Merge.
func ParseMerge(v cty.Value) (Merge, error) { return Merge{}, nil }

// DeepMerge returns the "deep" strategy with no options.
func DeepMerge() Merge { return Merge{"deep"} }

// Origin is where a value was written.
type Origin struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Rank int    `json:"-"` // the file's place in the search: 0 is the most specific
}

// Result is the answer to a lookup.
type Result struct {
	Value    cty.Value
	Found    bool
	Searched []string // every file of the hierarchy, most specific first; do not modify
}

// Origin returns where the value was written, or the part of it that path
// names by keys and list indexes. For an entry of a hash it is the key's line.
// A path that leads nowhere gives the origin of the last part that exists.
func (r Result) Origin(path ...string) Origin { return Origin{} }

// Keys returns the keys of the hash at path in Hiera's order, which Value does not keep.
func (r Result) Keys(path ...string) []string { return nil }

// Lookup returns the value of key, which may dig with dots.
func (h *Hiera) Lookup(key string, merge Merge) (Result, error) { return Result{}, nil }

// Gather returns the items of the list key from every file, most general file
// first, each in written order. Use Origin() of an item for its place.
func (h *Hiera) Gather(key string) ([]Result, error) { return nil, nil }

// Explanation tells how a lookup came to its answer. Secrets in it read "(sensitive)".
type Explanation struct {
	Key       string           `json:"key"`
	Merge     string           `json:"merge"`
	MergeFrom string           `json:"merge_from"` // "default", "caller", or "lookup_options at FILE:LINE"
	Levels    []ExplainedLevel `json:"levels"`
	Found     bool             `json:"found"`
	Value     json.RawMessage  `json:"value,omitempty"`
}

// ExplainedLevel is one level of the hierarchy.
type ExplainedLevel struct {
	Name  string          `json:"name"`
	Files []ExplainedFile `json:"files"`
}

// ExplainedFile is one file of a level, and what it gave.
type ExplainedFile struct {
	Path    string          `json:"path"`
	Pattern string          `json:"pattern"` // as written in hiera.yaml
	Outcome string          `json:"outcome"` // "found", "no key", "no file" or "not needed"
	Line    int             `json:"line,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
}

// Explain performs a lookup and tells how it went.
func (h *Hiera) Explain(key string, merge Merge) (Explanation, error) {
	return Explanation{Key: key}, nil
}

// GenerateKey returns the text of a new age key file, and its recipient.
func GenerateKey() (keyFile, recipient string, err error) { return "", "", errors.ErrUnsupported }

// Encrypt returns plain as ENC[AGE,...] for recipients, which are age or SSH public keys.
func Encrypt(plain []byte, recipients []string) (string, error) { return "", errors.ErrUnsupported }

// Decrypt returns the bytes of one ENC[...] value. Space around it is ignored.
func Decrypt(text string, keys Keys) ([]byte, error) { return nil, io.EOF }

// Rekey encrypts every ENC[AGE,...] in the file called name anew for
// recipients, keeps all other bytes, and counts the values.
func Rekey(name string, text []byte, keys Keys, recipients []string) ([]byte, int, error) {
	return nil, 0, errors.ErrUnsupported
}
