package pkg

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// databaseDigest covers the content of the indexes that list each package by
// name and by its header's digest. They change with every install and removal,
// and are a thousandth of the database. It is "" if there are none to read.
func (d dnf) databaseDigest() string {
	var parts []string
	for _, dir := range []string{"/usr/lib/sysimage/rpm", "/var/lib/rpm"} {
		if file, err := d.host.FS.Open(dir + "/rpmdb.sqlite"); err == nil {
			// The log of recent writes is read first, as they move from it to the file.
			log := d.digestFiles(glob(dir + "/rpmdb.sqlite-wal"))
			if info, err := d.host.FS.Stat(dir + "/rpmdb.sqlite-wal"); err != nil || info.Size == 0 {
				log = ""
			}
			tables, err := digestTables(file, "Name", "Sha1header")
			_ = file.Close()
			if err != nil {
				return ""
			}
			return d.host.Key.Digest(dir, log, tables)
		}
		// Berkeley DB has a file for each index.
		if _, err := d.host.FS.Stat(dir + "/Name"); err == nil {
			parts = append(parts, dir+"/Name", dir+"/Sha1header")
		}
	}
	if parts == nil {
		return ""
	}
	return d.digestFiles(parts)
}

// The parts of SQLite's file format that it takes to find a table's pages.
const (
	sqliteMagic      = "SQLite format 3\x00"
	sqliteHeaderSize = 100
	interiorPage     = 0x05
	leafPage         = 0x0d
	// maxTablePages ends the walk of a damaged file.
	maxTablePages = 1 << 16
)

var errNotSQLite = errors.New("the file is not an SQLite database as rpm writes it")

// digestTables digests the pages of some tables, without decoding their rows.
func digestTables(file io.ReaderAt, names ...string) (string, error) {
	header := make([]byte, sqliteHeaderSize)
	if _, err := file.ReadAt(header, 0); err != nil || !strings.HasPrefix(string(header), sqliteMagic) {
		return "", errNotSQLite
	}
	db := sqlite{file: file, pageSize: int(binary.BigEndian.Uint16(header[len(sqliteMagic):]))}
	var schema bytes.Buffer
	if err := db.copyTable(&schema, 1); err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, name := range names {
		// A row of the schema runs: type, name, table, root page, SQL text.
		_, rest, _ := bytes.Cut(schema.Bytes(), []byte("table"+name+name))
		size := bytes.Index(rest, []byte("CREATE TABLE"))
		if size < 1 || size > 4 {
			return "", errNotSQLite
		}
		if err := db.copyTable(sum, binary.BigEndian.Uint32(append(make([]byte, 4-size), rest[:size]...))); err != nil {
			return "", err
		}
	}
	return string(sum.Sum(nil)), nil
}

type sqlite struct {
	file     io.ReaderAt
	pageSize int
}

// copyTable writes the leaves of the table whose tree begins at root.
func (db sqlite) copyTable(to io.Writer, root uint32) error {
	const interiorHeaderSize, minPageSize = 12, 512
	if db.pageSize < minPageSize {
		return errNotSQLite
	}
	page := make([]byte, db.pageSize)
	for queue, i := []uint32{root}, 0; i < len(queue); i++ {
		if _, err := db.file.ReadAt(page, (int64(queue[i])-1)*int64(db.pageSize)); err != nil {
			return err
		}
		body := page
		if queue[i] == 1 {
			body = page[sqliteHeaderSize:]
		}
		cells := int(binary.BigEndian.Uint16(body[3:]))
		if body[0] == leafPage {
			_, _ = to.Write(page) // buffers and digests do not fail
			continue
		}
		if body[0] != interiorPage || interiorHeaderSize+2*cells > len(body) || len(queue) > maxTablePages {
			return errNotSQLite
		}
		for cell := range cells {
			at := int(binary.BigEndian.Uint16(body[interiorHeaderSize+2*cell:]))
			if at+4 > len(page) {
				return errNotSQLite
			}
			queue = append(queue, binary.BigEndian.Uint32(page[at:]))
		}
		queue = append(queue, binary.BigEndian.Uint32(body[8:]))
	}
	return nil
}
