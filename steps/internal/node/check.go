package node

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/network"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// A job holds what one check and apply of a node work with: the node as found, and as declared.
type job struct {
	*placement
	node   *Node
	images imageRefs
	want   settings
	// timeout is the time that the step had left when the check began.
	timeout time.Duration
	// outdated is set when the job restores an old node from its record; see previousJob.
	outdated bool
	// retired is set when the job brings that container back instead of making a new one.
	retired *retiredContainer
}

func (n *Node) job(ctx context.Context, host *step.Host) (*job, error) {
	timeout := timeLeft(ctx)
	n, err := n.withAddresses(host)
	if err != nil {
		return nil, err
	}
	p, err := find(ctx, host, n.Address, n.substrate())
	if err != nil {
		return nil, err
	}
	j := &job{placement: p, node: n, images: n.imageRefs(), want: n.settings(ctx, host), timeout: timeout}
	if last, known := p.record.Applied.load(host); known && p.have != nil {
		n.keepIgnored(&j.want, last)
	}
	if p.have != nil {
		p.have.StopGrace = j.want.StopGrace
	}
	return j, j.followNetworks()
}

// followNetworks updates each link with its network's effective settings. If the network has
// ignore_changes, those may differ from both the config and the link's record.
func (j *job) followNetworks() error {
	links := slices.Clone(j.want.Wiring.Links)
	for i, link := range links {
		lan, declared := j.host.StepAt(link.Network.Address).(*network.Network)
		if !declared {
			continue
		}
		effective, err := lan.Effective(j.host)
		if err != nil {
			return err
		}
		if effective != lan.Wire() && !effective.CIDR.Contains(link.IP.Addr()) {
			return fmt.Errorf("cannot give link %s the address %s: %s ignores changes, and stays %s; have the node ignore its links too, or neither",
				link.Name, link.IP.Addr(), effective.Address, effective.CIDR)
		}
		links[i].Network = effective
	}
	j.want.Wiring.Links = links
	return nil
}

func (j *job) spec() driver.Spec {
	spec := j.node.spec(j.host, j.want, j.images)
	spec.Imported = j.imported()
	if !j.node.Virtual() {
		spec.Hosts = j.node.hosts(spec.Wiring)
	}
	if n := j.node; !j.outdated && !spec.Imported && !n.Ignores("provider") {
		spec.MinDisk, spec.SetCredentials = spec.Libvirt.DiskSize, !n.Ignores("connection")
		if !n.Ignores("image") {
			spec.MinDisk = max(spec.MinDisk, spec.Image.Size)
		}
	}
	if _, reachable := spec.Wiring.NATLink(); j.outdated && !reachable {
		spec.Wiring.Ports = nil // an SSH access added these for the new node's links
	}
	return spec
}

// Check decides between creating the node, replacing it and repairing it in place.
func (n *Node) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	j, err := n.job(ctx, host)
	if err == nil {
		err = j.images.lookup(ctx, host)
	}
	if err != nil {
		return step.Change{}, err
	}
	if j.record.Replacement != nil {
		return n.planRecovery(host, j.record.Replacement), nil
	}
	if j.have == nil {
		old, err := j.onPreviousSubstrate(ctx)
		switch {
		case err != nil:
			return step.Change{}, err
		case old != nil:
			return j.planReplacement(ctx, old, step.Diff{Field: "substrate", From: old.substrate.Type, To: "another " + j.substrate.Type})
		}
		return j.planReplacement(ctx, nil, step.Diff{Field: "state", From: "absent", To: "running"})
	}
	have, want := j.fingerprint(), n.fingerprint(host, j.images)
	if j.imported() {
		want = n.importedFingerprint(host, want)
	}
	if have[keyField] != want[keyField] {
		return j.planRepair(ctx, turn, want)
	}
	diffs := j.replacingDiffs(have, want)
	held := j.whyUncommitted(j.placement, diffs)
	if len(diffs) > 0 && held == "" {
		return j.planReplacement(ctx, j.placement, diffs...)
	}
	if len(diffs) == 0 && j.predecessor() != nil {
		if j.retired, err = j.retiredForRollback(ctx); err != nil {
			return step.Change{}, err
		} else if j.retired != nil {
			return j.planReplacement(ctx, j.placement)
		}
	}
	change, err := j.planRepair(ctx, turn, nil)
	if err == nil && change.Action == "" {
		change.Record = func() error { return j.recordUnchanged(have, want) }
		j.monitor()
		if !turn.Applied { // else the report shows what was repaired
			change.Held = held
		}
	}
	return change, err
}

// replacingDiffs returns the differences that cannot be fixed in place.
func (j *job) replacingDiffs(have, want fingerprint) []step.Diff {
	have, moved := acceptImages(have, want, j.images)
	diffs := j.node.differences(have, want)
	if i := slices.IndexFunc(diffs, func(d step.Diff) bool { return d.Field == j.images.image.field && d.To == "changed" }); i >= 0 {
		diffs[i].To = j.images.image.declared.displaySource(j.host)
	}
	if last, known := j.record.Applied.load(j.host); known {
		if j.imported() && !slices.Equal(last.Wiring.Ports, j.want.Wiring.Ports) {
			diffs = append(diffs, step.Diff{Field: "port", From: "as imported", To: "changed"})
		}
		// The agent's key is installed for one user, when it sets the guest up.
		setUp := j.node.Virtual() && !j.imported() && valueOf(j.node.Provider.Libvirt).NetworkInit != "preconfigured"
		if len(diffs) == 0 && setUp && len(last.Logins) > 0 && !j.node.Ignores("connection") && !j.node.Ignores("provider") &&
			sshguest.User(last.Logins[0]) != sshguest.User(j.want.Logins[0]) {
			diffs = append(diffs, step.Diff{Field: "connection", From: "as created", To: "another user"})
		}
	}
	if j.record.Provisioning == provisioningStarted {
		diffs = append(diffs, step.Diff{Field: "provisioner", From: "failed or cut short", To: "run in a new node"})
	}
	for _, ref := range moved {
		if attribute, _, _ := strings.Cut(ref.field, "."); len(diffs) == 0 && !j.node.Ignores(attribute) {
			j.host.Warn(fmt.Sprintf("%s has other content than the node was made from; to replace the node, change the tag, or set the image's sha256 to %s",
				ref.declared.displaySource(j.host), ref.found.ID))
		}
	}
	return diffs
}

// recordUnchanged updates the record of a node that needs no change, although its
// declaration may have had one.
func (j *job) recordUnchanged(have, want fingerprint) error {
	loaded := *j.record
	accepted, _ := acceptImages(have, want, j.images)
	for _, ref := range j.images.each() {
		// With the old source on record, a later move of the new one would look like a commit.
		if have[ref.field] != accepted[ref.field] {
			have[ref.field] = accepted[ref.field]
			j.record.Baseline = baseline{ID: j.have.ID, Fingerprint: have.String(), Imported: j.imported()}
		}
	}
	j.record.Commit = j.host.Commit
	if !j.imported() {
		j.noteApplied()
	}
	if bytes.Equal(loaded.encode(), j.record.encode()) {
		return nil
	}
	return j.record.save(j.host, j.address)
}

// monitor has the daemon start a run when the container's program ends.
func (j *job) monitor() {
	if j.host.Monitor == nil || j.imported() || j.have.Netns == "" {
		return
	}
	path := j.have.Netns
	if namespace, err := os.Readlink(path); err == nil {
		j.host.Monitor(j.address, func() bool {
			now, _ := os.Readlink(path)
			return now == namespace
		})
	}
}

// planRepair returns the changes that can be made in place. rebaseline is set when the key that
// made the node's fingerprint is lost: the node is then assumed to match, and gets this one.
func (j *job) planRepair(ctx context.Context, turn step.Turn, rebaseline fingerprint) (step.Change, error) {
	diffs, err := j.drift(ctx)
	if err != nil {
		return step.Change{}, err
	}
	change := step.Change{Action: step.Update, Diffs: diffs, Fresh: j.needsStart(), Urgent: !j.have.Running}
	if rebaseline != nil {
		j.host.Warn("the node was made under a state that is lost, so it is taken to match its declaration; destroy it if it does not")
		change.Diffs = append(change.Diffs, step.Diff{Field: "record", From: "lost", To: "as declared"})
	}
	restart := turn.Notified && j.have.Running
	if restart {
		change.Action = step.Refresh
		change.Diffs = append(change.Diffs, step.Diff{Field: "state", From: "running", To: "restarted"})
	}
	if len(change.Diffs) == 0 {
		return step.Change{}, nil
	}
	change.Apply = func(ctx context.Context) error {
		if rebaseline != nil {
			j.record.Baseline = baseline{ID: j.have.ID, Fingerprint: rebaseline.String(), Imported: j.imported()}
		}
		return j.repair(ctx, restart)
	}
	return change, nil
}

// needsStart leaves an imported node down, unless the agent stopped it for a revision that was rolled back.
func (j *job) needsStart() bool {
	return !j.have.Running && (!j.imported() || j.host.Fallback && j.record.WasRunning)
}

// drift compares the settings that can change in place.
func (j *job) drift(ctx context.Context) ([]step.Diff, error) {
	var diffs []step.Diff
	if !j.imported() {
		outdated, err := j.node.outdatedBinds(ctx, j.host)
		if err != nil {
			return nil, err
		}
		for _, bind := range outdated {
			diffs = append(diffs, step.Diff{Field: "provider.docker.binds", From: "an outdated copy", To: bind.Path})
		}
		if j.record.Provisioning == provisioningPending {
			diffs = append(diffs, step.Diff{Field: "provisioner", From: "due", To: "run"})
		}
	}
	if j.needsStart() {
		return append(diffs, step.Diff{Field: "state", From: j.have.State, To: "running"}), nil
	}
	if !j.imported() {
		plan, err := j.wire()
		if err != nil {
			return nil, err
		}
		diffs = append(diffs, plan.Diffs...)
		if j.hasHealthCheck() && j.have.Health != "" && j.have.Health != "healthy" {
			diffs = append(diffs, step.Diff{Field: "health", From: j.have.Health, To: "healthy"})
		}
	} else if last, _ := j.record.Applied.load(j.host); !j.have.Running || last.VCPUs == j.want.VCPUs && last.Memory == j.want.Memory {
		return nil, nil
	}
	d, err := j.driver()
	if err != nil {
		return nil, err
	}
	inside, err := d.Compare(ctx, j.have, j.spec())
	return append(diffs, inside...), err
}

// Prepare recovers an interrupted replacement, caches the digests of the node's own image files,
// and removes expired files.
func (n *Node) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	if err := n.recoverInterrupted(ctx, host); err != nil {
		return err
	}
	images := n.imageRefs()
	for _, ref := range images.each() {
		if ref.implicit {
			if err := ref.declared.Prepare(ctx, host, memo); err != nil {
				return err
			}
		}
	}
	return sweep(ctx, host, n.substrate())
}
