package node

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A fingerprint holds a keyed digest of each field whose change replaces a node. It is stored on
// the node and compared only with the config, so defaults that an image or a substrate adds never
// look like drift. Changing how a field is digested would replace every node in a fleet. Unset
// fields have no entry, so new fields can be added safely.
type fingerprint map[string]string

const (
	// keyField shows whether the fingerprint was made with the key that the host has now.
	keyField = "key"
	// contentOf is the suffix of an entry that digests an image's content rather than its source.
	contentOf = "#content"
)

// changesInPlace are entries that older nodes have in their fingerprints, and that no
// longer replace a node.
var changesInPlace = []string{"port", "connection", "provider.libvirt.disk_size", "provider.libvirt.ssh_authorized_key", "provider.firecracker.ssh_port"}

func (s fingerprint) String() string {
	var fields []string
	for _, field := range slices.Sorted(maps.Keys(s)) {
		fields = append(fields, field+"="+s[field])
	}
	return strings.Join(fields, " ")
}

func parseFingerprint(text string) fingerprint {
	s := fingerprint{}
	for entry := range strings.FieldsSeq(text) {
		field, digest, _ := strings.Cut(entry, "=")
		s[field] = digest
	}
	return s
}

// A fingerprinter makes a fingerprint.
type fingerprinter struct {
	fingerprint
	host *step.Host
}

func (s fingerprinter) set(field string, parts ...string) {
	if slices.ContainsFunc(parts, func(part string) bool { return part != "" }) {
		s.fingerprint[field] = s.host.Key.Digest(append([]string{field}, parts...)...)[:16]
	}
}

func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// list encodes a list with its length, so that nil, empty and adjacent lists all differ.
func list(items []string) []string {
	if items == nil {
		return []string{""}
	}
	return append([]string{strconv.Itoa(len(items))}, items...)
}

func pairs(variables map[string]string) (items []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		items = append(items, name+"="+variables[name])
	}
	return items
}

// fingerprint returns that of the declaration. It omits what only describes the node, and what can
// change in place.
func (n *Node) fingerprint(host *step.Host, from imageRefs) fingerprint {
	s := fingerprinter{fingerprint{}, host}
	s.set(keyField, keyField)
	for _, ref := range []imageRef{from.image, from.kernel} {
		if ref.declared != nil {
			s.set(ref.field, ref.declared.Source.Text, strconv.FormatInt(sizeOf(ref.declared.Size), 10))
			s.set(ref.field+contentOf, ref.found.ID)
		}
	}
	s.set("provider.firecracker.kernel.cmdline_template", from.cmdline)
	s.set("env", pairs(n.Env)...)
	var provisioners []string
	for _, p := range n.Provisioners {
		provisioners = slices.Concat(provisioners, list(p.Args), list(pairs(p.Environment)),
			[]string{p.Type, p.Program.Value, p.WorkingDir, p.Shell, flag(p.Background), p.Source.Text, p.Destination})
	}
	s.set("provisioner", provisioners...)
	n.fingerprintProviders(s)
	return s.fingerprint
}

func (n *Node) fingerprintProviders(s fingerprinter) {
	if p := n.Provider.Docker; p != nil {
		s.set("provider.docker.privileged", flag(p.Privileged))
		s.set("provider.docker.pid_mode", p.PIDMode)
		s.set("provider.docker.cgroupns_mode", p.CgroupnsMode)
		s.set("provider.docker.binds", n.binds(s.host)...)
		s.set("provider.docker.entrypoint", list(p.Entrypoint)...)
		s.set("provider.docker.command", list(p.Command)...)
		s.set("provider.docker.user", p.User)
		s.set("provider.docker.labels", pairs(p.Labels)...)
		s.set("provider.docker.cap_add", p.CapAdd...)
		s.set("provider.docker.cap_drop", p.CapDrop...)
		s.set("provider.docker.read_only", flag(p.ReadOnly))
		s.set("provider.docker.tmpfs", p.Tmpfs...)
		if p.ShmSize != "" {
			s.set("provider.docker.shm_size", strconv.FormatInt(sizeOf(p.ShmSize), 10))
		}
		if h := p.Healthcheck; h != nil {
			s.set("provider.docker.healthcheck", append(list(h.Command), fmt.Sprint(h.Interval, h.Timeout, h.StartPeriod, h.Retries))...)
		}
	}
	if p := n.Provider.Libvirt; p != nil {
		s.set("provider.libvirt.network_init", flag(p.NetworkInit == "preconfigured"))
		s.set("provider.libvirt.machine_type", p.MachineType)
		s.set("provider.libvirt.ssh_user", p.SSHUser)
	}
	if p := n.Provider.Firecracker; p != nil {
		s.set("provider.firecracker.chain_init", p.ChainInit)
		s.set("provider.firecracker.ssh_user", p.SSHUser)
		s.set("provider.firecracker.allow_direct", flag(p.AllowDirect))
	}
}

// importedFingerprint adapts a fingerprint to an imported node. It drops the image's content, which
// the node was not made from, and adds the links, which cannot be changed in place.
func (n *Node) importedFingerprint(host *step.Host, whole fingerprint) fingerprint {
	s := fingerprinter{maps.Clone(whole), host}
	maps.DeleteFunc(s.fingerprint, func(field, _ string) bool { return strings.HasSuffix(field, contentOf) })
	var links, routes []string
	for _, l := range n.Links {
		links = slices.Concat(links, []string{l.Name, l.Network.Address, l.IP, l.Gateway, l.MAC}, list(l.Aliases))
	}
	for _, r := range n.Routes {
		routes = append(routes, r.Dst, r.Via)
	}
	s.set(n.linkBlock(), links...)
	s.set("route", routes...)
	if n.router != nil {
		s.set("nat_from", n.router.NATFrom)
		s.set("nat_to", n.router.NATTo)
	}
	return s.fingerprint
}

// differences names the fields that differ, less those in ignore_changes.
func (n *Node) differences(have, want fingerprint) (diffs []step.Diff) {
	fields := slices.Concat(slices.Collect(maps.Keys(have)), slices.Collect(maps.Keys(want)))
	slices.Sort(fields)
	for _, field := range slices.Compact(fields) {
		diff := step.Diff{Field: strings.TrimSuffix(field, contentOf), From: "as created", To: "changed"}
		attribute, _, _ := strings.Cut(diff.Field, ".")
		switch {
		case have[field] == want[field], n.Ignores(attribute), slices.Contains(changesInPlace, field):
			continue
		case slices.ContainsFunc(diffs, func(d step.Diff) bool { return d.Field == diff.Field }):
			continue
		case diff.Field != field:
			diff.To = "other content"
		case have[field] == "":
			diff.From, diff.To = "unset", "set"
		case want[field] == "":
			diff.From, diff.To = "set", "unset"
		}
		diffs = append(diffs, diff)
	}
	return diffs
}

// acceptImages returns have, changed to agree with want wherever an image differs in a way
// that replaces nothing. Either the same content has another source or size, or the
// content changed without a commit, as when a tag is pulled again. The latter are in moved.
func acceptImages(have, want fingerprint, images imageRefs) (accepted fingerprint, moved []*imageRef) {
	accepted = maps.Clone(have)
	for _, ref := range images.each() {
		source, content := ref.field, ref.field+contentOf
		switch {
		case have[content] == want[content] && have[content] != "":
			accepted[source] = want[source]
		case have[content] == want[content] || have[source] != want[source] || ref.pinned:
		case want[content] == "": // not fetched yet
			delete(accepted, content)
		default:
			accepted[content], moved = want[content], append(moved, ref)
		}
	}
	return accepted, moved
}
