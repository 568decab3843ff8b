package hieradata_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

const twoLevels = `version: 5
hierarchy:
  - name: host
    lookup_key: eyaml_lookup_key
    paths: [host.yaml, absent.yaml]
  - name: common
    path: common.yaml
`

type files map[string]string

// options describes a repository of f, with twoLevels unless f has its own hiera.yaml.
func (f files) options() hieradata.Options {
	fsys := fstest.MapFS{"hiera.yaml": {Data: []byte(twoLevels)}}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return hieradata.Options{FS: fsys, Config: "hiera.yaml"}
}

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func open(t testing.TB, options hieradata.Options) *hieradata.Hiera {
	t.Helper()
	h, err := hieradata.Open(options)
	must(t, err)
	return h
}

func lookup(options hieradata.Options, key string) (hieradata.Result, error) {
	h, err := hieradata.Open(options)
	if err != nil {
		return hieradata.Result{}, err
	}
	return h.Lookup(key, hieradata.Merge{})
}

func wantValue(t *testing.T, options hieradata.Options, key, want string) hieradata.Result {
	t.Helper()
	result, err := lookup(options, key)
	must(t, err)
	if got := asJSON(t, result.Value); got != want {
		t.Errorf("%s = %s, want %s", key, got, want)
	}
	return result
}

// wantError checks that err is an *input.Error that starts with place and mentions cause.
func wantError(t *testing.T, err error, place, cause string) {
	t.Helper()
	if !errors.As(err, new(*input.Error)) || !strings.HasPrefix(err.Error(), place+": ") || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v\nwant %s: ...%s...", err, place, cause)
	}
}

func TestNoConfigFindsNothing(t *testing.T) {
	if result, err := lookup(hieradata.Options{}, "a.b"); err != nil || result.Found {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestOrigins(t *testing.T) {
	h := open(t, files{
		"data/host.yaml":   "\n\nsteps:\n  motd:\n    content: hi\n    user: ~\n    tags: [b]\n",
		"data/common.yaml": "steps:\n  zsh: {}\n  motd:\n    src: x\n    user: root\n    content: no\n    tags:\n      - a\n",
	}.options())
	deep, err := hieradata.ParseMerge(cty.StringVal("deep"))
	if err != nil {
		t.Fatal(err)
	}
	result, err := h.Lookup("steps", deep)
	must(t, err)
	host := func(line int) hieradata.Origin { return hieradata.Origin{File: "data/host.yaml", Line: line} }
	common := func(line int) hieradata.Origin {
		return hieradata.Origin{File: "data/common.yaml", Line: line, Rank: 2}
	}
	for path, want := range map[string]hieradata.Origin{
		"": host(3), "zsh": common(2), "motd content": host(5), "motd src": common(4), "motd user": common(5),
		"motd tags 0": common(8), "motd tags 1": host(7), "motd nothing": host(4),
	} {
		if got := result.Origin(strings.Fields(path)...); got != want {
			t.Errorf("%q is from %v, want %v", path, got, want)
		}
	}
	if got := fmt.Sprint(result.Searched); got != "[data/host.yaml data/absent.yaml data/common.yaml]" {
		t.Errorf("keys and files: %s", got)
	}
}

func TestGather(t *testing.T) {
	h := open(t, files{"data/host.yaml": "configs: c\nbad: {a: b}", "data/common.yaml": "configs:\n  - b\n  - a\n"}.options())
	items, err := h.Gather("configs")
	must(t, err)
	var got []string
	for _, item := range items {
		got = append(got, fmt.Sprintf("%s %s:%d", item.Value.AsString(), item.Origin().File, item.Origin().Line))
	}
	if diff := cmp.Diff([]string{"b data/common.yaml:2", "a data/common.yaml:3", "c data/host.yaml:1"}, got); diff != "" {
		t.Error(diff)
	}
	_, err = h.Gather("bad")
	wantError(t, err, "data/host.yaml:2", "must be a list")
}

func TestExplain(t *testing.T) {
	h := open(t, files{
		"data/host.yaml":   "ports: [443]\npin: [1234]",
		"data/common.yaml": "ports: [80]\nlookup_options:\n  ports: {merge: {strategy: deep, sort_merged_arrays: true}}\n  pin: {convert_to: Sensitive}",
	}.options())
	for key, want := range map[string]string{
		"ports": `deep [sort_merged_arrays] lookup_options at data/common.yaml:3 = [80,443]; found 1 [443]; no file 0 ; found 1 [80]`,
		"pin":   `first [] default = "(sensitive)"; found 2 "(sensitive)"; no file 0 ; not needed 0 `,
		"other": `first [] default = ; no key 0 ; no file 0 ; no key 0 `,
	} {
		_, err := h.Lookup(key, hieradata.Merge{}) // a remembered answer must still be explained
		must(t, err)
		e, err := h.Explain(key, hieradata.Merge{})
		must(t, err)
		got := fmt.Sprintf("%s %v %s = %s", e.Merge, e.MergeOptions, e.MergeFrom, e.Value)
		for _, level := range e.Levels {
			for _, file := range level.Files {
				got += fmt.Sprintf("; %s %d %s", file.Outcome, file.Line, file.Value)
			}
		}
		if _, err := json.Marshal(e); got != want || err != nil {
			t.Errorf("%s: %v\n got %s\nwant %s", key, err, got, want)
		}
	}
}

func TestLocalDataMayLieOutside(t *testing.T) {
	dir := files{"up/a.yaml": "a: 1", "far/b.yaml": "b: 2", "far/c.yaml": "c: 3", "site/keep": ""}.write(t)
	must(t, os.WriteFile(dir+"/site/hiera.yaml", fmt.Appendf(nil, `version: 5
hierarchy:
  - {name: up, datadir: ../up, path: a.yaml}
  - {name: glob, datadir: %[1]s/far, glob: "b*"}
  - {name: absolute, path: %[1]s/far/c.yaml}
`, dir), 0o600))
	options := hieradata.Options{FS: os.DirFS(dir + "/site"), Config: "hiera.yaml", Dir: dir + "/site"}
	wantValue(t, options, "a", "1")
	wantValue(t, options, "b", "2")
	if got := wantValue(t, options, "c", "3").Origin().File; got != dir+"/far/c.yaml" {
		t.Errorf("c is from %s", got)
	}
	options.Dir = ""
	_, err := lookup(options, "a")
	wantError(t, err, "hiera.yaml:3", "outside the repository")
}

func TestRepositoryDataStaysInside(t *testing.T) {
	dir := files{
		"outside.yaml":    "k: outside",
		"repo/hiera.yaml": "version: 5\nhierarchy:\n  - {name: a, path: '%{role}.yaml'}\n  - {name: b, glob: '%{role}.y*'}\n",
		"repo/data/keep":  "",
	}.write(t)
	must(t, os.Symlink("../../outside.yaml", dir+"/repo/data/link.yaml"))
	root, err := os.OpenRoot(dir + "/repo")
	must(t, err)
	defer root.Close()
	as := func(role string) hieradata.Options {
		return hieradata.Options{FS: root.FS(), Config: "hiera.yaml", Scope: hieradata.Scope{Facts: object(t, "role: "+role)}}
	}
	wantValue(t, as("../../outside"), "k", "null")
	wantValue(t, as(dir+"/outside"), "k", "null")
	if _, err = lookup(as("link"), "k"); err == nil || !strings.Contains(err.Error(), "data/link.yaml: cannot read") {
		t.Errorf("through a link: %v", err)
	}
}

func BenchmarkThousandLookups(b *testing.B) {
	var data strings.Builder
	data.WriteString("lookup_options:\n  '^list': {merge: unique}\n")
	keys := make([]string, 1000)
	for i := range keys {
		keys[i] = fmt.Sprint("key", i)
		fmt.Fprintf(&data, "%s: \"value of %%{environment}\"\n", keys[i])
	}
	options := files{"data/host.yaml": "key1: x", "data/common.yaml": data.String()}.options()
	b.ReportAllocs()
	for b.Loop() {
		h := open(b, options)
		for _, key := range keys {
			if result, err := h.Lookup(key, hieradata.Merge{}); !result.Found {
				b.Fatal(key, err)
			}
		}
	}
}

// Under the race detector, this shows whether the library's shared state is guarded.
func TestHierarchiesSideBySide(t *testing.T) {
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for range 20 {
				result, err := lookup(files{"data/common.yaml": fmt.Sprintf("k: {a: v%d}", i)}.options(), "k.a")
				if err != nil || result.Value.AsString() != fmt.Sprint("v", i) {
					t.Errorf("got %#v, %v", result.Value, err)
				}
			}
		})
	}
	group.Wait()
}
