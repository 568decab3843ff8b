package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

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

// declareResolvers lets the buckets and repositories of s override, attribute by
// attribute, those of the same name.
func (c *compiler) declareResolvers(m *module, s *source) {
	for _, b := range s.bodies {
		if b.Type != "bucket" && b.Type != "git" {
			continue
		}
		name := b.Labels[0]
		earlier := c.resolvers[name]
		switch declared := slices.Contains(earlier, b); {
		case declared && (m != c.root || earlier[len(earlier)-1] == b):
		case len(earlier) > 0 && (earlier[0].Type != b.Type || !declared && earlier[len(earlier)-1].source == s):
			c.report(b.Error(fmt.Sprintf("the resolver %q is declared twice", name), fmt.Sprintf("It is also declared at %s. Rename one.", earlier[0].Pos)))
		case len(earlier) > 0 && m != c.root:
			if !c.sameSettings(earlier[len(earlier)-1], b) {
				c.report(b.Error(fmt.Sprintf("a module cannot change the resolver %q", name), fmt.Sprintf("It is declared at %s. Rename one.", earlier[0].Pos)))
			}
		default:
			c.resolvers[name] = append(slices.DeleteFunc(earlier, func(other *body) bool { return other == b }), b)
			c.declareResolver(name, false)
		}
	}
}

// showResolvers returns where each resolver leads.
func (c *compiler) showResolvers() (shown []desired.Output) {
	for _, name := range slices.Sorted(maps.Keys(c.resolvers)) {
		values := map[string]cty.Value{}
		for _, b := range c.resolvers[name] {
			for _, s := range b.settings {
				if !slices.Contains([]string{"url", "name", "region", "ref"}, s.field.Name) {
					continue
				}
				if value := c.read(s, frame{from: b.source.ref}, b.title).value; !value.IsNull() {
					values[s.field.Name] = value
				}
			}
		}
		shown = append(shown, desired.Output{Name: c.resolvers[name][0].title(), Value: cty.ObjectVal(values)})
	}
	return shown
}

func (c *compiler) sameSettings(a, b *body) bool {
	return c.identical(&part{body: a}, &part{body: b})
}

// connect prepares for fetching ref. An offline compile reads the secrets of a
// resolver only now.
func (c *compiler) connect(ref content.Ref) bool {
	return c.resolvers[ref.Origin] == nil || c.declareResolver(ref.Origin, true)
}

func (c *compiler) declareResolver(name string, online bool) bool {
	bodies := c.resolvers[name]
	last := bodies[len(bodies)-1]
	var bucket bucketBlock
	var git gitBlock
	var target any = &bucket
	if last.Type == "git" {
		target = &git
	}
	sound, known := true, true
	for _, b := range bodies {
		r, allKnown := c.fill(b, frame{from: b.source.ref, online: online}, target)
		c.report(r.diags)
		sound, known = sound && !r.failed() && !b.flawed, known && allKnown
	}
	declare := func() error {
		if last.Type == "git" {
			return c.Content.DeclareGit(name, content.Git(git))
		}
		return c.Content.DeclareBucket(name, content.Bucket(bucket))
	}
	if sound && known {
		err := declare()
		if err == nil {
			return true
		}
		c.report(last.Error(fmt.Sprintf("invalid %s: %s", last.title(), err), ""))
	}
	// The name must still resolve, though nothing will be read through it.
	const nowhere = "https://unknown.invalid"
	bucket, git = bucketBlock{URL: nowhere, Name: cmp.Or(bucket.Name, "unknown")}, gitBlock{URL: nowhere}
	if err := declare(); err != nil && sound && !known {
		c.report(last.Error(fmt.Sprintf("invalid %s: %s", last.title(), err), ""))
	}
	return false
}
