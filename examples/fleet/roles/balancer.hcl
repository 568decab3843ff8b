locals {
  # Each value comes from another host, so only an address and a port may pass.
  backends = { for host, address in exports("backend") : host => address if can(regex("^[0-9a-f.:]+$", address)) }
}

resource "package" "haproxy" {}

resource "file" "haproxy-config" {
  dest     = "/etc/haproxy/haproxy.cfg"
  template = "../templates/haproxy.cfg.tmpl"
  vars     = { backends = local.backends }
  validate = "haproxy -c -f %s"
  notify   = [service.haproxy]
}

resource "service" "haproxy" {
  enabled   = true
  running   = true
  on_change = "reload"
}
