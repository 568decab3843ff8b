web::port: 8081

hpt::overrides:
  user.ops:
    shell: /bin/sh
