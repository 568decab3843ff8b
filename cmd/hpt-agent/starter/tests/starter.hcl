# "hpt-agent test" compiles for the host that is described here, and checks each condition.
test "a host is greeted by its name" {
  facts = {
    networking = { hostname = "web1" }
    os         = { name = "Debian", family = "Debian" }
  }
  env = { HOME = "/root" }

  assert = [
    endswith(steps["file./root/hpt-starter/hello.txt"].rendered, " from web1, which runs Debian.\n"),
    contains(steps["file./root/hpt-starter/hello.txt"].notifies, "exec.log-change"),
  ]
}
