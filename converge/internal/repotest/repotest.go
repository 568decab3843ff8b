// Package repotest runs the tests of a repository: it compiles for the host that each
// describes, and may converge a container too. It changes nothing on this machine, and
// leaves the language of test files to package config.
package repotest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Options say which tests to run, and how.
type Options struct {
	// Dir is the repository; by default, the working directory.
	Dir string
	// Image, if set, is converged once for each test, on the Docker network called Network.
	Image, Network string
	// Done, if set, is told of each test as it ends.
	Done func(Result)
}

// A Run is how all the tests went.
type Run struct {
	Passed bool `json:"passed"`
	// Error is what kept tests from running.
	Error string   `json:"error"`
	Tests []Result `json:"tests"`
}

// A Result is how one test went. A file that cannot be read counts as one failed test.
type Result struct {
	File   string `json:"file"`
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Converged says that a container was converged twice.
	Converged  bool                `json:"converged"`
	DurationMS int64               `json:"duration_ms"`
	Failures   []config.Diagnostic `json:"failures"`
	// Warnings are those of the compile, such as a role that selects no data file.
	Warnings []config.Diagnostic `json:"warnings,omitempty"`
}

var errAbandoned = errors.New("a compile did not end, so the tests after it were not run")

type runner struct {
	Options
	env  *runenv.Env
	tree runenv.Tree
	run  *Run
}

// Test runs the files in the repository's folder tests.
func Test(ctx context.Context, agent runenv.Options, options Options) *Run {
	r := &runner{Options: options, run: &Run{Tests: []Result{}}}
	if err := r.testAll(ctx, agent); err != nil {
		r.run.Error = err.Error()
	}
	r.run.Passed = r.run.Error == "" && !slices.ContainsFunc(r.run.Tests, func(t Result) bool { return !t.Passed })
	return r.run
}

func (r *runner) testAll(ctx context.Context, agent runenv.Options) (err error) {
	if agent.Source+agent.Ref+agent.FactsFile+agent.ScopeFile != "" || len(agent.Vars)+len(agent.Set) > 0 {
		return errors.New("each test gives its own facts, scope and vars, and reads a folder; leave out --facts, --scope, --set, --var, --source and --ref")
	}
	if r.env, err = runenv.Open(agent); err != nil {
		return err
	}
	defer r.env.Close()
	if r.tree, err = r.env.LocalTree([]string{cmp.Or(r.Dir, ".")}); err != nil {
		return err
	}
	names, err := r.testFiles()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := r.testFile(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) testFiles() (names []string, err error) {
	if len(r.tree.Files) > 0 {
		return nil, fmt.Errorf("%s is a file; name the repository's folder", r.Dir)
	}
	entries, err := fs.ReadDir(r.tree.FS, "tests")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the tests: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name[0] != '.' && slices.Contains([]string{".hcl", ".toml", ".json"}, strings.ToLower(path.Ext(name))) {
			names = append(names, "tests/"+name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("%s holds no .hcl, .toml or .json file, so there is nothing to test", path.Join(r.Dir, "tests"))
	}
	return names, nil
}

func (r *runner) testFile(ctx context.Context, name string) error {
	var tests []*config.Test
	read := r.env.Offline(ctx, r.tree, hieradata.Scope{Facts: cty.EmptyObjectVal}, func(ctx context.Context, options config.Options) (diagnostics config.Diagnostics) {
		tests, diagnostics = config.ReadTests(ctx, options, name)
		return diagnostics
	})
	if read.Diagnostics.HasErrors() {
		r.add(Result{File: name, Name: "the file can be read", Failures: errorsIn(read.Diagnostics)})
	}
	if read.Abandoned {
		return cmp.Or(context.Cause(ctx), errAbandoned)
	}
	for _, test := range tests {
		result, started := Result{File: name, Name: test.Name}, time.Now()
		err := r.test(ctx, test, &result)
		if err != nil && len(result.Failures) == 0 {
			return cmp.Or(context.Cause(ctx), err)
		}
		result.DurationMS = time.Since(started).Milliseconds()
		r.add(result)
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) add(result Result) {
	result.Passed, result.Failures = len(result.Failures) == 0, append([]config.Diagnostic{}, result.Failures...)
	r.run.Tests = append(r.run.Tests, result)
	if r.Done != nil {
		r.Done(result)
	}
}

// test fills in result. An error ends the whole run.
func (r *runner) test(ctx context.Context, test *config.Test, result *Result) error {
	fail := func(summary, detail string) {
		result.Failures = append(result.Failures, config.Diagnostic{Severity: config.SeverityError, Summary: summary, Detail: detail, File: result.File, Line: test.Line})
	}
	scope, err := r.scopeOf(test, result.File)
	if err != nil {
		fail("cannot read the saved host: "+err.Error(), "Its path starts at the test file, and stays in the repository.")
		return nil
	}
	compiled := r.env.Offline(ctx, r.tree, scope, func(ctx context.Context, options config.Options) config.Diagnostics {
		options.Vars = test.Vars
		options.LookupEnv = func(name string) (string, bool) { value, ok := test.Env[name]; return value, ok }
		_, diagnostics := test.Compile(ctx, options)
		return diagnostics
	})
	result.Failures = errorsIn(compiled.Diagnostics)
	result.Warnings = slices.DeleteFunc(slices.Clone(compiled.Diagnostics), isError)
	expected := func(d config.Diagnostic) bool { return strings.Contains(d.Summary+"\n"+d.Detail, test.Error) }
	switch {
	case compiled.Abandoned:
		return errAbandoned
	case test.Error != "" && slices.ContainsFunc(result.Failures, expected):
		result.Failures = nil
	case test.Error != "":
		fail(fmt.Sprintf("the compile gave no error with %q", test.Error), "")
	case r.Image != "" && test.Converge && len(result.Failures) == 0:
		result.Failures, err = r.converge(ctx, test, scope)
		result.Converged = err == nil && len(result.Failures) == 0
	}
	return err
}

// scopeOf takes nothing from this machine, so that a test gives the same result on any.
func (r *runner) scopeOf(test *config.Test, file string) (hieradata.Scope, error) {
	scope := hieradata.Scope{Facts: test.Facts}
	if test.FactsFile != "" {
		saved, err := r.readObject(path.Join(path.Dir(file), test.FactsFile))
		if err != nil {
			return scope, err
		}
		scope = runenv.SavedScope(saved, nil)
	}
	vars := map[string]cty.Value{}
	maps.Copy(vars, scope.Vars)
	maps.Copy(vars, test.Scope)
	scope.Vars, scope.Host = vars, cmp.Or(test.Host, scope.Host)
	return scope, nil
}

func (r *runner) readObject(name string) (cty.Value, error) {
	file, err := r.tree.FS.Open(name)
	if err != nil {
		return cty.NilVal, err
	}
	defer file.Close()
	text, err := input.Read(name, file)
	if err != nil {
		return cty.NilVal, err
	}
	return hieradata.ParseFacts(name, text)
}

func errorsIn(diagnostics config.Diagnostics) []config.Diagnostic {
	return slices.DeleteFunc(slices.Clone(diagnostics), func(d config.Diagnostic) bool { return !isError(d) })
}

func isError(d config.Diagnostic) bool { return d.Severity == config.SeverityError }
