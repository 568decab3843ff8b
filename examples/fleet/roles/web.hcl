resource "user" "site" {
  system = true
  shell  = hiera("nologin")
}

resource "clone" "site" {
  url    = hiera("web::repo")
  dest   = "/srv/site"
  notify = [exec.build-site]
}

# Builds when there is no result yet, and again whenever the clone has moved.
resource "exec" "build-site" {
  cmd     = "sh build.sh"
  cwd     = clone.site.dest
  creates = "public/index.html"
}

resource "file" "site-unit" {
  dest     = "/etc/systemd/system/site.service"
  template = "../templates/site.service.tmpl"
  vars = {
    port = hiera("web::port")
    root = "${clone.site.dest}/public"
  }
  notify = [service.site]
}

resource "service" "site" {
  enabled = true
  running = true
}

# For roles/balancer.hcl. It needs a report bucket, so the data switches it on.
export "backend" {
  when  = hiera("web::balanced", false)
  value = "${facts.networking.ip}:${hiera("web::port")}"
}
