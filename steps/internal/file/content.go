package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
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

// DigestSrc returns the SHA-256 of what a src attribute refers to, in hex.
func DigestSrc(ctx context.Context, host *step.Host, src content.Ref) (string, error) {
	digest, err := host.Content.Digest(ctx, src)
	return digest, srcError(src, err)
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

func (f *File) sameContent(ctx context.Context, host *step.Host, have hostfs.Found) (bool, error) {
	switch {
	case !f.hasContent():
		return true, nil
	case f.Src == nil:
		return host.FS.HasText(f.Dest, have, f.text().Value)
	case f.Src.Remote() && f.Src.SHA256 != "":
		// Dest is checked against the digest, so nothing is fetched.
		digest, err := DigestSrc(ctx, host, content.Ref{Origin: content.Host, Path: f.Dest})
		if err != nil || digest == f.Src.SHA256 {
			return err == nil, err
		}
		return false, f.verifySource(ctx, host)
	}
	return f.isCopy(ctx, host, have, host.Content.Version(ctx, *f.Src))
}

// isCopy compares Dest with Src, which was just found in srcVersion, if either may have changed.
func (f *File) isCopy(ctx context.Context, host *step.Host, have hostfs.Found, srcVersion statcache.Version) (bool, error) {
	label := "copy of " + srcVersion.Text() + f.Src.SHA256
	if host.FS.IsKnownAs(f.Dest, have, label) {
		return true, nil
	}
	settled := host.Content.Settle(ctx, *f.Src)
	source, err := f.open(ctx, host)
	if err != nil {
		return false, err
	}
	defer source.Close()
	same, err := host.FS.HasContent(f.Dest, have, source, func() string {
		if settled.IsZero() || settled != srcVersion || host.Content.Version(ctx, *f.Src) != settled {
			return ""
		}
		return label
	})
	if err == nil && !same {
		err = f.verifySource(ctx, host)
	}
	return same, err
}
