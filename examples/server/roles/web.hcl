locals {
  sites = hiera("web::sites")
}

resource "package" "nginx" {}

resource "firewall" "web" {
  port = [80, 443]
}

resource "file" "tls-key" {
  dest    = "/etc/ssl/private/web.key"
  content = hiera("web::tls_key")
  perms   = 600
  notify  = [service.nginx]
}

resource "file" "tls-certificate" {
  dest    = "/etc/nginx/tls/web.crt"
  content = hiera("web::tls_certificate")
  notify  = [service.nginx]
}

resource "file" "site" {
  for_each = local.sites
  dest     = "/etc/nginx/sites-available/${each.key}"
  template = "../templates/site.conf.tmpl"
  vars = {
    name          = each.key
    root          = "${archive.app.dest}/${each.value.folder}"
    max_body_size = each.value.max_body_size
    certificate   = file.tls-certificate.dest
    key           = file.tls-key.dest
  }

  # nginx checks only whole configs, so the new file is wrapped in one.
  validate = <<-EOT
    whole=$(mktemp)
    trap 'rm -f "$whole"' EXIT
    echo "events {} http { include %s; }" >"$whole"
    nginx -t -q -c "$whole"
  EOT
  notify   = [service.nginx]
  prune    = true
}

resource "symlink" "site" {
  for_each = local.sites
  dest     = "/etc/nginx/sites-enabled/${each.key}"
  target   = file.site[each.key].dest
  notify   = [service.nginx]
  prune    = true
}

resource "symlink" "default-site" {
  dest   = "/etc/nginx/sites-enabled/default"
  absent = true
  notify = [service.nginx]
}

# This validate sees all the files together, so it also finds a clash between sites.
resource "service" "nginx" {
  enabled   = true
  running   = true
  on_change = "reload"
  validate  = "nginx -t -q"
  watch     = [package.nginx]
}
