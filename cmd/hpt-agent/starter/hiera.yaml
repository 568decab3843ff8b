# Where a host looks for data, most specific first. A missing file is skipped.
version: 5
defaults:
  datadir: data
  data_hash: yaml_data
hierarchy:
  - name: host
    path: "hosts/%{trusted.certname}.yaml"
  - name: operating system
    path: "os/%{facts.os.family}.yaml"
  - name: common
    path: common.yaml
