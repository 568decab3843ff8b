test "a host has two web nodes" {
  facts    = { os = { hardware = "x86_64" } }
  converge = false

  assert = [
    length([for address in keys(steps) : address if startswith(address, "sysbox_node.web[")]) == 2,
  ]
}

test "the big host has five" {
  facts    = { os = { hardware = "x86_64" } }
  host     = "big.example.com"
  converge = false

  assert = [
    length([for address in keys(steps) : address if startswith(address, "sysbox_node.web[")]) == 5,
  ]
}
