package pkg

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// databaseFiles are those that change with every install and removal, and with no query.
var databaseFiles = []string{
	"rpmdb.sqlite-wal", "rpmdb.sqlite", // SQLite's log comes first, as writes move from it to the database
	"Packages.db",        // ndb
	"Name", "Sha1header", // Berkeley DB's indexes
}

// databaseDigest covers the content of every database that it finds, since one that a move
// or a conversion has left behind never changes. It is "" if there is none, or one that
// cannot be read.
func (d dnf) databaseDigest() string {
	var parts, dirs []string
	for _, place := range []string{"/usr/lib/sysimage/rpm", "/var/lib/rpm"} {
		if dir, err := d.host.FS.RealPath(place); err == nil && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		for _, name := range databaseFiles {
			path := dir + "/" + name
			// A query may leave an empty log where there was none.
			if info, err := d.host.FS.Stat(path); hostfs.IsAbsent(err) || err == nil && info.Size == 0 {
				continue
			}
			sum, err := d.hashFile(path)
			if err != nil {
				return ""
			}
			parts = append(parts, path, sum)
		}
	}
	if parts == nil {
		return ""
	}
	return d.host.Key.Digest(parts...)
}
