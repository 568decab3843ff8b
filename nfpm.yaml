# "make package" runs nfpm with this file, in a folder to which packaging/build.sh
# has added generated/.
name: hpt-agent
arch: ${ARCH}
platform: linux
version: ${VERSION}
version_schema: none
release: "1"
section: admin
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/hpt-agent/hpt-agent
license: Apache-2.0
description: |-
  Pull-based GitOps agent for Linux hosts
  The agent pulls a git repository or a bucket on a schedule, and keeps the
  files, accounts, packages and services of the host as the repository says.
  Nothing runs until the host is enrolled with "hpt-agent enroll URL".
changelog: generated/changelog.yml
recommends:
  - ca-certificates

overrides:
  deb:
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
      postremove: packaging/deb/postrm
  rpm:
    scripts:
      postinstall: packaging/rpm/post
      preremove: packaging/rpm/preun
      postremove: packaging/rpm/postun

rpm:
  group: System/Management
  buildhost: hpt-agent.example
  signature:
    key_file: ${RPM_KEY}

# This list comes last: build.sh appends the manual and the rpm's man pages, since type: doc takes no pattern.
contents:
  - {src: generated/hpt-agent, dst: /usr/bin/hpt-agent, file_info: {mode: 0o755}}
  - {src: hpt-agent, dst: /usr/bin/hpt, type: symlink, file_info: {mode: 0o777}}
  - {src: packaging/hpt-agent.service, dst: /usr/lib/systemd/system/hpt-agent.service, file_info: {mode: 0o644}}
  - {dst: /etc/hpt-agent, type: dir, file_info: {mode: 0o755}}
  - {src: hpt-agent.1.gz, dst: /usr/share/man/man1/hpt.1.gz, type: symlink, file_info: {mode: 0o777}}
  - {src: generated/completion.bash, dst: /usr/share/bash-completion/completions/hpt-agent}
  - {src: hpt-agent, dst: /usr/share/bash-completion/completions/hpt, type: symlink, file_info: {mode: 0o777}}
  - {src: generated/completion.fish, dst: /usr/share/fish/vendor_completions.d/hpt-agent.fish}

  - {packager: deb, src: packaging/agent.toml, dst: /usr/share/hpt-agent/agent.toml, file_info: {mode: 0o644}}
  - {packager: deb, src: packaging/needrestart.conf, dst: /etc/needrestart/conf.d/hpt-agent.conf, type: config, file_info: {mode: 0o644}}
  - {packager: deb, src: generated/*.1.gz, dst: /usr/share/man/man1/}
  - {packager: deb, src: generated/completion.zsh, dst: /usr/share/zsh/vendor-completions/_hpt-agent}
  - {packager: deb, src: packaging/deb/copyright, dst: /usr/share/doc/hpt-agent/copyright, file_info: {mode: 0o644}}
  - {packager: deb, src: generated/third-party-licenses.gz, dst: /usr/share/doc/hpt-agent/third-party-licenses.gz}

  - {packager: rpm, src: packaging/agent.toml, dst: /etc/hpt-agent/agent.toml, type: config|noreplace, file_info: {mode: 0o644}}
  - {packager: rpm, src: generated/completion.zsh, dst: /usr/share/zsh/site-functions/_hpt-agent}
  - {packager: rpm, dst: /usr/share/licenses/hpt-agent, type: dir, file_info: {mode: 0o755}}
  - {packager: rpm, src: LICENSE, dst: /usr/share/licenses/hpt-agent/LICENSE, type: license, file_info: {mode: 0o644}}
  - {packager: rpm, src: generated/third-party-licenses.gz, dst: /usr/share/licenses/hpt-agent/third-party-licenses.gz, type: license}
