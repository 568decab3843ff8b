package kept

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/steps"
)

// A host is all that a compile is given, with its repository in dir/repo.
type host struct {
	dir, tree, facts, role, token string
	hostKey                       secret.Key
	kinds                         []*step.Kind
	vars                          map[string]string
	backends                      exports.Values
}

func site(t *testing.T, files map[string]string) *host {
	h := &host{dir: t.TempDir(), tree: "one", facts: "{}", role: "web", token: "t0ken-of-env", hostKey: secret.NewKey(), kinds: steps.Kinds(), backends: exports.Values{}}
	gittest.Write(t, h.dir+"/repo", files)
	return h
}

func (h *host) options(t *testing.T) config.Options {
	facts, err := hieradata.ParseFacts("facts.yaml", []byte(h.facts))
	if err != nil {
		t.Fatal(err)
	}
	secrets, files := &secret.Known{}, &hostfs.FS{}
	t.Cleanup(files.InvalidateCache)
	return config.Options{
		Kinds: h.kinds, Secrets: secrets, Vars: h.vars, Keys: hieradata.Keys{AgeKey: h.dir + "/age.key"},
		Content: &content.Store{Repo: os.DirFS(h.dir + "/repo"), Host: files, Secrets: secrets},
		Scope:   hieradata.Scope{Facts: facts, Vars: map[string]cty.Value{"role": cty.StringVal(h.role)}},
		HostKey: func() (secret.Key, error) { return h.hostKey, nil },
		Exports: func(context.Context, string, string) (exports.Values, error) { return h.backends, nil },
		LookupEnv: func(name string) (string, bool) {
			value, isSet := map[string]string{"TOKEN": h.token}[name]
			return value, isSet
		},
	}
}

func (h *host) compiles(t *testing.T) bool {
	state, _ := config.Compile(t.Context(), h.options(t))
	return state != nil
}

func compile(t *testing.T, h *host) *entry {
	t.Helper()
	lookup := new(Cache).Lookup(h.tree, h.options(t))
	if _, diagnostics := lookup.Compile(t.Context()); !lookup.IsFresh() {
		t.Fatalf("there is nothing to keep: %v", diagnostics)
	}
	return lookup.fresh
}

// usesKept compiles as a run does.
func (h *host) usesKept(t *testing.T, cache *Cache) bool {
	lookup := cache.Lookup(h.tree, h.options(t))
	state, _ := lookup.Compile(t.Context())
	lookup.Keep()
	return state != nil && !lookup.IsFresh()
}

func (h *host) write(t *testing.T, name, text string) {
	gittest.Write(t, h.dir, map[string]string{name: text})
}

// readingAll returns a host whose config reads one input of each sort, and two secrets more.
func readingAll(t *testing.T) *host {
	h := site(t, nil)
	key, recipient, _ := hieradata.GenerateKey()
	encrypted, err := hieradata.Encrypt([]byte("pa55-of-hiera"), []string{recipient})
	if err != nil {
		t.Fatal(err)
	}
	h.facts, h.vars = "os: {major: 8.5, name: a}\nuptime: 1", map[string]string{"v": "va1ue-of-var"}
	gittest.Write(t, h.dir, map[string]string{
		"age.key": key, "text": "text-of-the-host", "folder/a": "",
		"repo/hiera.yaml":       "version: 5\nhierarchy:\n  - {name: all, path: common.yaml, lookup_key: eyaml_lookup_key}\n",
		"repo/data/common.yaml": "hpt::disruption: {window: 'Sun 02:00-05:00'}\npassword: " + encrypted + "\n",
		"repo/site.hcl": strings.ReplaceAll(`
variable "v" {}
export "backend" { value = { weight = 8.0 } }
git "far" {
  url   = "https://git.example.com/far.git"
  token = "t0ken-of-git"
}
resource "file" "all" {
  dest    = "/all"
  content = jsonencode([
    hiera("password"), env("TOKEN"), host_secret("s"), var.v, scope.role, "v${facts.os.major}", try(facts.new, 0),
    file("DIR/text"), fileexists("DIR/flag"), fileset("DIR/folder", "*"), exports("backend"),
  ])
}`, "DIR", h.dir),
	})
	return h
}

func inBothCaches(t *testing.T, test func(*testing.T, *host, *Cache)) {
	t.Run("in memory", func(t *testing.T) { test(t, readingAll(t), &Cache{}) })
	t.Run("in a file", func(t *testing.T) { test(t, readingAll(t), InFile(t.TempDir()+"/compiled", secret.NewKey())) })
}

func TestEachChangedInputCostsOneCompile(t *testing.T) {
	inBothCaches(t, func(t *testing.T, h *host, cache *Cache) {
		otherKey, _, _ := hieradata.GenerateKey()
		key, _ := os.ReadFile(h.dir + "/age.key")
		for _, change := range []struct {
			name string
			make func()
		}{
			{"the first run", func() {}},
			{"the revision", func() { h.tree = "two" }},
			{"a fact", func() { h.facts = "os: {major: 9.5}" }},
			{"only the spelling of a fact", func() { h.facts = "os: {major: 9.50}" }},
			{"a fact that was missing", func() { h.facts = "os: {major: 9.5}\nnew: 1" }},
			{"the scope", func() { h.role = "db" }},
			{"a variable", func() { h.vars = map[string]string{"v": "other"} }},
			{"the environment", func() { h.token = "other" }},
			{"the host key", func() { h.hostKey = secret.NewKey() }},
			{"the key that decrypts", func() { h.write(t, "age.key", otherKey+string(key)) }},
			{"a host file", func() { h.write(t, "text", "TEXT-of-the-host") }},
			{"the mode of a host file", func() { openUp(t, h.dir+"/text") }},
			{"a new host file", func() { h.write(t, "flag", "") }},
			{"a folder", func() { h.write(t, "folder/b", "") }},
			{"an export", func() { h.backends = exports.Values{"web1": "1"} }},
			{"the kinds", func() { h.kinds = h.kinds[1:] }},
			{"a full run", cache.Forget},
		} {
			if change.make(); h.usesKept(t, cache) {
				t.Errorf("%s did not count", change.name)
			}
			// The spelling is refused, and an error is never kept.
			if h.usesKept(t, cache) != h.compiles(t) {
				t.Errorf("after %s, the steps were not kept", change.name)
			}
		}
		if h.facts += "\nuptime: 2"; !h.usesKept(t, cache) {
			t.Error("a fact that nothing reads has counted")
		}
		if _ = os.Remove(h.dir + "/age.key"); h.usesKept(t, cache) {
			t.Error("the steps outlive their key")
		}
	})
}

// openUp lets everyone read a file in a temporary folder.
func openUp(t *testing.T, file string) {
	for path := file; path != os.TempDir(); path = path[:strings.LastIndex(path, "/")] {
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheStepsAreKeptForAnHour(t *testing.T) {
	inBothCaches(t, func(t *testing.T, h *host, cache *Cache) {
		synctest.Test(t, func(t *testing.T) {
			h.usesKept(t, cache)
			time.Sleep(59 * time.Minute)
			early := h.usesKept(t, cache)
			time.Sleep(time.Minute)
			if late := h.usesKept(t, cache); !early || late {
				t.Errorf("kept after 59 minutes: %t; after 60: %t", early, late)
			}
		})
	})
}

var secretsOfAll = []string{"pa55-of-hiera", "t0ken-of-env", "t0ken-of-git"}

func TestKeptStepsBringTheirSecretsAndResolvers(t *testing.T) {
	inBothCaches(t, func(t *testing.T, h *host, cache *Cache) {
		h.usesKept(t, cache)
		options := h.options(t)
		lookup := cache.Lookup(h.tree, options)
		state, _ := lookup.Compile(t.Context())
		if lookup.IsFresh() || !state.Steps[0].HoldsSecret {
			t.Fatalf("got %+v", state)
		}
		for _, text := range secretsOfAll {
			if options.Secrets.Redact(text) != secret.Placeholder {
				t.Errorf("%s is not redacted", text)
			}
		}
		if _, err := options.Content.Resolve(content.Ref{}, "far://file"); err != nil {
			t.Error(err)
		}
	})
}

func TestTheStateDirectoryAloneDoesNotOpenTheFile(t *testing.T) {
	h, cache := readingAll(t), InFile(t.TempDir()+"/compiled", secret.NewKey())
	h.usesKept(t, cache)
	data, _ := os.ReadFile(cache.file)
	line, sealed, _ := bytes.Cut(data, []byte("\n"))
	readable := string(data) + cache.key.Unseal(string(line))
	inputs := compile(t, h).state.Inputs
	lookup, answers := cache.Lookup(h.tree, h.options(t)), privateOf(inputs)
	hidden := []string{"va1ue-of-var", "text-of-the-host", lookup.given, inputs.HostKey, answers.Files[0].Answer, answers.Environment[0].Digest, answers.Keys[0].Digest}
	for _, text := range append(hidden, secretsOfAll...) {
		if strings.Contains(readable, text) {
			t.Errorf("the file shows %q", text)
		}
	}
	_, withAnswers := lookup.entryKey(answers).Decrypt(bytes.Clone(sealed))
	if _, without := lookup.entryKey(answers.answeredBy(withheld{})).Decrypt(sealed); without || !withAnswers {
		t.Errorf("it opens with the answers: %t; without: %t", withAnswers, without)
	}
}

func TestAPathWithASecretInItIsNotStored(t *testing.T) {
	h, cache := site(t, nil), InFile(t.TempDir()+"/compiled", secret.NewKey())
	h.write(t, h.token, "")
	h.write(t, "repo/site.hcl", fmt.Sprintf(`output "o" { value = file("%s/${nonsensitive(env("TOKEN"))}") }`, h.dir))
	h.usesKept(t, cache)
	if _, err := os.Stat(cache.file); err == nil || !h.compiles(t) {
		t.Errorf("the file was written, or the config is wrong: %v", err)
	}
}

func TestAnotherBinaryDoesNotUseTheFile(t *testing.T) {
	h, cache := readingAll(t), InFile(t.TempDir()+"/compiled", secret.NewKey())
	h.usesKept(t, cache)
	defer func(own func() string) { program = own }(program)
	if program = func() string { return "another" }; h.usesKept(t, cache) {
		t.Error("it does")
	}
}

func TestWhatCannotBeAskedAgainIsNotKept(t *testing.T) {
	for name, inputs := range map[string]desired.Inputs{
		"a data source":      {DataSources: []desired.Address{"data.sysbox_network.lan"}},
		"an unreadable file": {Files: []desired.File{{Answer: desired.Unreadable}}},
		"a key in a pipe":    {Keys: []desired.Key{{File: os.DevNull, Digest: hieradata.KeySource{File: os.DevNull}.Digest()}}},
	} {
		if canAskAgain(&inputs) {
			t.Errorf("steps that read %s are kept", name)
		}
	}
}
