networking: {hostname: web1, fqdn: web1.example.com}
os: {name: Debian, family: Debian, release: {major: "12"}}
