package file

import (
	"context"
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
	source, err := host.Content.Open(ctx, *f.Src)
	if f.Src.Origin == content.Host && errors.Is(err, fs.ErrNotExist) {
		return nil, step.Missing("src "+f.Src.String(), "create it in an earlier step")
	}
	if err != nil {
		return nil, err
	}
	return cancellable{ReadCloser: source, cause: func() error { return context.Cause(ctx) }}, nil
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
	if f.Src.SHA256 == "" { // a digest is judged only at the end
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
	source, err := f.open(ctx, host)
	if err != nil {
		return false, err
	}
	defer source.Close()
	same, err := host.FS.Equal(f.Dest, source)
	if err == nil && !same {
		err = f.verifySource(ctx, host)
	}
	return same, err
}
