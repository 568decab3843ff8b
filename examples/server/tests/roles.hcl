# These roles need systemd and a kernel of their own, so no container can converge them.

test "every host takes SSH keys and no passwords" {
  converge = false

  assert = [
    steps["setting.sshd PasswordAuthentication"].value == "no",
    contains(keys(steps), "firewall.ssh"),
    !contains(keys(steps), "firewall.web"),
  ]
}

test "a web server migrates its database before nginx starts" {
  scope    = { role = "web" }
  converge = false

  assert = [
    steps["postgresql_database.app"].position < steps["exec.migrate"].position,
    steps["exec.migrate"].position < steps["service.nginx"].position,
    strcontains(steps["file.site[\"www.example.com\"]"].rendered, "root /srv/app/public;"),
  ]
}
