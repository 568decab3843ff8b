version: 5
defaults:
  datadir: data
  data_hash: yaml_data
hierarchy:
  - name: host
    path: "hosts/%{trusted.certname}.yaml"
  - name: role, from facts.d or from [scope] in the agent config
    path: "roles/%{role}.yaml"
  - name: operating system
    path: "os/%{facts.os.family}.yaml"
  - name: common
    path: common.yaml
