package pkg

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

const repositoryThing step.ThingType = "repository"

// RepositoryKind returns the repository kind.
func RepositoryKind() *step.Kind {
	return &step.Kind{
		Name:     "repository",
		Doc:      "Keeps an apt or dnf repository, with its own signing key.",
		New:      func() step.Declared { return new(Repository) },
		Rollback: step.Rollback{Policy: step.Journaled},
		Prune: func(orphan step.Orphan) step.Step {
			if !orphan.Created {
				return nil
			}
			return &Repository{Name: orphan.Thing.Name, Absent: true}
		},
	}
}

// Repository keeps the files that tell the host's package manager of one repository.
type Repository struct {
	Name          string            `hpt:"name,required,public" doc:"Name of the repository, and of its files."`
	URL           step.Text         `hpt:"url" doc:"Where its packages are; required unless absent, or options has dnf's metalink or mirrorlist."`
	Suites        []string          `hpt:"suites,public" doc:"For apt: its suites, by default the codename of the host's release; ./ for a flat repository."`
	Components    []string          `hpt:"components,public" doc:"For apt: its components, by default main."`
	Architectures []string          `hpt:"architectures,public" doc:"For apt: the architectures to fetch, by default all of the host's."`
	Key           *step.TextOrRef   `hpt:"key" doc:"Its public signing key, as text or a reference, armoured or binary; without one, the keys that the host trusts already apply."`
	SHA256        string            `hpt:"sha256" doc:"Digest that key must have; required for a URL."`
	Priority      *int              `hpt:"priority" doc:"Its priority as the package manager counts it: under apt the highest wins and 500 is usual, under dnf the lowest and 99."`
	Trusted       bool              `hpt:"trusted" doc:"Take its packages without checking any signature."`
	Options       map[string]string `hpt:"options,public" doc:"Further fields of its .sources or .repo file."`
	Absent        bool              `hpt:"absent" doc:"Remove its files; the packages that came from it stay."`
}

var _ step.Validator = (*Repository)(nil)

// Footprint lists the files of both families, since it may not ask which the host is of.
func (r *Repository) Footprint() step.Footprint {
	footprint := step.Footprint{Claims: []step.Thing{{Type: repositoryThing, Name: r.Name}}}
	if !r.Absent {
		footprint.Makes = step.Paths(r.aptSource(), r.aptKey(), r.aptPin(), r.dnfSource(), r.dnfKey())
		footprint.Fills = footprint.Makes
	}
	return footprint
}

// Validate refuses whatever would be more than one value in a repository's file.
func (r *Repository) Validate() error {
	var refuse step.Refusals
	refuse.If(!spec(r.Name, "._-"), "name", `it names files, so it must be of letters, digits and "._-"`)
	if r.Absent {
		return refuse.Err()
	}
	address, err := url.Parse(r.URL.Value)
	switch {
	case r.URL.Value == "" && (r.Options["metalink"] != "" || r.Options["mirrorlist"] != ""):
	case r.URL.Value == "":
		refuse.If(true, "url", "a repository needs one; set it, or set absent = true")
	case !isWord(r.URL.Value):
		refuse.If(true, "url", "it must be one address with no white space; the suite goes in suites, and what follows it in components")
	case err != nil || address.Scheme == "":
		refuse.If(true, "url", `it must be an address such as "https://example.com/debian"`)
	}
	for attribute, words := range map[string][]string{"suites": r.Suites, "components": r.Components, "architectures": r.Architectures} {
		refuse.If(slices.ContainsFunc(words, func(word string) bool { return !isWord(word) }), attribute, "each must be one word; write several as a list")
	}
	flat := slices.ContainsFunc(r.Suites, isFlat)
	refuse.If(flat && len(r.Components) > 0, "components", "a suite that ends in / is a flat repository, which has none")
	refuse.If(flat && slices.ContainsFunc(r.Suites, func(suite string) bool { return !isFlat(suite) }), "suites", "either all end in / or none does")
	refuse.If(r.Priority != nil && (*r.Priority == 0 || *r.Priority < -32768 || *r.Priority > 32767), "priority", "it must be from -32768 to 32767, and not 0")
	refuse.If(r.Trusted && r.Key != nil, "trusted", "it would keep the key from being used; remove one of the two")
	refuse.If(r.SHA256 != "" && (r.Key == nil || r.Key.Ref == nil), "sha256", "there is no reference in key for it to check")
	if r.Key != nil && r.Key.Ref == nil {
		_, err := armourKeys([]byte(r.Key.Text))
		refuse.Blame("key", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Options)) {
		own := []string{"types", "uris", "suites", "components", "architectures", "signed-by", "trusted", "baseurl", "gpgkey", "gpgcheck", "priority"}
		refuse.If(!spec(name, "_-") || strings.ContainsFunc(r.Options[name], unicode.IsControl), "options", fmt.Sprintf("%q must be one field with a value of one line", name))
		refuse.If(slices.Contains(own, strings.ToLower(name)), "options", name+" is set by the step's other attributes")
	}
	return refuse.Err()
}

func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
}

func isFlat(suite string) bool { return strings.HasSuffix(suite, "/") }

// A repositoryFile is one of a repository's files.
type repositoryFile struct {
	path string
	// field is the attribute that a difference in it is shown under.
	field string
	// text is nil if the file is not to be there.
	text    []byte
	options step.WriteOptions
}

// Check compares each file. A package step refreshes the index once any of them has changed.
func (r *Repository) Check(ctx context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	files, err := r.files(ctx, host)
	if err != nil {
		return step.Change{}, err
	}
	list := worklist.List{Host: host}
	var touches []step.Thing
	for _, file := range files {
		old, err := host.ReadTextFile(file.path)
		if err != nil {
			return step.Change{}, err
		}
		diff, differs := file.compare(host, old)
		if !differs {
			continue
		}
		touches = append(touches, step.Paths(file.path)...)
		if file.text == nil {
			list.Add(diff, func(context.Context) error { return host.Remove(file.path) })
		} else {
			list.Add(diff, func(context.Context) error { return host.WriteFile(old.Path, bytes.NewReader(file.text), file.options) })
		}
	}
	if list.Len() == 0 {
		return step.Change{}, nil
	}
	source := files[slices.IndexFunc(files, func(file repositoryFile) bool { return file.field == sourceField })]
	list.First(func(ctx context.Context) error { return r.tryBesideOthers(ctx, host, source) })
	action := step.Update
	if _, err := host.FS.Lstat(source.path); r.Absent {
		action = step.Remove
	} else if hostfs.IsAbsent(err) {
		action = step.Create
	}
	change := list.Change(action, "")
	change.Touches = touches
	return change, nil
}

func (f repositoryFile) compare(host *step.Host, old step.TextFile) (diff step.Diff, differs bool) {
	diff = step.Diff{Field: f.field, To: f.path}
	switch {
	case f.text == nil:
		return step.Diff{Field: f.field, From: f.path, To: "absent"}, old.Info != nil
	case old.Info == nil:
	case bytes.Equal(old.Data, f.text) && f.options.Over(*old.Info) == *old.Info:
		host.FS.Adopt(old.Path, hostfs.Declaration{Whole: true, Secret: f.options.Secret})
		return step.Diff{}, false
	default:
		diff.From, diff.To = "differs", "as declared, in "+f.path
	}
	if !f.options.Secret && f.field != keyField {
		diff.Patch = host.Patch(old, f.text)
	}
	return diff, true
}
