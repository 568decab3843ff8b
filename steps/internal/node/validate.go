package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	maxCPUs = 1024
	// minMemory is Docker's own floor.
	minMemory = 6 * mebibyte
)

// Validate checks the node by itself. Cross-validation compares it with the others.
func (n *Node) Validate() error {
	var f problems
	n.validateImage(&f, "image", n.Image)
	validateSize(&f, "", n.VCPUs, n.Memory)
	validateEnv(&f, "env", n.Env)
	n.validateLinks(&f)
	n.validateRoutes(&f)
	n.validatePorts(&f)
	for i, connection := range n.Connections {
		n.validateConnection(&f, i, connection)
	}
	for i, provisioner := range n.Provisioners {
		provisioner.validate(&f, i)
	}
	n.validateProviders(&f)
	return f.err()
}

func (n *Node) validateImage(f *problems, attribute string, reference step.Reference) {
	image, known := reference.Target.(imageSource)
	if !known {
		if reference.Path.Text != "" {
			n.imageRef(attribute, reference, "").declared.validateReference(f, attribute)
		}
		return
	}
	ours, its := n.substrate(), image.declared().substrate()
	switch {
	case ours.Type == "" || its.Type == "":
	case ours.Type != its.Type:
		f.add(attribute, "%s is for %s, and this node runs on %s", reference.Address, its.Type, ours.Type)
	case ours.Host != its.Host && ours.Host != step.Unknown && its.Host != step.Unknown:
		f.add(attribute, "%s is on another Docker engine; give both the same substrate", reference.Address)
	}
}

func validateSize(f *problems, block string, vcpus *int, memory string) {
	f.between(block+"vcpus", vcpus, 1, maxCPUs)
	if size, err := parseSize(memory); f.check(block+"memory", err) && size != 0 && size < minMemory {
		f.add(block+"memory", `it is less than 6 MiB; a bare number counts MiB, so write "2G" for GiB`)
	}
}

func validateEnv(f *problems, attribute string, variables map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			f.add(attribute, "%q cannot be the name of a variable", name)
		} else if strings.Contains(variables[name], "\x00") {
			f.add(attribute, "the value of %s holds a zero byte", name)
		}
	}
}

func (n *Node) validateConnection(f *problems, i int, c Connection) {
	f.port(at("connection", i, "port"), c.Port)
	switch {
	case c.Type == onDocker && n.Virtual():
		f.add(at("connection", i, ""), `a virtual machine has no connection "docker"; use "ssh"`)
	case c.Type == "ssh" && c.Host == "" && len(n.Links) == 0:
		f.add(at("connection", i, ""), "the node has no link to connect to; add one, or set host")
	case c.KnownHosts != "" && c.SkipHostKeyCheck:
		f.add(at("connection", i, "known_hosts"), "it has no effect with insecure_skip_host_key_check; keep one")
	}
}

func (p Provisioner) validate(f *problems, i int) {
	for _, attribute := range []struct {
		name, of      string
		set, required bool
	}{
		{"program", "exec", p.Program.Value != "", true},
		{"args", "exec", p.Args != nil, false},
		{"environment", "exec", p.Environment != nil, false},
		{"working_dir", "exec", p.WorkingDir != "", false},
		{"shell", "exec", p.Shell != "", false},
		{"background", "exec", p.Background, false},
		{"source", "file", p.Source.Text != "", true},
		{"destination", "file", p.Destination != "", true},
	} {
		if attribute.set && attribute.of != p.Type && p.Type != step.Unknown {
			f.add(at("provisioner", i, attribute.name), "only provisioner %q takes it", attribute.of)
		} else if !attribute.set && attribute.of == p.Type && attribute.required {
			f.add(at("provisioner", i, ""), "provisioner %q needs %s", p.Type, attribute.name)
		}
	}
	validateEnv(f, at("provisioner", i, "environment"), p.Environment)
	validateAbsolute(f, at("provisioner", i, "destination"), p.Destination)
	validateAbsolute(f, at("provisioner", i, "working_dir"), p.WorkingDir)
}

func validateAbsolute(f *problems, attribute, name string) {
	if name != "" && !path.IsAbs(name) {
		f.add(attribute, "it must be an absolute path in the node")
	}
}

func (n *Node) validateDocker(f *problems, p *DockerProvider) {
	const block = "provider.docker."
	if p.PIDMode != "" && p.PIDMode != "host" && !strings.HasPrefix(p.PIDMode, "container:") {
		f.add(block+"pid_mode", `it must be "host" or "container:NAME"`)
	}
	n.validateBinds(f, p.Binds)
	f.size(block+"shm_size", p.ShmSize)
	for _, entry := range p.Tmpfs {
		validateAbsolute(f, block+"tmpfs", cmp.Or(entry, "."))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Labels)) {
		if strings.HasPrefix(name, "hpt-agent.") {
			f.add(block+"labels", "%s starts with hpt-agent., as the agent's own labels do; choose another name", name)
		}
	}
	if check := p.Healthcheck; check != nil {
		f.between(block+"healthcheck.retries", &check.Retries, 1, 1000)
		if len(check.Command) == 0 {
			f.add(block+"healthcheck.command", "it is empty; give a command, or leave out the block")
		}
	}
}

func (n *Node) validateProviders(f *problems) {
	ours := n.substrate().Type
	fits := func(name string) {
		if ours != "" && ours != name {
			f.add("provider."+name, "this node runs on %s", ours)
		}
	}
	if p := n.Provider.Docker; p != nil {
		fits(onDocker)
		n.validateDocker(f, p)
	}
	if p := n.Provider.Libvirt; p != nil {
		fits(onLibvirt)
		validateSize(f, "provider.libvirt.", p.VCPUs, p.Memory)
		f.size("provider.libvirt.disk_size", p.DiskSize)
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(p.SSHAuthorizedKey)); err != nil && p.SSHAuthorizedKey != "" {
			f.add("provider.libvirt.ssh_authorized_key", "it is not a public key as in authorized_keys")
		}
	}
	if p := n.Provider.Firecracker; p != nil {
		fits(onFirecracker)
		n.validateImage(f, "provider.firecracker.rootfs", p.Rootfs)
		f.port("provider.firecracker.ssh_port", p.SSHPort)
		validateAbsolute(f, "provider.firecracker.chain_init", p.ChainInit)
		if strings.ContainsAny(p.ChainInit, " \t\n\"") {
			f.add("provider.firecracker.chain_init", "it goes on the kernel's command line, so it must hold no space or quote")
		}
	}
}

// problems collects the validation errors of a step.
type problems []error

func (f *problems) add(attribute, format string, args ...any) {
	*f = append(*f, step.Invalid(attribute, fmt.Sprintf(format, args...)))
}

// check reports whether err is nil, and otherwise blames the attribute for it.
func (f *problems) check(attribute string, err error) bool {
	if err != nil {
		f.add(attribute, "%v", err)
	}
	return err == nil
}

func (f *problems) size(attribute, text string) {
	_, err := parseSize(text)
	f.check(attribute, err)
}

func (f *problems) between(attribute string, number *int, least, most int) {
	if number != nil && (*number < least || *number > most) {
		f.add(attribute, "it must be from %d to %d", least, most)
	}
}

func (f *problems) port(attribute string, number *int) { f.between(attribute, number, 1, 65535) }

func (f *problems) err() error { return errors.Join(*f...) }

func at(block string, index int, attribute string) string {
	return strings.TrimSuffix(block+"["+strconv.Itoa(index)+"]."+attribute, ".")
}
