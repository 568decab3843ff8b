resource "sysbox_image" "base" {
  substrate    = "docker"
  kind         = "oci"
  source       = "hpt-test-released:1"
  architecture = "amd64"
  guest_family = "linux"
}

resource "sysbox_network" "lan" {
  cidr = "10.72.0.0/24"
  nat  = true
}

resource "sysbox_node" "web" {
  substrate = "docker"
  image     = sysbox_image.base.id
  memory    = "64MiB"
  env       = { TOKEN = env("TOKEN") }

  link "lan" {
    network = sysbox_network.lan.id
    ip      = "10.72.0.10/24"
    aliases = ["www"]
  }
  port {
    name      = "http"
    target    = 80
    published = 8080
    exposure  = "host"
  }
  provider "docker" {
    entrypoint = ["busybox"]
    command    = ["httpd", "-f", "-h", "/www"]
    binds      = ["/var/tmp/hpt-agent-test-upgrade/bin:/bin:ro", "./www:/www:ro"]
  }
}

resource "sysbox_firewall" "web" {
  attach_to      = sysbox_node.web.id
  default_output = "accept"

  rule "http" {
    direction         = "input"
    verdict           = "accept"
    protocol          = "tcp"
    destination_ports = ["80"]
    states            = ["new", "established"]
  }
}

resource "sysbox_node" "worker" {
  substrate = "docker"
  image     = sysbox_image.base.id
  env       = { LOG = "info" }

  connection "docker" {}
  provider "docker" {
    command = ["busybox", "sleep", "9999"]
    binds   = ["/var/tmp/hpt-agent-test-upgrade/bin:/bin:ro"]
  }
  provisioner "exec" {
    program = "echo once >>/provisioned"
  }
}

resource "sysbox_node" "cache" {
  substrate = "docker"
  image     = "hpt-test-released:1"

  link "lan" {
    network = sysbox_network.lan.id
  }
  provider "docker" {
    command   = ["busybox", "sleep", "9999"]
    binds     = ["/var/tmp/hpt-agent-test-upgrade/bin:/bin:ro"]
    user      = "1000:1000"
    labels    = { team = "shop" }
    cap_drop  = ["ALL"]
    read_only = true
    tmpfs     = ["/tmp"]
  }
}

resource "exec" "flush" {
  only_if = "test -e /var/tmp/hpt-agent-test-upgrade/flush"
  cmd     = "rm /var/tmp/hpt-agent-test-upgrade/flush"
  notify  = ["sysbox_node.cache"]
}
