package file

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestSrcIsCopiedByteForByte(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh(`printf '\357\273\277a\r\n\377' >src; head -c 200000 /dev/zero >>src`)
	f := &File{Dest: h.Repo + "/f", Src: &content.Ref{Origin: content.Repo, Path: "src"}}
	h.Converge(f, "create; content >a copy of src; perms >644")
	h.Converge(f, "")
	h.Sh("cmp src f; echo >>src")
	h.Converge(f, "update; content 200007 bytes>a copy of src")
	h.Sh("cmp src f")
}

func TestBadSrcFailsThePlan(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("echo new >src; echo old >old; mkdir folder")
	for _, dest := range []string{h.Repo + "/old", h.Repo + "/new/f"} {
		h.Misses(&File{Dest: dest, Src: &content.Ref{Origin: content.Host, Path: h.Repo + "/none"}}, "/none")
		for _, src := range []content.Ref{
			{Origin: content.Repo, Path: "none"},
			{Origin: content.Repo, Path: "folder"},
			{Origin: content.Repo, Path: "src", SHA256: strings.Repeat("0", 64)},
		} {
			if _, err := h.Plan(&File{Dest: dest, Src: &src}); err == nil || errors.Is(err, step.ErrMissing) {
				t.Errorf("%s to %s: got %v, want a plain error", src, dest, err)
			}
		}
	}
}

func TestTimeoutEndsACopy(t *testing.T) {
	h := steptest.NewHost(t)
	h.Sh("echo new >src; echo old >f")
	change, err := h.Plan(&File{Dest: h.Repo + "/f", Src: &content.Ref{Origin: content.Repo, Path: "src"}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := change.Apply(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	h.Expect("cat f; ls -A", "old\nf\nsrc")
}

func TestPinnedDownloadIsNotOpenedWhenDestHasItsDigest(t *testing.T) {
	h := steptest.NewHost(t)
	digest := h.Sh("echo same >f; sha256sum f | cut -c -64")
	f := &File{Dest: h.Repo + "/f", Src: &content.Ref{Origin: "undeclared", Path: "f", SHA256: digest}}
	h.Converge(f, "")
	h.Sh("echo other >f")
	h.Fails(f, "undeclared")
}
