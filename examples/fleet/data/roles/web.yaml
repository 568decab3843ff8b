hpt::configs: [roles/web.hcl]

role_title: a web server

# A git repository that holds what is in examples/site.
web::repo: /srv/git/site.git
web::port: 8080
