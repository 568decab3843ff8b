package system

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
)

// An archiveHeader begins glibc's locale-archive. It is struct locarhead, as far as it is needed.
type archiveHeader struct {
	Magic, _                    uint32
	NamesAt, _, Names           uint32
	StringsAt, StringsLength, _ uint32
}

// An archiveName is a slot in the table of names. One without a record is free or deleted.
type archiveName struct{ _, NameAt, RecordAt uint32 }

// archivedLocales returns what locale -a would find in the archive. One that is missing or
// damaged holds none.
func archivedLocales() map[string]bool {
	const magic, limit = 0xde020109, 1 << 20
	file, err := os.Open("/usr/lib/locale/locale-archive")
	if err != nil {
		return nil
	}
	defer file.Close()
	var header archiveHeader
	if binary.Read(file, binary.NativeEndian, &header) != nil || header.Magic != magic || header.Names > limit || header.StringsLength > limit {
		return nil
	}
	slots, texts := make([]archiveName, header.Names), make([]byte, header.StringsLength)
	table := io.NewSectionReader(file, int64(header.NamesAt), int64(binary.Size(slots)))
	if _, err := file.ReadAt(texts, int64(header.StringsAt)); err != nil || binary.Read(table, binary.NativeEndian, slots) != nil {
		return nil
	}
	locales := map[string]bool{}
	for _, slot := range slots {
		if at := slot.NameAt - header.StringsAt; slot.RecordAt != 0 && at < header.StringsLength {
			name, _, _ := bytes.Cut(texts[at:], []byte{0})
			locales[string(name)] = true
		}
	}
	return locales
}
