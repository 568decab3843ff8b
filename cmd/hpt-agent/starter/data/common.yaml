# Data for every host. data/hosts/FQDN.yaml overrides it for one.
greeting: Hello
