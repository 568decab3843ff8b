log_group: systemd-journal
nologin: /sbin/nologin
web::httpd: /usr/sbin/busybox httpd
