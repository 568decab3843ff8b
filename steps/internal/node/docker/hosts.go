package docker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// hostsMark ends each line of a container's /etc/hosts that is ours.
const hostsMark = "\t# hpt-agent\n"

// nextHosts returns what the container's /etc/hosts should hold, or nil if it
// does. The engine writes that file afresh at every start.
func (d *Driver) nextHosts(have *container.InspectResponse, spec driver.Spec) ([]byte, error) {
	if !d.local() || !hasOwnHosts(have) {
		return nil, nil
	}
	text, err := readHosts(have.HostsPath)
	if err != nil && len(spec.Hosts) == 0 {
		return nil, nil // a node without links needs no access to the engine's files
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the container's /etc/hosts: %w", err)
	}
	var others, old, ours strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, hostsMark) {
			old.WriteString(line)
		} else {
			others.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for _, entry := range spec.Hosts {
		ours.WriteString(entry.IP.String() + "\t" + strings.Join(entry.Names, " ") + hostsMark)
	}
	if old.String() == ours.String() {
		return nil, nil
	}
	return []byte(others.String() + ours.String()), nil
}

// hasOwnHosts is false if a bind supplies the file, which then is not ours to edit.
func hasOwnHosts(have *container.InspectResponse) bool {
	for _, mount := range have.Mounts {
		if mount.Destination == "/etc/hosts" || mount.Destination == "/etc" {
			return false
		}
	}
	return have.HostsPath != ""
}

func readHosts(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readLimited(file)
	return string(text), err
}

func readLimited(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, driver.MaxRead+1))
	if len(text) > driver.MaxRead {
		return nil, errors.New("it is larger than 1 MiB")
	}
	return text, err
}

// writeHosts writes in place, because the container has that inode mounted. It truncates after
// writing, so that a reader never sees an empty file.
func (d *Driver) writeHosts(have *container.InspectResponse, spec driver.Spec) error {
	text, err := d.nextHosts(have, spec)
	if text == nil {
		return err
	}
	file, err := os.OpenFile(have.HostsPath, os.O_WRONLY, 0)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Truncate(int64(len(text))), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the container's /etc/hosts: %w", err)
	}
	return nil
}
