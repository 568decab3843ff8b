package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// ErrNotFound is wrapped by the error for a key that Hiera does not have.
var ErrNotFound = errors.New("not found")

// A Query is one Hiera lookup.
type Query struct {
	Key string
	// HieraFile is the hiera.yaml to read; by default, the enforced revision's.
	HieraFile string
	// Merge is a strategy's name, or a JSON object with deep options.
	Merge string
	// ShowSecrets makes Lookup decrypt and return them.
	ShowSecrets bool
}

// Lookup returns the value of a key for this host.
func Lookup(ctx context.Context, env *runenv.Env, query Query) (value json.RawMessage, err error) {
	err = withHiera(ctx, env, query, func(hiera *hieradata.Hiera, merge hieradata.Merge) error {
		result, err := hiera.Lookup(query.Key, merge)
		if err != nil {
			return err
		}
		if !result.Found {
			return fmt.Errorf("the key %q was %w; searched: %s", query.Key, ErrNotFound, strings.Join(result.Searched, ", "))
		}
		if query.ShowSecrets {
			result.Value, _ = result.Value.UnmarkDeep()
		}
		value = jsonvalue.Encode(result.Value)
		return nil
	})
	return value, err
}

// Explain tells how a lookup comes to its answer. It never shows a secret.
func Explain(ctx context.Context, env *runenv.Env, query Query) (explanation hieradata.Explanation, err error) {
	err = withHiera(ctx, env, query, func(hiera *hieradata.Hiera, merge hieradata.Merge) (err error) {
		explanation, err = hiera.Explain(query.Key, merge)
		return err
	})
	return explanation, err
}

func withHiera(ctx context.Context, env *runenv.Env, query Query, use func(*hieradata.Hiera, hieradata.Merge) error) error {
	merge, err := parseMerge(query.Merge)
	if err != nil {
		return err
	}
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return err
	}
	options := hieradata.Options{Scope: scope, Keys: env.Settings.Keys, Offline: !query.ShowSecrets, OnSecret: env.Secrets.Add}
	if err := findHiera(env, query.HieraFile, &options); err != nil {
		return err
	}
	hiera, err := hieradata.Open(options)
	if err != nil {
		return err
	}
	err = use(hiera, merge)
	for _, warning := range hiera.Warnings() {
		env.Options.Notify(env.Secrets.Redact(warning.Error()))
	}
	return err
}

func findHiera(env *runenv.Env, file string, options *hieradata.Options) error {
	if file != "" {
		path, err := filepath.Abs(file)
		options.Dir, options.Config = filepath.Dir(path), filepath.Base(path)
		options.FS = os.DirFS(options.Dir)
		return err
	}
	enforced, err := revision.EnforcedTree(env)
	if err != nil {
		return fmt.Errorf("%w (--hiera FILE)", err)
	}
	options.FS, options.Config = enforced.FS, "hiera.yaml"
	if _, err := fs.Stat(options.FS, options.Config); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("revision %.12s has no hiera.yaml, so every key is %w", enforced.Revision, ErrNotFound)
	}
	return nil
}

func parseMerge(text string) (hieradata.Merge, error) {
	switch {
	case text == "":
		return hieradata.Merge{}, nil
	case !strings.HasPrefix(strings.TrimSpace(text), "{"):
		return hieradata.ParseMerge(cty.StringVal(text))
	}
	options, err := hieradata.ParseFacts("--merge", []byte(text))
	if err != nil {
		return hieradata.Merge{}, err
	}
	return hieradata.ParseMerge(options)
}
