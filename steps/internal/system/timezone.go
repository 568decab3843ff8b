package system

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	localtime  = "/etc/localtime"
	zoneFolder = "/usr/share/zoneinfo/"
	// zoneFile is where Debian also names the zone. Java and tzdata's upgrades go by it.
	zoneFile = "/etc/timezone"
)

func validateZone(zone string) error {
	for part := range strings.SplitSeq(zone, "/") {
		if part == "" || part[0] == '-' || strings.Trim(part, lettersOrDigits+"_+-") != "" {
			return errors.New("it is no time zone's name, such as Europe/Berlin or UTC")
		}
	}
	return nil
}

// linkedZone returns "" if /etc/localtime is no link to a zone.
func linkedZone(host *step.Host) (zone string, exists bool, err error) {
	info, err := host.FS.Lstat(localtime)
	if hostfs.IsAbsent(err) {
		return "", false, nil
	}
	if err != nil || info.Type != fs.ModeSymlink {
		return "", true, err
	}
	target, err := host.FS.Readlink(localtime)
	_, zone, _ = strings.Cut(target, zoneFolder[1:])
	return zone, true, err
}

func readZone(host *step.Host) (string, error) {
	zone, exists, err := linkedZone(host)
	switch {
	case err != nil || zone != "":
		return zone, err
	case !exists:
		return "UTC", nil
	}
	file, err := host.ReadTextFile(zoneFile)
	return firstWord(file), err
}

func (c *check) setZone(zone string) error {
	if zone == "" { // the earlier one was a copy without a name
		return nil
	}
	if !isZone(zoneFolder + zone) {
		return step.Missing("the time zone "+zone, "check its spelling with timedatectl list-timezones, or install tzdata")
	}
	linked, _, err := linkedZone(c.Host)
	if err != nil {
		return err
	}
	if linked != zone {
		c.Add(step.Diff{Field: "timezone", From: linked, To: zone}, func(context.Context) error { return c.Host.Symlink(localtime, zoneFolder+zone) })
	}
	file, err := c.Host.ReadTextFile(zoneFile)
	if file.Info != nil && firstWord(file) != zone {
		c.File(file, zone+"\n")
	}
	return err
}

// isZone tells a zone from a folder of them, and from the tables beside them. It refuses
// tzdata's link back to /etc/localtime.
func isZone(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, len("TZif"))
	_, err = io.ReadFull(file, magic)
	return err == nil && string(magic) == "TZif" && name != zoneFolder+"localtime"
}
