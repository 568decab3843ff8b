#!/bin/sh
# Starts, once, one of the servers that the library's tests need. All listen on loopback or a socket.
set -eu
unset TMPDIR
test -e /etc/hpt-test-host

await() {
	for _ in $(seq 1200); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.1
	done
	"$@"
}

# Both databases log all that they can, so that a test can look for passwords there.
postgresql() {
	pg_ctlcluster 15 main start -- -o '-c fsync=off -c log_statement=all -c log_min_duration_statement=0 -c shared_preload_libraries=pg_stat_statements'
}

mysql() {
	install -d -o mysql /run/mysqld /tmp/mysql-logs
	mariadbd --user=mysql --skip-networking --general-log --general-log-file=/tmp/mysql-logs/general --slow-query-log --long-query-time=0 \
		--slow-query-log-file=/tmp/mysql-logs/slow --log-bin=/tmp/mysql-logs/binary --innodb-flush-log-at-trx-commit=0 &
	await mariadb -e 'SELECT 1'
}

# The package managers' own defaults lead here too.
registry() {
	python3 "$(dirname "$0")/packages.py" /tmp/registry
	python3 -m http.server --bind 127.0.0.1 --directory /tmp/registry 8701 &
	printf '[global]\nindex-url = http://127.0.0.1:8701/nothing/\n' >/etc/pip.conf
	echo 'registry=http://127.0.0.1:8701/nothing/' >/etc/npmrc
	printf ':sources:\n- http://127.0.0.1:8701/nothing/\n' >/etc/gemrc
	await curl -f http://127.0.0.1:8701/
}

# Pebble really fetches each challenge, from port 5002.
acme() {
	mkdir /tmp/acme
	cd /tmp/acme
	echo '127.0.0.1 shop.test www.shop.test' >>/etc/hosts
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1
	echo '{"pebble": {"listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000",
		"certificate": "ca.pem", "privateKey": "key.pem", "httpPort": 5002, "tlsPort": 5001}}' >pebble.json
	PEBBLE_VA_NOSLEEP=1 PEBBLE_WFE_NONCEREJECT=0 PEBBLE_AUTHZREUSE=0 pebble -config pebble.json &
	await curl -f --cacert ca.pem -o root.pem https://127.0.0.1:15000/roots/0
}

exec 9>"/tmp/$1.lock"
flock 9
[ ! -e "/tmp/$1.started" ] || exit 0
trap 'cat "/tmp/$1.log"' EXIT
("$1") >"/tmp/$1.log" 2>&1 </dev/null 9>&-
trap - EXIT
touch "/tmp/$1.started"
