package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// Fetch is Lookup, but copies or downloads a missing file. The previously cached file stays until
// the new one is complete and verified.
func (s Cache) Fetch(ctx context.Context) (File, error) {
	if file, err := s.Lookup(ctx); err != nil || file.Path != "" {
		return file, err
	}
	seen, _, err := s.identify(ctx)
	if err == nil {
		err = os.MkdirAll(s.Dir, 0o700)
	}
	if err != nil {
		return File{}, err
	}
	partial := filepath.Join(s.Dir, "partial") // a fixed name, so that a kill leaves at most one
	defer os.Remove(partial)
	if seen.SHA256, err = s.download(ctx, partial); err != nil {
		return File{}, fmt.Errorf("cannot fetch %s: %w", s.Ref, err)
	}
	if err := s.verify(seen.SHA256); err != nil {
		return File{}, err
	}
	if s.Ref.Remote() && s.Ref.SHA256 == "" {
		s.Host.Warn(fmt.Sprintf("%s was fetched unverified, and is not fetched again; its sha256 is %s", s.Ref, seen.SHA256))
	}
	file := File{Path: filepath.Join(s.Dir, seen.SHA256), SHA256: seen.SHA256}
	if err := os.Rename(partial, file.Path); err != nil {
		return File{}, err
	}
	if err := s.save(seen); err != nil { // which also syncs the folder
		return File{}, err
	}
	return file, s.keepOnly(seen.SHA256)
}

// download stores the file at path, and returns its digest. If the server has compressed
// it, it is decoded, unless the pinned digest is that of the bytes as sent.
func (s Cache) download(ctx context.Context, path string) (digest string, err error) {
	var encoding string
	err = s.read(ctx, func(body transfer.Body) (err error) {
		encoding = body.Encoding
		digest, err = store(path, body)
		return err
	})
	if err != nil || encoding == "" || digest == s.Ref.SHA256 {
		return digest, err
	}
	sent, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer sent.Close()
	defer context.AfterFunc(ctx, func() { _ = sent.Close() })()
	err = transfer.Decode(sent, encoding, func(decoded io.Reader) (err error) {
		if err = os.Remove(path); err == nil { // sent stays readable
			digest, err = store(path, decoded)
		}
		return err
	})
	if errors.Is(err, transfer.ErrNotEncoded) {
		return digest, nil
	}
	return digest, err
}

func store(path string, from io.Reader) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	digest, err := copyHashed(file, from)
	if err == nil {
		err = file.Sync()
	}
	return digest, errors.Join(err, file.Close())
}

func copyHashed(to io.Writer, from io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(to, hash), from)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (s Cache) digest(ctx context.Context) (digest string, err error) {
	err = s.read(ctx, func(body transfer.Body) (err error) {
		digest, err = copyHashed(io.Discard, body)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", s.Ref, err)
	}
	return digest, nil
}

// read calls use with the open file.
func (s Cache) read(ctx context.Context, use func(transfer.Body) error) error {
	var body transfer.Body
	var err error
	switch ref := s.Ref; {
	case ref.Origin == content.HTTP:
		// The content store takes no URL without a digest, and would keep a second copy.
		transport := transfer.New(s.getenv, transfer.Deadlines{})
		defer transport.Close()
		if address, err := url.Parse(ref.Path); err == nil {
			password, _ := address.User.Password()
			s.Host.Secrets.Add(password)
		}
		body, err = transport.Get(ctx, ref.Path, nil)
	case ref.Remote():
		body.ReadCloser, err = s.Host.Content.Open(ctx, ref)
	default:
		ref.SHA256 = "" // it would be read twice
		body.ReadCloser, err = s.Host.Content.Open(ctx, ref)
	}
	if err != nil {
		return err
	}
	defer body.Close()
	defer context.AfterFunc(ctx, func() { _ = body.Close() })()
	if err := use(body); err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}

func (s Cache) getenv(name string) string {
	if s.Host.Content.LookupEnv == nil {
		return ""
	}
	value, _ := s.Host.Content.LookupEnv(name)
	return value
}

// version changes whenever a local file may have.
func (s Cache) version() (statcache.Version, error) {
	var info fs.FileInfo
	var err error
	if s.Ref.Origin == content.Repo {
		info, err = fs.Stat(s.Host.Content.Repo, s.Ref.Path)
	} else if _, err = s.Host.FS.Stat(s.Ref.Path); err == nil {
		info, err = os.Stat(s.Ref.Path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = step.Missing(s.Ref.String(), "put it there, or correct the source")
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("cannot use %s: it is not a regular file", s.Ref)
	default:
		return statcache.VersionOfInfo(info), nil
	}
	return statcache.Version{}, err
}
