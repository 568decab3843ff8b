lookup_options:
  admins: {merge: hash}
  sshd::settings: {merge: hash}
  sysctl::settings: {merge: hash}
  apt::repositories: {merge: hash}
  apt::packages: {merge: unique}
  apt::held: {merge: hash}
  web::tls_key: {convert_to: Sensitive}

# Each admin gets an account, sudo, and exactly these SSH public keys. Delete an
# entry to end that access. Never give a uid twice: it still owns the old home.
admins:
  ops:
    uid: 2001
    keys: []

# Quote yes and no, which YAML reads as true and false.
sshd::settings:
  PasswordAuthentication: "no"
  KbdInteractiveAuthentication: "no"
  PermitRootLogin: prohibit-password
  MaxAuthTries: 4

timezone: Europe/Berlin

sysctl::settings:
  kernel.kptr_restrict: 1
  net.ipv4.conf.all.accept_redirects: 0
  net.core.somaxconn: 8192

# An entry looks like this, with the key as "gpg --export --armor" prints it:
#
#   vendor:
#     url: https://apt.example.com/debian
#     suite: stable
#     key: |
#       -----BEGIN PGP PUBLIC KEY BLOCK-----
#       ...
apt::repositories: {}

# These are installed after the repositories, so they may come from there.
apt::packages: [curl]

# No upgrade moves these off their version, as in {vendor-agent: "7.4.*"}.
apt::held: {}
