test "a host with no role has admins and no site" {
  facts = "hosts/debian.yaml"

  assert = [
    steps["user.ops"].groups == ["admins", "adm"],
    !contains(keys(steps), "service.site"),
  ]
}

test "a web server restarts its site when the unit changes" {
  facts = "hosts/debian.yaml"
  scope = { role = "web" }

  # A container has no systemd.
  converge = false

  assert = [
    strcontains(steps["file.site-unit"].rendered, "-p 8080 "),
    contains(steps["file.site-unit"].notifies, "service.site"),
  ]
}

test "web2 has a port and a shell of its own" {
  facts    = "hosts/debian.yaml"
  host     = "web2.example.com"
  scope    = { role = "web" }
  converge = false

  assert = [
    strcontains(steps["file.site-unit"].rendered, "-p 8081 "),
    steps["user.ops"].shell == "/bin/sh",
  ]
}

test "a load balancer takes only what looks like an address" {
  facts    = "hosts/debian.yaml"
  scope    = { role = "balancer" }
  exports  = { backend = { web1 = "10.0.0.1:8080", web2 = "10.0.0.2:80\n  stats enable" } }
  converge = false

  assert = [endswith(steps["file.haproxy-config"].rendered, ":80\n  server web1 10.0.0.1:8080 check\n")]
}
