package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

type bucketBlock struct {
	URL       string `hpt:"url"`
	Name      string `hpt:"name"`
	Region    string `hpt:"region"`
	AccessKey string `hpt:"access_key"`
	SecretKey string `hpt:"secret_key,secret"`
}

type gitBlock struct {
	URL    string `hpt:"url"`
	Ref    string `hpt:"ref"`
	Token  string `hpt:"token,secret"`
	SSHKey string `hpt:"ssh_key"`
}

// A resolverSet declares the buckets and git repositories of configs to the store.
type resolverSet struct {
	store *content.Store
	diags *diag.Collector
	exprs *interpreter
	// blocks are by name, earliest first.
	blocks map[string][]*body
}

// add lets the buckets and repositories of s override, attribute by
// attribute, those of the same name.
func (rs *resolverSet) add(m *module, s *source) {
	for _, b := range s.bodies {
		if b.Type != "bucket" && b.Type != "git" {
			continue
		}
		name := b.Labels[0]
		earlier := rs.blocks[name]
		switch declared := slices.Contains(earlier, b); {
		case declared && (m.call != nil || earlier[len(earlier)-1] == b):
		case len(earlier) > 0 && (earlier[0].Type != b.Type || !declared && earlier[len(earlier)-1].source == s):
			rs.diags.Report(b.Error(fmt.Sprintf("the resolver %q is declared twice", name), fmt.Sprintf("It is also declared at %s. Rename one.", earlier[0].Pos)))
		case len(earlier) > 0 && m.call != nil:
			if !identical(rs.settings(earlier[len(earlier)-1]), rs.settings(b)) {
				rs.diags.Report(b.Error(fmt.Sprintf("a module cannot change the resolver %q", name), fmt.Sprintf("It is declared at %s. Rename one.", earlier[0].Pos)))
			}
		default:
			rs.blocks[name] = append(slices.DeleteFunc(earlier, func(other *body) bool { return other == b }), b)
			rs.declare(name, false)
		}
	}
}

// show returns where each resolver leads.
func (rs *resolverSet) show() (shown []desired.Output) {
	for _, name := range slices.Sorted(maps.Keys(rs.blocks)) {
		values := map[string]cty.Value{}
		for _, b := range rs.blocks[name] {
			maps.Copy(values, rs.settings(b))
		}
		maps.DeleteFunc(values, func(attribute string, _ cty.Value) bool {
			return !slices.Contains([]string{"url", "name", "region", "ref"}, attribute)
		})
		shown = append(shown, desired.Output{Name: rs.blocks[name][0].title(), Value: cty.ObjectVal(values)})
	}
	return shown
}

func (rs *resolverSet) settings(b *body) map[string]cty.Value {
	return settingValues(rs.diags, b, func(i int) result { return rs.exprs.read(b.settings[i], b.frame(), b.title) })
}

// connect prepares for fetching ref. An offline compile reads the secrets of a
// resolver only now.
func (rs *resolverSet) connect(ref content.Ref) bool {
	return rs.blocks[ref.Origin] == nil || rs.declare(ref.Origin, true)
}

func (rs *resolverSet) declare(name string, online bool) bool {
	bodies := rs.blocks[name]
	last := bodies[len(bodies)-1]
	var bucket bucketBlock
	var git gitBlock
	var target any = &bucket
	if last.Type == "git" {
		target = &git
	}
	valid, known := true, true
	for _, b := range bodies {
		in := b.frame()
		in.online = online
		r, allKnown := rs.exprs.fill(b, in, target)
		rs.diags.Report(r.diags)
		valid, known = valid && !r.failed() && !b.hasErrors, known && allKnown
	}
	declare := func() error {
		if last.Type == "git" {
			return rs.store.DeclareGit(name, content.Git(git))
		}
		return rs.store.DeclareBucket(name, content.Bucket(bucket))
	}
	if valid && known {
		err := declare()
		if err == nil {
			return true
		}
		rs.diags.Report(last.Error(fmt.Sprintf("invalid %s: %s", last.title(), err), ""))
	}
	// The name must still resolve, though nothing will be read through it.
	const nowhere = "https://unknown.invalid"
	bucket, git = bucketBlock{URL: nowhere, Name: cmp.Or(bucket.Name, "unknown")}, gitBlock{URL: nowhere}
	if err := declare(); err != nil && valid && !known {
		rs.diags.Report(last.Error(fmt.Sprintf("invalid %s: %s", last.title(), err), ""))
	}
	return false
}
