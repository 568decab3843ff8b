package content

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A cachedBucket reads one bucket through the cache.
type cachedBucket struct {
	*session
	address, name string
	// client is called only for a request: a pinned copy needs no keys.
	client func() (*bucket.Client, error)
}

// An objectNote says what an object last held.
type objectNote struct {
	ETag   string `json:"etag"`
	SHA256 string `json:"sha256"`
}

// bucket returns the one that ref is in, if ref may be read.
func (s *Store) bucket(ref Ref) (*cachedBucket, error) {
	if s.resolvers[ref.Origin] == nil {
		return nil, s.unknownResolver(ref.Origin)
	}
	if err := s.checkPinned(ref); err != nil {
		return nil, err
	}
	declared := *s.resolvers[ref.Origin].bucket
	endpoint, err := bucket.Config(declared).Endpoint()
	if err != nil {
		return nil, err
	}
	session, err := s.remote()
	if err != nil {
		return nil, err
	}
	client := func() (_ *bucket.Client, err error) {
		if session.buckets[declared] == nil {
			session.buckets[declared], err = bucket.New(bucket.Config(declared), session.transport, s.getenv, s.secrets())
		}
		return session.buckets[declared], err
	}
	return &cachedBucket{session: session, address: endpoint.String(), name: declared.Name, client: client}, nil
}

func (b *cachedBucket) getPinned(ctx context.Context, ref Ref, limit int64) (*os.File, error) {
	if file := b.cache.blob(ctx, ref.SHA256); file != nil {
		return file, nil
	}
	file, _, err := b.get(ctx, ref, "", limit)
	return file, err
}

func (b *cachedBucket) getLatest(ctx context.Context, ref Ref, limit int64) (*os.File, error) {
	if ref.Path == "." {
		return nil, errors.New("it is the whole bucket; name an object")
	}
	entry := b.objectEntry(ref.Path)
	note := b.objectNote(entry)
	cached := b.cache.blob(ctx, note.SHA256)
	if cached == nil {
		note.ETag = ""
	} else if b.current[entry] != (objectNote{}) || note.ETag != "" && b.listed[entry] == note.ETag {
		b.current[entry] = note
		return cached, nil
	}
	file, fresh, err := b.get(ctx, ref, note.ETag, limit)
	if cached != nil && (errors.Is(err, bucket.ErrNotModified) || transfer.IsOutage(err)) {
		if transfer.IsOutage(err) {
			b.warnStale(b.address, ref)
		}
		b.current[entry] = note
		return cached, nil
	}
	if cached != nil {
		_ = cached.Close()
	}
	if err != nil {
		return nil, b.forgetIfGone(entry, err)
	}
	if err := writeNote(b.cache, entry, fresh); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	b.current[entry] = fresh
	return file, nil
}

// objectNote prefers what this run has seen: another process may have
// replaced the note since.
func (b *cachedBucket) objectNote(entry string) objectNote {
	note, found := b.current[entry]
	if !found {
		note, _ = readNote[objectNote](b.cache, entry)
	}
	return note
}

func (b *cachedBucket) get(ctx context.Context, ref Ref, etag string, limit int64) (file *os.File, note objectNote, err error) {
	client, err := b.client()
	if err != nil {
		return nil, note, err
	}
	err = b.request(b.address, func() error {
		body, object, err := client.Get(ctx, ref.Path, etag)
		if err == nil {
			note.ETag = object.ETag
			file, note.SHA256, err = b.cache.addDownload(ctx, transfer.Body{ReadCloser: body, Encoding: object.Encoding}, ref.SHA256, limit)
		}
		return err
	})
	return file, note, err
}

// list returns the objects under prefix; ref is what they are wanted for. The
// ETags in a listing revalidate those objects, so a folder costs one request.
func (b *cachedBucket) list(ctx context.Context, ref Ref, prefix string, recursive bool) ([]bucket.Object, error) {
	entry := entryName(noteEntry, "list", b.address, b.name, prefix, strconv.FormatBool(recursive))
	objects, found := b.listings[entry]
	if found {
		return objects, nil
	}
	client, err := b.client()
	if err != nil {
		return nil, err
	}
	err = b.request(b.address, func() (err error) {
		objects, err = client.List(ctx, prefix, recursive)
		return err
	})
	if err == nil {
		for _, object := range objects {
			b.listed[b.objectEntry(object.Key)] = object.ETag
		}
		err = writeNote(b.cache, entry, objects)
	} else if transfer.IsOutage(err) {
		if objects, found = readNote[[]bucket.Object](b.cache, entry); found {
			b.warnStale(b.address, ref)
			err = nil
		}
	}
	if err != nil {
		return nil, b.forgetIfGone(entry, err)
	}
	b.listings[entry] = objects
	return objects, nil
}

// forgetIfGone keeps a later outage from bringing back what was deleted
// or forbidden. It returns err.
func (b *cachedBucket) forgetIfGone(entry string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		b.cache.dropNote(entry)
	}
	return err
}

func (b *cachedBucket) objectEntry(key string) string {
	return entryName(noteEntry, "object", b.address, b.name, key)
}
