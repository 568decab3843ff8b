version: 5
defaults:
  datadir: data
  data_hash: yaml_data
hierarchy:
  - name: host
    path: "hosts/%{trusted.certname}.yaml"
  - name: secrets of the role
    lookup_key: eyaml_lookup_key
    path: "roles/%{role}.eyaml"
  - name: role, from facts.d or from [scope] in the agent config
    path: "roles/%{role}.yaml"
  - name: common
    path: common.yaml
