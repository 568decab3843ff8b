package mount

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// An attachment is a mounted file system, or swap that is in use.
type attachment interface {
	// is reports whether mounting e would give it, options aside.
	is(ctx context.Context, host *step.Host, e entry) bool
	// describe returns an entry for it, with only such options as cannot be secret.
	describe() entry
	// adjust adds the work that gives it the options of want. listed is its entry, or nil.
	adjust(todo *worklist.List, want entry, listed *entry)
}

// findLive returns what is in e's place, or nil.
func findLive(host *step.Host, e entry) (attachment, error) {
	if e.isSwap() {
		return findSwap(host, e)
	}
	return findMount(host, e)
}

// run starts a tool that either does its work or changes nothing. The agent's own
// descriptors of folders would keep a mount busy, and go stale with it.
func run(ctx context.Context, host *step.Host, what string, argv ...string) error {
	host.InvalidateCache()
	defer host.InvalidateCache()
	_, err := worklist.Run(ctx, host, proc.Command{Argv: argv})
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("cannot %s: %w", what, err); ctx.Err() != nil {
		return err
	}
	return step.Untouched(err)
}

// attach makes the mount point if it must, and takes that away again if the mount fails.
func attach(ctx context.Context, host *step.Host, e entry, hide bool) error {
	options := strings.Join(e.Options, ",")
	mount := func(what string, argv ...string) error {
		if err := run(ctx, host, what, argv...); err != nil {
			return err
		}
		live, err := findLive(host, e)
		if err == nil && live == nil { // as under nofail
			return step.Untouched(fmt.Errorf("cannot %s: %s did nothing, and gave no reason", what, argv[0]))
		}
		return err
	}
	if e.isSwap() {
		return mount("swap on "+e.Device, "swapon", "--options="+options, "--", e.Device)
	}
	exists, err := checkMountPoint(host, e, hide)
	if err != nil {
		return step.Untouched(err)
	}
	what := fmt.Sprintf("mount %s at %s", e.Device, e.Dest)
	argv := []string{"mount", "--types", e.Type, "--options", options, "--source", e.Device, "--target", e.Dest}
	if exists {
		return mount(what, argv...)
	}
	return host.FS.WithParents(e.Dest, func() error {
		if err := makeMountPoint(host, e); err != nil {
			return err
		}
		if err = mount(what, argv...); err != nil {
			removeIfEmpty(host, e.Dest)
		}
		return err
	})
}

// detach fails on what is busy.
func detach(ctx context.Context, host *step.Host, e entry) error {
	if e.isSwap() {
		return run(ctx, host, "stop swapping on "+e.Device, "swapoff", "--", e.Device)
	}
	if e.Dest == "/" { // the kernel would make it read-only instead
		return step.Untouched(errors.New("cannot unmount the root file system; give device as fstab does"))
	}
	return run(ctx, host, "unmount "+e.Dest, "umount", "--", e.Dest)
}

// replace brings old back if want does not mount.
func replace(ctx context.Context, host *step.Host, old, want entry, hide bool) error {
	if err := detach(ctx, host, old); err != nil {
		return err
	}
	err := attach(ctx, host, want, hide)
	if err == nil {
		return nil
	}
	// Not even then is the host untouched: what was mounted has been away.
	return errors.New(errors.Join(err, attach(context.WithoutCancel(ctx), host, old, true)).Error())
}
