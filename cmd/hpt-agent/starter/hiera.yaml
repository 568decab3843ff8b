# Where a host looks for data, most specific first. A missing file is skipped.
version: 5
defaults:
  datadir: data
  # YAML, in which values from "hpt-agent secret encrypt" are decrypted.
  lookup_key: eyaml_lookup_key
hierarchy:
  - name: host
    path: "hosts/%{trusted.certname}.yaml"
  # "hpt-agent enroll URL --set role=web" selects data/roles/web.yaml. That file
  # can give the role steps of its own, with: hpt::configs: [roles/web.toml]
  - name: role
    path: "roles/%{role}.yaml"
  - name: operating system
    path: "os/%{facts.os.family}.yaml"
  - name: common
    path: common.yaml
