package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A Draft is the agent config and its env file, with edits that are not saved
// yet. All that is not edited stays as it was written.
type Draft struct {
	File        string
	config, env []byte
}

// NewDraft starts from the config at path, or the default one. Either may be missing.
func NewDraft(path string) (*Draft, error) {
	file, err := Locate(path)
	if err != nil {
		return nil, err
	}
	d := &Draft{File: file}
	if d.config, err = readText(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the agent config: %w", err)
	}
	if d.env, err = readText(d.envFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the agent's variables: %w", err)
	}
	if err := input.CheckTOML(file, d.config); err != nil {
		return nil, err
	}
	if _, err := outlineOf(d.config); err != nil {
		return nil, cmp.Or((&Settings{File: file}).decode(d.config), err) // that one has the line
	}
	return d, nil
}

func (d *Draft) envFile() string { return filepath.Join(filepath.Dir(d.File), "env") }

// Set gives a key, such as "ref" or "auth.ssh_key", a value.
func (d *Draft) Set(key, value string) error {
	if !regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`).MatchString(key) {
		return fmt.Errorf("%q is no key: use letters, digits, _ and -, with dots between the levels", key)
	}
	if !utf8.ValidString(value) {
		return fmt.Errorf("the value of %s is not UTF-8", key)
	}
	literal := quoted(value)
	if key == "s3.instance_role" || key == "verify.allow_rewind" {
		if value != "true" && value != "false" {
			return fmt.Errorf("%s is either true or false", key)
		}
		literal = value
	}
	found, err := outlineOf(d.config)
	if err != nil {
		return fmt.Errorf("cannot set %s in %s: %w", key, d.File, err)
	}
	d.config = []byte(found.with(key, value, literal))
	return nil
}

// SetEnv gives a variable of the env file a value.
func (d *Draft) SetEnv(name, value string) error {
	if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) {
		return errors.New("a variable's name has only letters, digits and _")
	}
	if strings.ContainsAny(value, "\r\n") || !utf8.ValidString(value) {
		return fmt.Errorf("the value of %s is not one line of UTF-8", name)
	}
	if have, _ := parseEnv("", d.env); have[name] == value && value != "" {
		return nil
	}
	line := []byte(name + "=" + envLiteral(value))
	if old := regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?` + name + `[ \t]*=.*$`); old.Match(d.env) {
		d.env = old.ReplaceAllLiteral(d.env, line)
	} else {
		d.env = slices.Concat([]byte(withFinalNewline(string(d.env))), line, []byte("\n"))
	}
	return nil
}

// Settings returns what Load will once the draft is saved.
func (d *Draft) Settings() (*Settings, error) {
	s := &Settings{File: d.File, Scope: map[string]cty.Value{}}
	err := s.decode(d.config)
	if err == nil {
		s.env, err = parseEnv(d.envFile(), d.env)
	}
	return s, err
}

// Save writes the files that differ. One that holds a credential becomes private.
func (d *Draft) Save() (changed bool, err error) {
	if len(d.env) > 0 { // first, so that a config is never without its keys
		if changed, err = save(d.envFile(), d.env, true); err != nil {
			return false, err
		}
	}
	written, err := save(d.File, d.config, hasLoginInURL(string(d.config)))
	return changed || written, err
}

func save(path string, text []byte, private bool) (changed bool, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	options := hostfs.WriteOptions{NewPerms: 0o644}
	if private {
		options.Perms = new(uint32(0o600))
	}
	if info, err := os.Stat(path); err == nil && (!private || info.Mode()&0o077 == 0) {
		if old, err := readText(path); err == nil && bytes.Equal(old, text) {
			return false, nil
		}
	}
	var host hostfs.FS
	defer host.InvalidateCache()
	return true, host.WithParents(path, func() error { return host.Write(path, bytes.NewReader(text), options) })
}
