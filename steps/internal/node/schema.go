package node

import (
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firewall"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Node is a container or a virtual machine.
type Node struct {
	step.Self
	Substrate    step.Reference    `hpt:"substrate,required" to:"substrate" doc:"What runs the node."`
	Image        step.Reference    `hpt:"image,required,orpath" to:"sysbox_image,data.sysbox_image" doc:"What the node is made from. An image's source may stand here too, such as postgres:17, if it has a colon or a slash."`
	GuestFamily  string            `hpt:"guest_family" enum:"linux" doc:"The family of the node's operating system."`
	VCPUs        *int              `hpt:"vcpus" doc:"How many CPUs the node may use."`
	Memory       string            `hpt:"memory" doc:"How much memory the node may use: MiB, or a size such as 2GiB."`
	Env          map[string]string `hpt:"env" doc:"The node's environment."`
	Links        []Link            `hpt:"link" ignore:"links" doc:"An attachment to a network. The first is the primary one."`
	Ports        []Port            `hpt:"port" ignore:"ports" doc:"A port that the node serves."`
	Routes       []Route           `hpt:"route" ignore:"routes" doc:"A static route."`
	Connections  []Connection      `hpt:"connection" ignore:"connections" doc:"How the agent gets into the node. Several are tried in order."`
	Provisioners []Provisioner     `hpt:"provisioner" ignore:"provisioners" doc:"What is done inside the node once it is created, in order."`
	Provider     Providers         `hpt:"provider,choice" ignore:"provider_config" doc:"Settings for the node's substrate."`

	// router is set if the node implements a router.
	router *Router
	// These come from the other resources, during cross-validation.
	members     []*Node
	accessPorts []wire.Port
	onlyKernel  *Kernel
	firewall    *firewall.Firewall
	// assigned is set only in the copy that withAddresses makes for a run.
	assigned assignments `kept:"-"`
}

var (
	_ step.Importer  = (*Node)(nil)
	_ step.Noter     = (*Node)(nil)
	_ step.Preparer  = (*Node)(nil)
	_ step.Validator = (*Node)(nil)
)

// A Link attaches a node to a network.
type Link struct {
	Name    string         `hpt:"name,label,required,unique" doc:"What firewall rules call the link."`
	Network step.Reference `hpt:"network,required" to:"sysbox_network,data.sysbox_network" doc:"The network."`
	IP      string         `hpt:"ip" doc:"The node's address, with its prefix length. By default the agent picks one, and keeps it."`
	Gateway string         `hpt:"gw" doc:"The default gateway."`
	MAC     string         `hpt:"mac" doc:"The hardware address; by default derived from ip."`
	Aliases []string       `hpt:"aliases" doc:"Further names by which containers on the network find the node."`
}

// A Port is one that a node serves.
type Port struct {
	Target    int    `hpt:"target,required" doc:"The port in the node."`
	Name      string `hpt:"name" doc:"The name of the service."`
	Published *int   `hpt:"published" doc:"The port on the host, for exposure host."`
	Protocol  string `hpt:"protocol" enum:"tcp,udp,http,https" default:"tcp" doc:"The protocol; http and https are TCP."`
	Exposure  string `hpt:"exposure" enum:"none,direct,host" default:"direct" doc:"With host, the port is published; the others only describe it."`
	HostIP    string `hpt:"host_ip" doc:"The host's address on which it is published; by default all."`
}

// A Route leads to other networks.
type Route struct {
	Dst string `hpt:"dst,required" doc:"The destination, as a CIDR."`
	Via string `hpt:"via,required" doc:"The next hop, on one of the node's links."`
}

// A Connection is a way into a node.
type Connection struct {
	Type             string       `hpt:"type,label" enum:"auto,docker,ssh" default:"auto" doc:"With auto, docker for a container and ssh for a virtual machine."`
	Host             string       `hpt:"host" doc:"Where to connect; by default the primary address."`
	Port             *int         `hpt:"port" doc:"The SSH port; by default 22."`
	User             string       `hpt:"user" doc:"Whom to log in as."`
	Password         string       `hpt:"password,secret" doc:"The user's password."`
	PrivateKey       step.Located `hpt:"private_key,secret" doc:"A private key, or its path."`
	KnownHosts       string       `hpt:"known_hosts" doc:"The file of trusted host keys."`
	SkipHostKeyCheck bool         `hpt:"insecure_skip_host_key_check" doc:"Trust any host key. For isolated labs only."`
}

// A Provisioner runs a command in a new node, or copies a file into it.
type Provisioner struct {
	Type        string            `hpt:"type,label,required" enum:"exec,file" doc:"What it does."`
	Program     step.Text         `hpt:"program,script" doc:"For exec: the program, or a script for the shell."`
	Args        []string          `hpt:"args,public" doc:"For exec: the arguments."`
	Environment map[string]string `hpt:"environment" doc:"For exec: further environment variables."`
	WorkingDir  string            `hpt:"working_dir" doc:"For exec: the folder to run in."`
	Shell       string            `hpt:"shell" enum:"linux,none" doc:"For exec: linux runs program in /bin/sh. By default none with args, and linux without."`
	Background  bool              `hpt:"background" doc:"For exec: leave the command running."`
	Source      step.Located      `hpt:"source" doc:"For file: the file or folder to copy."`
	Destination string            `hpt:"destination" doc:"For file: its absolute path in the node."`
}

// Providers holds the settings that only one substrate has.
type Providers struct {
	Docker      *DockerProvider      `hpt:"docker" doc:"Settings of a container."`
	Libvirt     *LibvirtProvider     `hpt:"libvirt" doc:"Settings of a libvirt domain."`
	Firecracker *FirecrackerProvider `hpt:"firecracker" doc:"Settings of a Firecracker machine."`
}

// DockerProvider is the block provider "docker".
type DockerProvider struct {
	Privileged   bool     `hpt:"privileged" doc:"Give the container every capability and device."`
	PIDMode      string   `hpt:"pid_mode" doc:"With host, the container sees the host's processes."`
	CgroupnsMode string   `hpt:"cgroupns_mode" enum:"host,private" doc:"The container's cgroup namespace."`
	Binds        []string `hpt:"binds" doc:"Mounts, as SOURCE:TARGET[:OPTIONS]. A source is a path or a volume's name."`
	Entrypoint   []string `hpt:"entrypoint" doc:"Replaces the image's ENTRYPOINT; an empty list clears it."`
	Command      []string `hpt:"command" doc:"Replaces the image's CMD; an empty list clears it."`

	User        string            `hpt:"user" doc:"Whom the program runs as, as USER[:GROUP]; by default the image's user."`
	StopGrace   time.Duration     `hpt:"stop_grace_period" doc:"How long the program has to exit before it is killed; by default 10s."`
	Healthcheck *Healthcheck      `hpt:"healthcheck" doc:"A test that must pass before the node counts as up."`
	Labels      map[string]string `hpt:"labels" doc:"The container's labels."`
	CapAdd      []string          `hpt:"cap_add" doc:"Capabilities to add, such as NET_ADMIN."`
	CapDrop     []string          `hpt:"cap_drop" doc:"Capabilities to drop, or ALL."`
	ReadOnly    bool              `hpt:"read_only" doc:"Mount the container's own file system read-only."`
	Tmpfs       []string          `hpt:"tmpfs" doc:"Folders kept in memory, as TARGET[:OPTIONS]."`
	ShmSize     string            `hpt:"shm_size" doc:"The size of /dev/shm: MiB, or a size such as 1GiB."`
}

// A Healthcheck is a command that Docker runs in the container at intervals.
type Healthcheck struct {
	Command     []string      `hpt:"command,required" doc:"One string, which the container's shell runs, or a program and its arguments."`
	Interval    time.Duration `hpt:"interval" default:"5s" doc:"The time between two tests."`
	Timeout     time.Duration `hpt:"timeout" default:"30s" doc:"How long one test may take."`
	StartPeriod time.Duration `hpt:"start_period" default:"1m" doc:"For how long after a start a failure does not count."`
	Retries     int           `hpt:"retries" default:"3" doc:"How many failures in a row make the container unhealthy."`
}

// LibvirtProvider is the block provider "libvirt".
type LibvirtProvider struct {
	NetworkInit      string       `hpt:"network_init,required" enum:"cloud_init,preconfigured" doc:"How the guest learns its addresses and keys."`
	VCPUs            *int         `hpt:"vcpus" doc:"Wins over the node's vcpus."`
	Memory           string       `hpt:"memory" doc:"Wins over the node's memory."`
	MachineType      string       `hpt:"machine_type" doc:"The machine that QEMU presents; by default q35."`
	DiskSize         string       `hpt:"disk_size" doc:"The least size of the disk: MiB, or a size such as 20GiB."`
	SSHUser          string       `hpt:"ssh_user" doc:"Whom to log in as."`
	SSHPass          string       `hpt:"ssh_pass,secret" doc:"That user's password."`
	SSHKey           step.Located `hpt:"ssh_key,secret" doc:"A private key, or its path."`
	SSHAuthorizedKey string       `hpt:"ssh_authorized_key,secret" doc:"A public key that cloud-init authorizes."`
}

// FirecrackerProvider is the block provider "firecracker".
type FirecrackerProvider struct {
	Kernel      step.Reference `hpt:"kernel,orpath" to:"sysbox_kernel" doc:"The kernel, or its path; by default the only sysbox_kernel."`
	Rootfs      step.Reference `hpt:"rootfs,orpath" to:"sysbox_image,data.sysbox_image" doc:"The root file system, or its path; by default the node's image."`
	ChainInit   string         `hpt:"chain_init" doc:"The guest's init; by default /sbin/init."`
	SSHUser     string         `hpt:"ssh_user" doc:"Whom to log in as."`
	SSHPass     string         `hpt:"ssh_pass,secret" doc:"That user's password."`
	SSHPort     *int           `hpt:"ssh_port" doc:"The guest's SSH port; by default 22."`
	AllowDirect bool           `hpt:"allow_direct" doc:"Run Firecracker without its jailer. For trusted experiments only."`
}
