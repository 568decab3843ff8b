package gitrepo

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"https://u:p%40@Example.com:8443/a%20b.git/", "ssh://git@[::1]:22/~/a", "git@[::1]:a/b", "host:a", "file:///srv/a/../b", "./a:b"} {
		f.Add(seed, "../sub.git")
	}
	reachable := regexp.MustCompile(`^[\w.-]*@([\w.-]+|[0-9a-f]*(:[0-9a-f]*){2,})$`)
	f.Fuzz(func(t *testing.T, text, relative string) {
		u, err := ParseURL(text)
		if err != nil {
			return
		}
		if joined, err := u.Join("../" + relative); err == nil && !u.IsLocal() && !joined.SameServer(u) {
			t.Fatalf("a relative URL leads to %s", joined)
		}
		if !u.IsLocal() && !reachable.MatchString(u.user+"@"+u.host) || u.scpLike && u.user == "" && strings.Contains(u.path, "@") {
			return // no server has such a name, or git too would take the path for the host
		}
		// What is shown is stored, and compared with later.
		again, err := ParseURL(u.String())
		if err != nil || again.String() != u.String() || again.Secret() != "" || again.address() != u.address() || again.path != u.path {
			t.Fatalf("%s reads as %#v, not %#v: %v", u, again, u, err)
		}
	})
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("0123456789"), []byte{10, 8, 0x91, 4, 2, 2, 'a', 'b', 0x90, 2, 0x91, 8, 2})
	f.Add([]byte("a"), []byte{1, 0xff, 0xff, 0x7f, 0x80, 0})
	f.Add([]byte("a"), binary.AppendUvarint([]byte{1}, 1<<40))
	f.Fuzz(func(t *testing.T, base, delta []byte) {
		// A larger result would go to a file.
		_, skip := binary.Uvarint(delta)
		if size, _ := binary.Uvarint(delta[max(skip, 0):]); size > maxSizeInMemory && size <= maxDeltaResult {
			return
		}
		var got *spool
		var err error
		fuzztest.Bounded(t, 2*maxSizeInMemory, 200, len(delta), func() {
			got, err = applyDelta(nil, &spool{size: int64(len(base)), data: base}, &spool{size: int64(len(delta)), data: delta})
		})
		if err == nil && int64(len(got.data)) != got.size {
			t.Fatalf("%d bytes pass for %d", len(got.data), got.size)
		}
		// go-git takes a size that is cut short for 0.
		if want, refusal := packfile.PatchDelta(base, delta); refusal == nil && len(want) > 0 && (err != nil || !bytes.Equal(got.data, want)) {
			t.Fatalf("got %v (%v), and go-git %q", got, err, want)
		}
	})
}

func emptyRepository(t *testing.T) *Repository {
	t.Helper()
	dir, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	if err := errors.Join(dir.MkdirAll("objects/pack", 0o700), dir.Mkdir("refs", 0o700), dir.WriteFile("HEAD", []byte("ref: refs/heads/main"), 0o600)); err != nil {
		t.Fatal(err)
	}
	repo, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = repo.Close() })
	return repo
}

// packOf makes a sound pack of any entries, which mutation alone could not. An
// entry is its header, with any base, and the content to compress.
func packOf(entries ...[2][]byte) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries))))
	compressor, _ := zlib.NewWriterLevel(nil, zlib.NoCompression)
	for _, entry := range entries {
		pack.Write(entry[0])
		compressor.Reset(pack)
		_, _ = compressor.Write(entry[1])
		_ = compressor.Close()
	}
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}

// Whatever a server sends, each object that is kept reads back under its name.
func FuzzPack(f *testing.F) {
	base := plumbing.ComputeHash(plumbing.BlobObject, []byte("abc"))
	delta := []byte{3, 4, 0x90, 3, 1, 'd'}
	byName := append([]byte{0x76}, base[:]...)
	first := len(packOf([2][]byte{{0x33}, []byte("abc")})) - packHeaderSize - sha1.Size
	f.Add([]byte{0x33}, []byte("abc"), []byte{0x66, byte(first)}, delta)
	f.Add(byName, delta, []byte{0x33}, []byte("abc"))
	f.Add([]byte{0x34}, []byte("abc"), []byte{0xb0, 0xff, 0xff, 0xff, 0x7f}, []byte(""))
	f.Fuzz(func(t *testing.T, header1, content1, header2, content2 []byte) {
		repo, sent := emptyRepository(t), packOf([2][]byte{header1, content1}, [2][]byte{header2, content2})
		pack, err := repo.newIncomingPack()
		if err != nil {
			t.Fatal(err)
		}
		defer pack.discard()
		if fuzztest.Bounded(t, 8*maxSizeInMemory, 2000, len(sent), func() { err = pack.receive(t.Context(), bytes.NewReader(sent)) }); err != nil {
			return
		}
		reader := repo.newPackReader(pack.file, pack.locate)
		for name, offset := range pack.offsets {
			object, err := reader.read(offset)
			if err != nil {
				t.Fatal(err)
			}
			content, _ := io.ReadAll(object.reader())
			if object.release(); plumbing.ComputeHash(object.kind, content) != name {
				t.Fatalf("%s reads as %s %q", name, object.kind, content)
			}
		}
	})
}

// A replay is a server that says the same whatever it is asked.
type replay struct{ greeting, reply []byte }

func (replay) isStateless() bool                               { return false }
func (replay) Close() error                                    { return nil }
func (r replay) greet() (io.Reader, error)                     { return bytes.NewReader(r.greeting), nil }
func (r replay) uploadPack([]byte, version) (io.Reader, error) { return bytes.NewReader(r.reply), nil }

func FuzzServer(f *testing.F) {
	line := func(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }
	name, pack := strings.Repeat("a", 40), string(packOf([2][]byte{{0x31}, {'a'}}))
	f.Add([]byte(line(name+" HEAD\x00side-band-64k shallow ofs-delta symref=HEAD:refs/heads/main\n")+line(name+" refs/tags/v\n")+line(name+" refs/tags/v^{}\n")+"0000"),
		[]byte(line("shallow "+name)+"0000"+line("NAK\n")+line("\x02wait")+line("\x01"+pack)+"0000"))
	f.Add([]byte(line("# service=git-upload-pack\n")+"0000"+line(name+" refs/heads/a\x00\n")+line("shallow "+name+"\n")+"0000"), []byte(line("ACK "+name+"\n")+pack))
	v2 := []byte(line("version 2\n") + line("ls-refs\n") + line("fetch=shallow\n") + "0000")
	f.Add(v2, []byte(line(name+" HEAD symref-target:refs/heads/main\n")+line(name+" refs/tags/v peeled:"+name+"\n")+"0000"))
	f.Add(v2, []byte(line("shallow-info\n")+line("shallow "+name+"\n")+"0001"+line("packfile\n")+line("\x02wait")+line("\x01"+pack)+"0000"))
	f.Add([]byte(line("ERR no")), []byte{})
	f.Fuzz(func(t *testing.T, greeting, reply []byte) {
		peer := networkPeer{transport: replay{greeting, reply}}
		fuzztest.Bounded(t, 8*maxSizeInMemory, 2000, len(greeting)+len(reply), func() {
			if _, err := peer.list(t.Context(), namesFor("")); err != nil && peer.protocol == nil {
				return
			}
			pack, err := emptyRepository(t).newIncomingPack()
			if err != nil {
				t.Fatal(err)
			}
			defer pack.discard()
			_ = peer.send(t.Context(), request{wants: []plumbing.Hash{plumbing.NewHash(name)}, depth: 1}, pack)
		})
	})
}

func storeLoose(t *testing.T, repo *Repository, kind plumbing.ObjectType, content []byte) plumbing.Hash {
	t.Helper()
	var file bytes.Buffer
	compressor, _ := zlib.NewWriterLevel(&file, zlib.NoCompression)
	_, _ = fmt.Fprintf(compressor, "%s %d\x00%s", kind, len(content), content)
	hash := plumbing.ComputeHash(kind, content)
	name := "objects/" + looseName(hash)
	if err := errors.Join(compressor.Close(), repo.common.MkdirAll(path.Dir(name), 0o700), repo.common.WriteFile(name, file.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return hash
}

// innerTree stands in a tree for the name of the one below it.
const innerTree = "@@@@@@@@@@@@@@@@@@@@"

// commitTrees commits trees, the innermost first.
func commitTrees(t *testing.T, repo *Repository, trees ...string) plumbing.Hash {
	t.Helper()
	var hash plumbing.Hash
	for _, tree := range trees {
		hash = storeLoose(t, repo, plumbing.TreeObject, []byte(strings.ReplaceAll(tree, innerTree, string(hash[:]))))
	}
	return storeLoose(t, repo, plumbing.CommitObject, []byte("tree "+hash.String()+"\n\nm"))
}

func FuzzTree(f *testing.F) {
	f.Add("100644 a\x00"+innerTree+"120000 b\x00"+innerTree, "40000 d\x00"+innerTree+"160000 e\x00"+innerTree)
	f.Add("100755 .GIT\x00"+innerTree, "40000 a\x00"+innerTree)
	f.Add("100755 b\x00"+innerTree, "40000 a\x00"+innerTree+"100644 a\x00"+innerTree)
	f.Fuzz(func(t *testing.T, inner, outer string) {
		repo := emptyRepository(t)
		entries, _ := repo.Entries(commitTrees(t, repo, inner, outer))
		for i, entry := range entries {
			if path.Clean("/"+entry.Path) != "/"+entry.Path || entry.Path == "" || strings.Contains("/"+strings.ToLower(entry.Path)+"/", "/.git/") {
				t.Fatalf("listed %q", entry.Path)
			}
			for _, other := range entries[:i] {
				if strings.HasPrefix(entry.Path+"/", other.Path+"/") || strings.HasPrefix(other.Path, entry.Path+"/") {
					t.Fatalf("listed %q and %q", other.Path, entry.Path)
				}
			}
		}
	})
}

func TestLongNamesDoNotMultiply(t *testing.T) {
	folders := func(prefix string) (tree string) {
		for i := range 30 {
			tree += fmt.Sprintf("40000 %s%02d\x00%s", prefix, i, innerTree)
		}
		return tree
	}
	repo := emptyRepository(t)
	_, err := repo.Entries(commitTrees(t, repo, "100644 a\x00"+innerTree, folders(""), folders(strings.Repeat("n", maxPathBytes/1000))))
	if err == nil || !strings.Contains(err.Error(), "its paths") {
		t.Fatal(err)
	}
}

func FuzzRepositoryFiles(f *testing.F) {
	name := strings.Repeat("a", 40)
	f.Add("[extensions]\nobjectFormat = sha1\n[remote \"o\"]\nurl = \"a\\\"\" ; c\n", "# pack-refs\n"+name+" refs/tags/v\n^"+name+"\n", name+"\n", "v~2^")
	f.Add("", "", "ref: refs/heads/b", "aaaaaaa")
	f.Fuzz(func(t *testing.T, settings, packed, loose, spelling string) {
		repo := emptyRepository(t)
		for name, text := range map[string]string{"config": settings, "packed-refs": packed, "shallow": packed, "refs/a": loose} {
			if err := repo.common.WriteFile(name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_ = repo.load()
		_, _ = repo.Shallows()
		if hash, err := repo.RevParse(spelling); err == nil {
			t.Fatalf("an empty repository has %s", hash)
		}
		if refs, err := repo.Refs(); err == nil && plumbing.IsHash(loose) && refs["refs/a"] != plumbing.NewHash(loose) {
			t.Fatalf("the loose ref is lost: %v", refs)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add("\ufeff[core] bare # c\n[remote \"o\\\"\"]\n\turl = \"a ;\" b\\\n c\r\n[A.b]\nk=\\", "o\"", " a\\#\n")
	f.Add("[a]\n1 = b", "", "")
	f.Fuzz(func(t *testing.T, text, remote, value string) {
		var config *Config
		var err error
		fuzztest.Bounded(t, 4<<20, 2000, len(text), func() { config, err = ParseConfig(text) })
		if err != nil || len(remote) > 100 || strings.Contains(remote, "\n") || strings.Contains(remote+value, "\x00") {
			return
		}
		name, before := "remote."+remote+".url", *config
		if config.Set(name, value); !slices.Contains(config.All(name), value) {
			t.Fatalf("%q lacks the value", config)
		}
		for other := range before.variables {
			if other != name && !slices.Equal(config.All(other), before.All(other)) {
				t.Fatalf("%s has changed in %q", other, config)
			}
		}
	})
}

// Nothing that the agent reads from a commit may lie outside what is signed.
func FuzzSignedObject(f *testing.F) {
	name := strings.Repeat("a", 40)
	f.Add([]byte("tree " + name + "\nparent " + name + "\nauthor a <b> 1 +0000\ncommitter a <b> 1 +0000\ngpgsig -----BEGIN\n x\n \n -----END\ngpgsig-sha256 y\n z\n\n" +
		"Subject\n\nThis reverts commit abcdef1.\ngpgsig m\n\nHpt-Rollout: now\n"))
	f.Add([]byte("object " + name + "\ntype commit\ntag v\n\nm\n-----BEGIN SSH SIGNATURE-----\nx\n"))
	decode := func(raw []byte) (commit object.Commit, err error) {
		encoded := &plumbing.MemoryObject{}
		encoded.SetType(plumbing.CommitObject)
		_, _ = encoded.Write(raw)
		err = commit.Decode(encoded)
		return commit, err
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if tag := splitTag(raw); !bytes.Equal(slices.Concat(tag.Payload, tag.Signature), raw) {
			t.Fatalf("a tag is split into %q and %q", tag.Payload, tag.Signature)
		}
		whole, err := decode(raw)
		signed, signedErr := decode(splitCommit(raw).Payload)
		if err != nil || signedErr != nil {
			return
		}
		if whole.TreeHash != signed.TreeHash || !slices.Equal(whole.ParentHashes, signed.ParentHashes) || whole.Message != signed.Message {
			t.Fatalf("the commit says %#v, and its signed part %#v", whole, signed)
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add("Subject\r\n\r\nThis reverts commit\nabcdef1, and\n\nhpt-rollout : Now\n")
	f.Fuzz(func(t *testing.T, message string) {
		if hasRolloutTrailer(message) && (!SaysRolloutNow(message) || hasRolloutTrailer(message+"\n\nMore")) {
			t.Fatal("a trailer is found outside the last paragraph")
		}
		for _, name := range revertedIn(message) {
			if len(name) < 4 || len(name) > hashDigits || !strings.Contains(message, name) {
				t.Fatalf("it reverts %q", name)
			}
		}
	})
}

// As in OpenSSH, a line that cannot be read spoils no other.
func FuzzKnownHosts(f *testing.F) {
	const key = " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	for _, seed := range []string{"# c\n[a]:2,!b,c*" + key + " d", "@cert-authority *" + key, "|1|YQ==|YQ==" + key, "|1|a" + key, "@other a" + key, "!" + key} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// The library's matching takes exponential time in the number of stars.
		if strings.Count(text, "*") > 8 {
			return
		}
		hosts, err := loadKnownHosts(text+"\nlocalhost"+key, URL{scheme: schemeSSH, host: "localhost"})
		if err != nil || len(hosts.keys()) == 0 || len(hosts.algorithms()) == 0 {
			t.Fatalf("the sound line is lost: %v", err)
		}
	})
}
