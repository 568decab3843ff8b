package node

import (
	"context"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Kernel is what Firecracker nodes boot.
type Kernel struct {
	step.Self
	Substrate       step.Reference `hpt:"substrate,required" to:"substrate" doc:"A Firecracker substrate."`
	Architecture    string         `hpt:"architecture,required" doc:"The kernel's architecture, such as amd64 or arm64."`
	Source          step.Located   `hpt:"source,required" doc:"A URL or a path."`
	SHA256          string         `hpt:"sha256" doc:"The file's digest."`
	CmdlineTemplate string         `hpt:"cmdline_template" doc:"Replaces the kernel's command line."`
}

var (
	_ step.Preparer  = (*Kernel)(nil)
	_ step.Validator = (*Kernel)(nil)
)

// declared returns the kernel as an image, which is fetched in the same way.
func (k *Kernel) declared() *Image {
	return &Image{Self: k.Self, Substrate: k.Substrate, Source: k.Source, Architecture: k.Architecture, SHA256: k.SHA256}
}

// Validate refuses the substrates that bring their own kernel.
func (k *Kernel) Validate() error {
	var f problems
	if substrate := substrateOf(k.Substrate).Type; substrate != "" && substrate != onFirecracker {
		f.add("substrate", "only Firecracker takes a kernel, and this is %s", substrate)
	}
	if strings.Contains(k.CmdlineTemplate, "\x00") {
		f.add("cmdline_template", "it holds a zero byte")
	}
	k.declared().validateFile(&f)
	return f.err()
}

// Prepare caches the digest of a local file, as for an image.
func (k *Kernel) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	return k.declared().Prepare(ctx, host, memo)
}

// Check fetches the kernel if it is missing, as for an image.
func (k *Kernel) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	return k.declared().Check(ctx, host, turn)
}
