package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// ErrConflict is Swap's answer when the object is no longer as it was read.
var ErrConflict = errors.New("another writer has changed the object")

// ErrUnconditional matches Swap's answer on a server that cannot be trusted with a condition.
var ErrUnconditional = errors.New("the server does not honour conditional writes")

// A Store holds small objects that many hosts share: under a prefix of a bucket, or in a
// folder. Keys are relative to that place. It is safe for concurrent use, and its errors
// are those of a Client. A write that fails may have been made all the same.
type Store interface {
	// Get streams an object. If its ETag is still knownETag, the error is ErrNotModified.
	Get(ctx context.Context, key, knownETag string) (io.ReadCloser, Object, error)
	// List is as Client.List.
	List(ctx context.Context, prefix string, recursive bool) ([]Object, error)
	// Put writes an object. A reader sees all of it or none.
	Put(ctx context.Context, key string, data []byte) error
	// Swap writes an object only if it is still old, and otherwise returns ErrConflict.
	// Never Put such an object, and never give it a content that it has had before.
	Swap(ctx context.Context, key string, old Version, data []byte) error
	// Delete removes an object. One that is not there is no error.
	Delete(ctx context.Context, key string) error
	Close()
}

// A Version is an object as it was read. The zero Version stands for a missing one.
type Version struct {
	Object
	Data []byte
}

// IsStoreURL reports whether text is meant as the URL of a Store.
func IsStoreURL(text string) bool { return IsURL(text) || isFolderURL(text) }

// OpenStore opens s3://BUCKET/PREFIX or file:///FOLDER. It does no I/O there.
func (a Access) OpenStore(url string) (Store, error) {
	if isFolderURL(url) {
		path, err := ParseFolderURL(url)
		if err != nil {
			return nil, err
		}
		return folder(path), nil
	}
	if !IsURL(url) {
		return nil, errors.New("the URL must have the form s3://BUCKET/PREFIX or file:///FOLDER")
	}
	location, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	client, err := a.Open(location.Bucket)
	if err != nil {
		return nil, err
	}
	return &prefixStore{client: client, prefix: location.Prefix()}, nil
}

// Read returns an object of at most limit bytes, or the zero Version if there is none.
func Read(ctx context.Context, store Store, key string, limit int64) (Version, error) {
	body, object, err := store.Get(ctx, key, "")
	if errors.Is(err, fs.ErrNotExist) {
		return Version{}, nil
	} else if err != nil {
		return Version{}, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return Version{}, err
	}
	if int64(len(data)) > limit {
		return Version{}, fmt.Errorf("%s is larger than %d bytes", key, limit)
	}
	return Version{Object: object, Data: data}, nil
}
