package config_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

type unchanging struct{}

// inert is a step that touches nothing.
type inert struct{ unchanging }

func (inert) Footprint() step.Footprint { return step.Footprint{} }

func (unchanging) Check(context.Context, *step.Host, step.Turn) (step.Change, error) {
	return step.Change{}, nil
}

type fileStep struct {
	inert
	Dest     string         `hpt:"dest,required,path,public" alias:"path" doc:"Path."`
	Content  *step.Text     `hpt:"content,oneof=content"`
	Src      *content.Ref   `hpt:"src,oneof=content" alias:"source"`
	Template *step.Template `hpt:"template,oneof=content"`
	Vars     cty.Value      `hpt:"vars"`
	SHA256   string         `hpt:"sha256"`
	Perms    *step.Perms    `hpt:"perms" alias:"mode"`
	User     string         `hpt:"user,public" alias:"owner"`
	Group    string         `hpt:"group,public"`
}

func (f *fileStep) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: step.PathThing, Name: f.Dest}}}
}

type userStep struct {
	inert
	Name     string          `hpt:"name,required,public"`
	UID      *int            `hpt:"uid"`
	Groups   []string        `hpt:"groups"`
	Shell    string          `hpt:"shell"`
	Home     string          `hpt:"home,path"`
	Password string          `hpt:"password_hash,secret"`
	Key      *step.TextOrRef `hpt:"ssh_private_key,secret"`
}

func (u *userStep) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: step.UserThing, Name: u.Name}}, Needs: u.needs()}
}

func (u *userStep) needs() (needs []step.Thing) {
	for _, group := range u.Groups {
		needs = append(needs, step.Thing{Type: step.GroupThing, Name: group})
	}
	return needs
}

func (u *userStep) Validate() (err error) {
	if u.UID != nil && *u.UID < 0 {
		err = step.Invalid("uid", "it is negative")
	}
	if u.Shell != "" && u.Shell[0] != '/' {
		err = errors.Join(err, step.Invalid("shell", u.Shell+" is not absolute"))
	}
	return err
}

type groupStep struct {
	inert
	Name string `hpt:"name,required,public"`
}

func (g *groupStep) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: step.GroupThing, Name: g.Name}}}
}

type execStep struct {
	inert
	Name    string            `hpt:"name,public"`
	Cmd     *step.Text        `hpt:"cmd,required,script,oneof=command"`
	Script  *step.Text        `hpt:"script,required,script,oneof=command"`
	Src     *content.Ref      `hpt:"src,required,oneof=command"`
	Args    []string          `hpt:"args,public"`
	Cwd     string            `hpt:"cwd,path,public" alias:"dir,pwd"`
	Env     map[string]string `hpt:"env"`
	Creates string            `hpt:"creates"`
}

type serviceStep struct {
	inert
	Name     string `hpt:"name,required,public"`
	Running  *bool  `hpt:"running"`
	OnChange string `hpt:"on_change" enum:"restart,reload" default:"restart" doc:"What a refresh does."`
}

func kinds() []*step.Kind {
	return []*step.Kind{
		{Name: "file", New: func() step.Declared { return &fileStep{} }},
		{Name: "user", New: func() step.Declared { return &userStep{} }},
		{Name: "group", New: func() step.Declared { return &groupStep{} }, MovesUp: true},
		{Name: "exec", New: func() step.Declared { return &execStep{} }, Unnamed: true},
		{Name: "service", New: func() step.Declared { return &serviceStep{} }},
	}
}

// planted is the value of the environment variable TOKEN.
const planted = "hunter2-planted"

const hieraYAML = `version: 5
hierarchy:
  - {name: host, path: "hosts/%{facts.networking.hostname}.yaml"}
  - {name: zone, path: "zones/%{facts.timezone}.yaml"}
  - {name: environment, path: "env/%{environment}.yaml"}
  - {name: common, path: common.yaml}
`

// A repo maps paths to contents. One with data/common.yaml gets hieraYAML.
type repo map[string]string

func hclSite(text string) repo  { return repo{"site.hcl": text} }
func tomlSite(text string) repo { return repo{"site.toml": text} }

func (r repo) options() config.Options {
	files := fstest.MapFS{}
	if _, ok := r["data/common.yaml"]; ok {
		files["hiera.yaml"] = &fstest.MapFile{Data: []byte(hieraYAML)}
	}
	for name, text := range r {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	object := func(key string, value cty.Value) cty.Value { return cty.ObjectVal(map[string]cty.Value{key: value}) }
	return config.Options{
		Kinds:   kinds(),
		Content: &content.Store{Repo: files, Host: &hostfs.FS{}},
		Scope: hieradata.Scope{
			Facts: cty.ObjectVal(map[string]cty.Value{
				"os":         object("family", cty.StringVal("Debian")),
				"networking": object("hostname", cty.StringVal("web1")),
			}),
			Vars: map[string]cty.Value{"role": cty.StringVal("web")},
		},
		LookupEnv: func(name string) (string, bool) {
			if name == "TOKEN" {
				return planted, true
			}
			return "", false
		},
		Secrets: new(secret.Known),
	}
}

// write puts the files in a new folder.
func (r repo) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range r {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type fataler interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

func mustCompile(t fataler, options config.Options) *desired.State {
	t.Helper()
	compiled, diags := config.Compile(t.Context(), options)
	if len(diags) > 0 {
		t.Fatalf("unexpected diagnostics:\n%s", strings.Join(messages(diags), "\n"))
	}
	return compiled
}

func messages(diags config.Diagnostics) (lines []string) {
	for _, d := range diags {
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s. %s", d.File, d.Line, d.Severity, d.Summary, d.Detail))
	}
	return lines
}

func show(value cty.Value) string {
	if secret.In(value) || !value.IsWhollyKnown() {
		return secret.Placeholder
	}
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// outline has a line for each step: its address, its own attributes, and then
// < before each step that it waits for and > before each that it notifies.
func outline(compiled *desired.State) (lines []string) {
	for _, s := range compiled.Steps {
		line := string(s.Address)
		for _, a := range s.Attributes {
			implied := (a.Name == "name" || a.Name == "dest") && strings.HasSuffix(line, "."+a.Value.AsString())
			if !implied && !strings.Contains(" when depends_on notify watch ", " "+a.Name+" ") {
				line += " " + a.Name + "=" + show(a.Value)
			}
		}
		for _, other := range s.DependsOn {
			line += " <" + string(other.Address)
		}
		for _, other := range s.Notify {
			line += " >" + string(other.Address)
		}
		lines = append(lines, line)
	}
	for _, output := range compiled.Outputs {
		lines = append(lines, "output "+output.Name+"="+show(output.Value))
	}
	return lines
}

// A story is a repository and the outline that it compiles to, or else its
// diagnostics: one pattern for each, in which ... stands for any text.
type story struct {
	name  string
	repo  repo
	steps []string
	diags []string
}

func tell(t *testing.T, stories []story, adjust ...func(*config.Options)) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			options := s.repo.options()
			for _, change := range adjust {
				change(&options)
			}
			compiled, diags := config.Compile(t.Context(), options)
			expectMessages(t, diags, s.diags...)
			if (compiled == nil) != diags.HasErrors() {
				t.Fatalf("compiled = %v with diagnostics %v", compiled, diags)
			}
			if compiled == nil {
				return
			}
			if diff := cmp.Diff(s.steps, outline(compiled)); diff != "" {
				t.Errorf("steps (-want +got):\n%s", diff)
			}
		})
	}
}

func expectMessages(t *testing.T, diags config.Diagnostics, patterns ...string) {
	t.Helper()
	got := messages(diags)
	matched := len(got) == len(patterns)
	for i := 0; matched && i < len(got); i++ {
		rest := got[i]
		for piece := range strings.SplitSeq(patterns[i], "...") {
			_, after, found := strings.Cut(rest, piece)
			rest, matched = after, matched && found
		}
	}
	if !matched {
		t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(patterns, "\n"))
	}
}

func impl[T step.Step](t fataler, compiled *desired.State, i int) T {
	t.Helper()
	typed, ok := compiled.Steps[i].Impl.(T)
	if !ok {
		t.Fatalf("step %d is a %T", i, compiled.Steps[i].Impl)
	}
	return typed
}

func offline(options *config.Options) { options.Offline = true }

// group is the shortest step in TOML, and resource one in HCL.
func group(name string, more ...string) string {
	return fmt.Sprintf("[[group]]\nname = %q\n%s\n", name, strings.Join(more, "\n"))
}

func resource(kind, label string, attributes ...string) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", kind, label, strings.Join(attributes, "\n"))
}

func lines(each ...string) []string { return each }
