package file

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func (f *File) hasContent() bool { return f.Content != nil || f.Src != nil || f.Template != nil }

func (f *File) isSecret() bool { return f.text().Secret }

// text is the wanted content, unless that comes from Src.
func (f *File) text() step.Text {
	switch {
	case f.Content != nil:
		return *f.Content
	case f.Template != nil:
		return f.Template.Rendered
	}
	return step.Text{}
}

// open streams the wanted content.
func (f *File) open(ctx context.Context, host *step.Host) (io.ReadCloser, error) {
	if f.Src == nil {
		return io.NopCloser(strings.NewReader(f.text().Value)), nil
	}
	return OpenSrc(ctx, host, *f.Src)
}

// OpenSrc streams what a src attribute refers to, for as long as ctx lasts.
func OpenSrc(ctx context.Context, host *step.Host, src content.Ref) (io.ReadCloser, error) {
	source, err := host.Content.Open(ctx, src)
	if err != nil {
		return nil, srcError(src, err)
	}
	return cancellable{ReadCloser: source, cause: func() error { return context.Cause(ctx) }}, nil
}

// srcError makes a missing src on the host pending in a plan, since an earlier step may make it.
func srcError(src content.Ref, err error) error {
	if src.Origin == content.Host && errors.Is(err, fs.ErrNotExist) {
		return step.Missing("src "+src.String(), "create it in an earlier step")
	}
	return err
}

// Digest returns the SHA-256 of what was just opened, in hex.
func Digest(source io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer source.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, source)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// cancellable lets a timeout end the reading of a huge file.
type cancellable struct {
	io.ReadCloser
	cause func() error
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.cause(); err != nil {
		return 0, err
	}
	return c.ReadCloser.Read(p)
}

// verifySource finds, while still planning, a source that could not be copied.
func (f *File) verifySource(ctx context.Context, host *step.Host) error {
	if f.Src == nil {
		return nil
	}
	source, err := f.open(ctx, host)
	if err != nil {
		return err
	}
	defer source.Close()
	var enough io.Reader = source
	if f.Src.SHA256 == "" { // with a digest, only reading it all shows a mismatch
		enough = io.LimitReader(source, 1)
	}
	_, err = io.Copy(io.Discard, enough)
	return err
}

func (f *File) sameContent(ctx context.Context, host *step.Host, have hostfs.Info) (bool, error) {
	if !f.hasContent() {
		return true, nil
	}
	if f.Src == nil && have.Size != int64(len(f.text().Value)) {
		return false, nil
	}
	same, err := f.compare(ctx, host, have)
	if err == nil && !same {
		err = f.verifySource(ctx, host)
	}
	return same, err
}

// compare checks dest against a download's digest if it has one, and so fetches nothing.
func (f *File) compare(ctx context.Context, host *step.Host, have hostfs.Info) (bool, error) {
	if f.Src != nil && f.Src.Remote() && f.Src.SHA256 != "" {
		digest, err := Digest(OpenSrc(ctx, host, content.Ref{Origin: content.Host, Path: f.Dest}))
		return digest == f.Src.SHA256, err
	}
	source, err := f.open(ctx, host)
	if err != nil {
		return false, err
	}
	defer source.Close()
	return host.FS.HasContent(f.Dest, have, source)
}
