log_group: adm
nologin: /usr/sbin/nologin
web::httpd: /bin/busybox httpd
