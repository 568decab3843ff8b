package content

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
)

// A verifier passes content through, and ends in an error instead of io.EOF if
// the content does not have the wanted digest. An empty want accepts any.
type verifier struct {
	io.ReadCloser
	ctx  context.Context
	want string
	hash hash.Hash
}

func verify(ctx context.Context, r io.ReadCloser, want string) *verifier {
	return &verifier{ReadCloser: r, ctx: ctx, want: want, hash: sha256.New()}
}

func (v *verifier) Read(p []byte) (int, error) {
	if err := v.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := v.ReadCloser.Read(p)
	v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && v.want != "" && v.digest() != v.want {
		return 0, fmt.Errorf("its sha256 is %s, not %s; if the content was meant to change, update the digest", v.digest(), v.want)
	}
	return n, err
}

func (v *verifier) digest() string {
	return hex.EncodeToString(v.hash.Sum(nil))
}

// openVerified reads a file once before handing it over, because a caller may
// stop before the end, and checks it again on the way, because it may change.
func openVerified(ctx context.Context, ref Ref, open func() (io.ReadCloser, error)) (io.ReadCloser, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(io.Discard, verify(ctx, file, ref.SHA256))
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", ref, err)
	}
	if file, err = open(); err != nil {
		return nil, err
	}
	return verify(ctx, file, ref.SHA256), nil
}
