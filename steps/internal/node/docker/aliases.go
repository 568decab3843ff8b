package docker

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// aliases map the digest of a loaded image's config to the ID that the engine has
// given it. containerd's image store, the default from Docker 29, knows an image
// only by its manifest, and makes one up for an archive that has none.
type aliases map[string]string

func (d *Driver) aliasFile() string { return filepath.Join(d.Dir, "images.json") }

// readAliases treats a damaged file as empty, which only costs one more load.
func (d *Driver) readAliases() aliases {
	var known aliases
	if d.Dir != "" {
		text, _ := os.ReadFile(d.aliasFile())
		_ = json.Unmarshal(text, &known)
	}
	return known
}

func (d *Driver) addAlias(digest, id string) error {
	known := aliases{}
	maps.Copy(known, d.readAliases())
	known[digest] = id
	return d.writeAliases(known)
}

func (d *Driver) dropAliases(id string) error {
	known := d.readAliases()
	before := len(known)
	if maps.DeleteFunc(known, func(_, target string) bool { return target == id }); len(known) == before {
		return nil
	}
	return d.writeAliases(known)
}

func (d *Driver) writeAliases(known aliases) error {
	text, err := json.Marshal(known)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return err
	}
	return d.Host.FS.Write(d.aliasFile(), bytes.NewReader(text), hostfs.WriteOptions{NewPerms: 0o600})
}
