package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"syscall"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// An inputLog records what a compile reads. A nil one records nothing.
type inputLog struct {
	files        map[desired.File]bool
	hieraKeys    map[desired.HieraKey]bool
	environment  map[string]string
	facts, scope readPaths
	// picked holds the keys that expressions have taken by name, from whatever value.
	picked      map[string]bool
	dataSources []desired.Address
	exports     []desired.Variable
	keys        []desired.Key
	hostKey     string
}

func newInputLog() *inputLog {
	return &inputLog{
		files: map[desired.File]bool{}, hieraKeys: map[desired.HieraKey]bool{}, environment: map[string]string{},
		facts: readPaths{}, scope: readPaths{}, picked: map[string]bool{},
	}
}

func (l *inputLog) addFile(ref content.Ref, access desired.Access, answer string, err error) {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		answer = ""
	} else if err != nil {
		answer = desired.Unreadable
	}
	if l != nil {
		l.files[desired.File{Ref: ref, Access: access, Answer: answer}] = true
	}
}

func (l *inputLog) addText(ref content.Ref, text []byte, err error) {
	if l != nil {
		l.addFile(ref, desired.Text, digestOf(text), err)
	}
}

func (l *inputLog) addStat(ref content.Ref, isDir bool, err error) {
	answer := "file"
	if isDir {
		answer = "folder"
	}
	l.addFile(ref, desired.Stat, answer, err)
}

func (l *inputLog) addNames(ref content.Ref, access desired.Access, names []string, err error) {
	var text []byte
	for _, name := range names {
		text = append(append(text, name...), 0)
	}
	l.addFile(ref, access, digestOf(text), err)
}

func (l *inputLog) addHieraKey(key string, found bool) {
	if l != nil {
		l.hieraKeys[desired.HieraKey{Key: key, Found: found}] = true
	}
}

func (l *inputLog) addFact(path []string, literal int) {
	if l != nil {
		l.facts.add(path, literal)
	}
}

func (l *inputLog) addScope(path []string, literal int) {
	if l != nil {
		l.scope.add(path, literal)
	}
}

func (l *inputLog) addPicked(name string) {
	if l != nil {
		l.picked[name] = true
	}
}

func (l *inputLog) addDataSource(address string) {
	if l != nil {
		l.dataSources = append(l.dataSources, desired.Address(address))
	}
}

func (l *inputLog) addExport(name, digest string) {
	if l != nil {
		l.exports = append(l.exports, desired.Variable{Name: name, Digest: digest})
	}
}

// watchEnvironment returns lookup, but records each call.
func (l *inputLog) watchEnvironment(lookup func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		text, isSet := lookup(name)
		l.environment[name] = variableDigest(text, isSet)
		return text, isSet
	}
}

func variableDigest(text string, isSet bool) string {
	if !isSet {
		return ""
	}
	return digestOf([]byte(text))
}

func (l *inputLog) addKey(source hieradata.KeySource) {
	if l != nil && !slices.ContainsFunc(l.keys, func(key desired.Key) bool { return key.File == source.File && key.Variable == source.Variable }) {
		l.keys = append(l.keys, desired.Key{File: source.File, Variable: source.Variable, Digest: source.Digest()})
	}
}

func (l *inputLog) addHostKey(key secret.Key, err error) {
	if l != nil {
		l.hostKey = hostKeyDigest(key, err)
	}
}

func hostKeyDigest(key secret.Key, err error) string {
	if err != nil {
		return desired.Unreadable
	}
	return key.Digest("input")
}

// list returns all that was recorded, with the values that options gave.
func (l *inputLog) list(options *Options) *desired.Inputs {
	inputs := &desired.Inputs{
		Arguments: slices.Clone(options.Files),
		Files: slices.SortedFunc(maps.Keys(l.files), func(a, b desired.File) int {
			return cmp.Or(cmp.Compare(a.Ref.Origin, b.Ref.Origin), cmp.Compare(a.Ref.Path, b.Ref.Path), cmp.Compare(a.Ref.SHA256, b.Ref.SHA256),
				cmp.Compare(a.Access, b.Access), cmp.Compare(a.Answer, b.Answer))
		}),
		HieraKeys: slices.SortedFunc(maps.Keys(l.hieraKeys), func(a, b desired.HieraKey) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(strconv.FormatBool(a.Found), strconv.FormatBool(b.Found)))
		}),
		Facts: l.facts.values(options.Scope.Facts, l.picked),
		Scope: l.scope.values(cty.ObjectVal(options.Scope.Vars), l.picked),
		Host:  options.Scope.Host,
		Keys: slices.SortedFunc(slices.Values(l.keys), func(a, b desired.Key) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Variable, b.Variable))
		}),
		HostKey:     l.hostKey,
		Exports:     slices.SortedFunc(slices.Values(l.exports), func(a, b desired.Variable) int { return cmp.Compare(a.Name, b.Name) }),
		DataSources: slices.Sorted(slices.Values(l.dataSources)),
	}
	if len(options.Files) > 0 {
		inputs.WorkDir = options.WorkDir
	}
	for _, name := range slices.Sorted(maps.Keys(options.Vars)) {
		inputs.Variables = append(inputs.Variables, desired.Variable{Name: name, Digest: digestOf([]byte(options.Vars[name]))})
	}
	for _, name := range slices.Sorted(maps.Keys(l.environment)) {
		inputs.Environment = append(inputs.Environment, desired.Variable{Name: name, Digest: l.environment[name]})
	}
	return inputs
}

func digestOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// hieraInputs is the hieradata.Observer of a hierarchy whose files start at root.
type hieraInputs struct {
	log  *inputLog
	root content.Ref
}

func (h hieraInputs) ref(name string) content.Ref {
	if path.IsAbs(name) {
		return content.Ref{Origin: content.Host, Path: name}
	}
	return content.Ref{Origin: h.root.Origin, Path: path.Join(h.root.Path, name)}
}

func (h hieraInputs) Fact(path []string) { h.log.addFact(path, len(path)) }

func (h hieraInputs) Scope(path []string) { h.log.addScope(path, len(path)) }

func (h hieraInputs) Read(name string, text []byte, err error) { h.log.addText(h.ref(name), text, err) }

func (h hieraInputs) Stat(name string, info fs.FileInfo, err error) {
	h.log.addStat(h.ref(name), err == nil && info.IsDir(), err)
}

func (h hieraInputs) List(name string, entries []fs.DirEntry, err error) {
	names := make([]string, len(entries))
	for i, entry := range entries {
		if names[i] = entry.Name(); entry.IsDir() {
			names[i] += "/"
		}
	}
	h.log.addNames(h.ref(name), desired.List, names, err)
}
