package config

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Options are all that a compile may see.
type Options struct {
	Kinds   []*step.Kind
	Content *content.Store
	// Files are host paths as the user typed them, and Content.Repo is then the
	// folder of the first. With none, the repository in Content.Repo is compiled.
	Files []string
	// WorkDir is where relative Files start. Relative host paths in attributes
	// start there too, but only if Files is set: in a repository they are errors.
	WorkDir string
	Scope   hieradata.Scope
	Keys    hieradata.Keys
	// HostKey returns the key behind host_secret. It is called only for a config that uses that.
	HostKey func() (secret.Key, error)
	// Exports returns what hosts export under a name, for the host called asker. Without it,
	// exports() is unknown if the compile is Offline, and otherwise an error.
	Exports func(ctx context.Context, asker, name string) (exports.Values, error)
	// Vars set the variables of the root files.
	Vars map[string]string
	// LookupEnv reads the environment. Nil is an empty one.
	LookupEnv func(string) (string, bool)
	// Offline makes every secret an unknown value, and reads no remote or host
	// content but imports and modules.
	Offline bool
	// Fingerprints, with Offline, makes a secret a text that differs whenever its
	// ciphertext or its variable's name does.
	Fingerprints bool
	// Upgrading refuses values that give other text than they did in the first release,
	// which has converged this host.
	Upgrading bool
	// Explain fills Attribute.Explained.
	Explain bool
	// Place, if set, is kept at where the compile is.
	Place *Place
	// Secrets receives every secret that the compile meets.
	Secrets *secret.Known

	// inspect, if set, is called at the end of a compile that has no error.
	inspect func(*evaluator, *desired.State)
}

func (o *Options) setDefaults() {
	if o.Secrets == nil {
		o.Secrets = new(secret.Known)
	}
	if o.LookupEnv == nil {
		o.LookupEnv = func(string) (string, bool) { return "", false }
	}
}
