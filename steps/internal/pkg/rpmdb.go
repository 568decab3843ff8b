package pkg

import (
	"os"
	"slices"
)

// databaseDigest covers the content of the indexes that list each package by
// name and by its header's digest. They change with every install and removal,
// and are a thousandth of the database. It takes in every database that it finds,
// since one that a move or a conversion has left behind never changes. It is ""
// if there is none, or one that cannot be read.
func (d dnf) databaseDigest() string {
	var parts, dirs []string
	for _, place := range []string{"/usr/lib/sysimage/rpm", "/var/lib/rpm"} {
		if dir, err := d.host.FS.RealPath(place); err == nil && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		names, _ := d.host.FS.ReadDir(dir) // what cannot be read has no digest
		if slices.Contains(names, "Packages.db") {
			return "" // the format ndb
		}
		if slices.Contains(names, "Name") { // Berkeley DB has a file for each index
			parts = append(parts, d.digestFiles([]string{dir + "/Name", dir + "/Sha1header"}))
		}
		if slices.Contains(names, "rpmdb.sqlite") {
			digest, err := d.sqliteDigest(dir + "/rpmdb.sqlite")
			if err != nil {
				return ""
			}
			parts = append(parts, dir, digest)
		}
	}
	if parts == nil {
		return ""
	}
	return d.host.Key.Digest(parts...)
}

func (d dnf) sqliteDigest(path string) (string, error) {
	// The log of recent writes is read first, as they move from it to the file.
	var log string
	if info, err := d.host.FS.Stat(path + "-wal"); err == nil && info.Size > 0 {
		log = d.digestFiles([]string{path + "-wal"})
	}
	tables, err := d.host.FS.Derive("rpm", path, func(file *os.File) (string, error) { return digestTables(file, "Name", "Sha1header") })
	return log + tables, err
}
