// Package settings reads the agent's own config and the files beside it. It
// knows nothing of the configs that describe a host.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/schedule"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/source"
)

// Settings are the agent config, with defaults filled in.
type Settings struct {
	// File is the config's path, whether or not it exists.
	File string

	Source, Ref string
	// Path is the repository's root inside the source.
	Path string
	Host string
	// ReportOnly is mode = "report".
	ReportOnly bool
	Scope      map[string]cty.Value
	Auth       source.Auth
	S3         source.S3
	Verify     source.Verify
	Keys       hieradata.Keys
	Report     Report
	Schedule   schedule.Schedule

	// Environment, if set, stands in for the process's own.
	Environment func(name string) (string, bool)

	hostKey string
	text    []byte
	env     map[string]string
}

// Report says where the host's results go. Any field may be empty.
type Report struct {
	Bucket, MetricsListen, MetricsTextfile string
}

// Locate returns the absolute path of the config at path, or of the default one.
func Locate(path string) (string, error) {
	return filepath.Abs(cmp.Or(path, filepath.Join(defaultDir("/etc", "XDG_CONFIG_HOME", ".config"), "agent.toml")))
}

// Load reads the config at path, or the default one, which may be missing.
func Load(path string) (*Settings, error) {
	file, err := Locate(path)
	if err != nil {
		return nil, err
	}
	text, err := readText(file)
	if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("cannot read the agent config: %w", err)
	}
	return Restore(file, text)
}

// Restore reads text as if it stood in file. The env file is read from disk.
func Restore(file string, text []byte) (*Settings, error) {
	s := &Settings{File: file, Path: ".", Scope: map[string]cty.Value{}, text: text}
	err := s.decode(text)
	if err == nil {
		s.env, err = readEnv(s.resolve("env"))
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Vet validates the staged copy of a file that a step is about to write to dest.
// A broken agent config or env file would stop every later run, and with them
// the push that would fix it.
func (s *Settings) Vet(dest, staged string) error {
	if dest != s.File && dest != s.resolve("env") {
		return nil
	}
	text, err := readText(staged)
	if err != nil {
		return err
	}
	if dest == s.File {
		return (&Settings{File: dest}).decode(text)
	}
	_, err = parseEnv(dest, text)
	return err
}

// DefaultStateDir returns the state directory of the user who runs the agent.
func DefaultStateDir() string {
	return defaultDir("/var/lib", "XDG_STATE_HOME", ".local/state")
}

func defaultDir(forRoot, variable, inHome string) string {
	base := os.Getenv(variable)
	if os.Geteuid() == 0 {
		base = forRoot
	} else if !filepath.IsAbs(base) {
		base = filepath.Join(cmp.Or(os.Getenv("HOME"), "/"), inHome)
	}
	return filepath.Join(base, "hpt-agent")
}

// FactsDir returns the folder of the host's own facts.
func (s *Settings) FactsDir() string { return s.resolve("facts.d") }

// HostKeyFile returns the file from which host_secret derives the host's own secrets.
func (s *Settings) HostKeyFile() string { return s.resolve(cmp.Or(s.hostKey, "host.key")) }

// LookupEnv looks in the environment, and then in the env file.
func (s *Settings) LookupEnv(name string) (string, bool) {
	lookup := s.Environment
	if lookup == nil {
		lookup = os.LookupEnv
	}
	if value, ok := lookup(name); ok {
		return value, true
	}
	value, ok := s.env[name]
	return value, ok
}

// Getenv is LookupEnv, with "" for a variable that is not set.
func (s *Settings) Getenv(name string) string {
	value, _ := s.LookupEnv(name)
	return value
}

// Paths returns the files that later runs need in order to pull and compile.
func (s *Settings) Paths() []string {
	paths := []string{
		s.File, s.resolve("env"), s.FactsDir(), s.HostKeyFile(), s.Auth.TokenFile, s.Auth.SSHKey, s.Auth.KnownHosts, s.Auth.CAFile,
		s.Keys.AgeKey, s.Keys.PKCS7PrivateKey, s.Keys.PKCS7PublicKey, s.Verify.AllowedSigners, s.Verify.GPGKeyring,
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// resolve makes a path absolute, starting at the config's folder.
func (s *Settings) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.File), path)
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return input.Read(path, file)
}
