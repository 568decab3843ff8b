hpt::configs: [roles/base.toml]

lookup_options:
  admins: {merge: hash}

role_title: a host with no role

# Each admin gets an account, sudo, and exactly these SSH public keys.
admins:
  ops:
    keys: []
