substrate "docker" {
  alias = "local"
  host  = "unix:///run/docker.sock"
}

substrate "libvirt" {
  alias       = "vms"
  uri         = "qemu:///system"
  domain_type = "qemu"
}

substrate "firecracker" {
  alias  = "micro"
  binary = "/usr/bin/firecracker"
  jailer = "/usr/bin/jailer"
}

variable "workers" {
  default = 2
}

locals {
  lan = "10.20.0.0/24"
}

data "sysbox_node" "found" {
  substrate = substrate.docker.local
  id        = "legacy"
}

data "sysbox_network" "found" {
  name = "legacy"
}

data "sysbox_image" "found" {
  substrate    = "docker"
  kind         = "oci"
  source       = "legacy:1"
  architecture = "amd64"
  guest_family = "linux"
}

resource "sysbox_image" "web" {
  substrate    = substrate.docker.local
  kind         = "oci"
  source       = "web:1"
  architecture = "amd64"
  guest_family = "linux"
  sha256       = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
}

resource "sysbox_image" "disk" {
  substrate    = "substrate.libvirt.vms"
  kind         = "qcow2"
  source       = "/srv/images/debian.qcow2"
  architecture = "amd64"
  guest_family = "linux"
  size         = "4GiB"
}

resource "sysbox_image" "root" {
  substrate    = "firecracker"
  kind         = "rootfs"
  source       = "/srv/images/root.ext4"
  architecture = "amd64"
  guest_family = "linux"
}

resource "sysbox_kernel" "linux" {
  substrate        = substrate.firecracker.micro
  architecture     = "amd64"
  source           = "/srv/images/vmlinux"
  sha256           = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
  cmdline_template = "console=ttyS0"
  depends_on       = ["sysbox_image.root"]
}

resource "sysbox_network" "dmz" {
  cidr = "10.10.0.0/24"
  type = "bridge"
  nat  = true

  lifecycle {
    prevent_destroy = true
    ignore_changes  = ["nat"]
  }
}

resource "sysbox_network" "lan" {
  cidr = local.lan
}

resource "sysbox_node" "web" {
  substrate    = substrate.docker.local
  image        = sysbox_image.web.id
  guest_family = "linux"
  vcpus        = 2
  memory       = "512"
  env          = { TOKEN = env("TOKEN"), REGION = env_optional("HPT_TEST_REGION") }
  depends_on   = ["sysbox_router.edge"]

  link "public" {
    network = sysbox_network.dmz.id
    ip      = "10.10.0.10/24"
    gw      = "10.10.0.1"
    mac     = "02:00:00:00:00:10"
    aliases = ["www"]
  }

  link "inside" {
    network = "lan"
    ip      = "10.20.0.10/24"
  }

  port {
    target    = 80
    name      = "http"
    published = 8080
    protocol  = "http"
    exposure  = "host"
    host_ip   = "127.0.0.1"
  }

  port {
    target   = 53
    protocol = "udp"
  }

  route {
    dst = "10.30.0.0/24"
    via = "10.20.0.1"
  }

  connection "docker" {}

  provisioner "exec" {
    program     = "echo $1"
    args        = ["first"]
    environment = { MODE = "setup" }
    working_dir = "/srv"
    shell       = "linux"
  }

  provisioner "file" {
    source      = "/etc/motd"
    destination = "/srv/motd"
  }

  provisioner "exec" {
    program    = "/usr/local/bin/worker"
    shell      = "none"
    background = true
  }

  provider "docker" {
    privileged    = false
    pid_mode      = "host"
    cgroupns_mode = "host"
    binds         = ["/srv/fixtures:/srv/fixtures:ro"]
    entrypoint    = []
    command       = ["--listen", ":8080"]

    user              = "app"
    stop_grace_period = "30s"
    labels            = { team = "web" }
    cap_add           = ["NET_BIND_SERVICE"]
    cap_drop          = ["ALL"]
    read_only         = true
    tmpfs             = ["/run"]
    shm_size          = "128MiB"

    healthcheck {
      command      = ["true"]
      interval     = "2s"
      timeout      = "1s"
      start_period = "10s"
      retries      = 5
    }
  }

  lifecycle {
    ignore_changes = ["links", "ports", "routes", "connections", "provisioners", "provider_config", "image"]
  }
}

resource "sysbox_node" "vm" {
  substrate = substrate.libvirt.vms
  image     = "sysbox_image.disk"

  link "eth0" {
    network = "sysbox_network.lan"
    ip      = "10.20.0.20/24"
  }

  connection "ssh" {
    host        = "10.20.0.20"
    port        = 22
    user        = "ubuntu"
    password    = env("PASSWORD")
    private_key = env("KEY")
    known_hosts = "/etc/sysbox/known_hosts"
  }

  provider "libvirt" {
    network_init       = "cloud_init"
    vcpus              = 2
    memory             = "1GiB"
    machine_type       = "q35"
    disk_size          = "8GiB"
    ssh_user           = "ubuntu"
    ssh_pass           = env("PASSWORD")
    ssh_key            = env("KEY_PATH")
    ssh_authorized_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ann"
  }
}

resource "sysbox_node" "micro" {
  count     = var.workers
  substrate = "firecracker"
  image     = "root"

  link "eth0" {
    network = "lan"
    ip      = format("10.20.0.%d/24", 30 + count.index)
  }

  connection "ssh" {
    insecure_skip_host_key_check = true
  }

  provider "firecracker" {
    kernel       = sysbox_kernel.linux.id
    rootfs       = "/srv/images/other.ext4"
    chain_init   = "/sbin/init"
    ssh_user     = "root"
    ssh_pass     = env("PASSWORD")
    ssh_port     = 2222
    allow_direct = true
  }
}

resource "sysbox_router" "edge" {
  substrate = "docker"
  image     = "web"
  nat_from  = "lan"
  nat_to    = "dmz"

  interface "lan" {
    network = "lan"
    ip      = "10.20.0.1/24"
  }

  interface "dmz" {
    network = "dmz"
    ip      = "10.10.0.2/24"
  }

  route {
    dst = "10.30.0.0/24"
    via = "10.20.0.10"
  }

  lifecycle {
    prevent_destroy = true
  }
}

resource "sysbox_firewall" "edge" {
  attach_to       = sysbox_router.edge.id
  family          = "ipv4"
  default_input   = "drop"
  default_output  = "accept"
  default_forward = "drop"

  rule "web" {
    direction         = "forward"
    verdict           = "accept"
    protocol          = "tcp"
    source_cidrs      = ["10.20.0.0/24"]
    destination_cidrs = ["10.10.0.10/32"]
    source_ports      = ["1024-65535"]
    destination_ports = ["443"]
    input_attachment  = "lan"
    output_attachment = "dmz"
    states            = ["new", "established"]
    counter           = true
  }

  rule "log" {
    direction = "forward"
    verdict   = "reject"
    log       = true
  }
}

resource "sysbox_ssh_access" "web" {
  node            = sysbox_node.web.id
  authorized_keys = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ann"]
  bind_ip         = "10.10.0.10"
  port            = 2222
}

module "spare" {
  source   = "module"
  for_each = ["a"]
  cidr     = "10.40.0.0/24"
}

output "web" {
  value = sysbox_node.web.link[0].ip
}

output "spare" {
  value = module.spare["a"].network
}

output "found" {
  value = [data.sysbox_node.found.id, data.sysbox_network.found.name, data.sysbox_image.found.source]
}
