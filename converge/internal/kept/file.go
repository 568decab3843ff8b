package kept

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A header is the file's first line. It names the private inputs, without their answers.
//
// The rest is the entry, under a key that is made of those answers and of all that the
// compile was given. So it opens only while they are unchanged, and only for someone who
// has the keys, files and variables with which to compile it.
type header struct {
	Made time.Time
	// Given is a keyed digest of the program and of entry.given.
	Given     string
	Questions private
}

// withheld answers every question alike.
type withheld struct{}

func (withheld) File(desired.File) string  { return "?" }
func (withheld) Environment(string) string { return "?" }
func (withheld) Key(desired.Key) string    { return "?" }
func (withheld) HostKey() string           { return "?" }

// program tells this binary from every other, whose structs may differ. It is "" if nothing does.
var program = sync.OnceValue(func() string {
	var info unix.Stat_t
	if unix.Stat("/proc/self/exe", &info) != nil {
		return ""
	}
	return fmt.Sprint(info.Dev, info.Ino, info.Size, info.Ctim)
})

func (l *Lookup) storedGiven() string { return l.cache.key.Digest("given", program(), l.given) }

func (l *Lookup) entryKey(answers private) secret.Key {
	return secret.Key(l.cache.key.Digest("entry", program(), l.given, fmt.Sprintf("%q", answers)))
}

// read returns nil unless the file is whole and recent, and its private inputs are unchanged.
func (l *Lookup) read(ctx context.Context) *entry {
	data, err := os.ReadFile(l.cache.file)
	if err != nil {
		return nil
	}
	line, sealed, _ := bytes.Cut(data, []byte("\n"))
	var h header
	if json.Unmarshal([]byte(l.cache.key.Unseal(string(line))), &h) != nil || h.Given != l.storedGiven() || !isRecent(h.Made) {
		return nil
	}
	plain, ok := l.entryKey(h.Questions.answeredBy(config.NewAsker(ctx, l.options))).Decrypt(sealed)
	if !ok {
		return nil
	}
	found, _ := decodeEntry(plain, l.options.Kinds)
	return found
}

// write does not sync, since a file that a crash has spoiled does not open.
func (l *Lookup) write(fresh *entry) {
	l.cache.removeFile()
	answers := privateOf(fresh.state.Inputs)
	h := header{Made: fresh.made, Given: l.storedGiven(), Questions: answers.answeredBy(withheld{})}
	line, err := json.Marshal(h)
	if err != nil || program() == "" || l.namesSecret(answers) {
		return
	}
	plain, err := encodeEntry(fresh, l.options.Kinds)
	if err != nil {
		return
	}
	data := l.entryKey(answers).Encrypt([]byte(l.cache.key.Seal(string(line))+"\n"), plain)
	_ = hostfs.WriteFile(l.cache.file, data, 0o600, hostfs.Unsynced)
}

// namesSecret reports whether the header would hold one, as a part of a path or a variable's name.
func (l *Lookup) namesSecret(p private) bool {
	var names bytes.Buffer
	for _, file := range p.Files {
		fmt.Fprintln(&names, file.Ref.Path, file.Ref.SHA256)
	}
	for _, variable := range p.Environment {
		fmt.Fprintln(&names, variable.Name)
	}
	return l.options.Secrets.Redact(names.String()) != names.String()
}

func (c *Cache) removeFile() {
	if c.file != "" {
		_ = os.Remove(c.file) // one that stays is still checked before it is used
	}
}
