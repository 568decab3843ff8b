#!/bin/sh
# Fetches, into the current folder, the programs that the library's kinds manage.
# $1 is the folder that recipe.sh filled. The result is cached by this file's digest.
set -eu
umask 022
base=$1

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
mkdir -p lists/partial debs/partial
echo "deb $mirror bookworm main" >sources.list
apt() {
	apt-get -qq -y -o Acquire::Retries=3 -o Acquire::Languages=none -o APT::Sandbox::User=root -o Debug::NoLocking=1 \
		-o Dir::Etc::sourcelist="$PWD/sources.list" -o Dir::Etc::sourceparts=- -o Dir::State::lists="$PWD/lists" \
		-o Dir::Etc::preferences=- -o Dir::Etc::preferencesparts=- \
		-o Dir::State::status="$base/root/var/lib/dpkg/status" -o Dir::Cache="$PWD" -o Dir::Cache::archives="$PWD/debs" "$@"
}
apt update
apt install --download-only --no-install-recommends mariadb-server python3-venv npm ruby pebble certbot docker-compose
rm -rf lists debs/partial debs/lock ./*.bin

# This runs in a container of the base image, which then becomes the new one.
cat >debs/install <<'END'
set -eu
export DEBIAN_FRONTEND=noninteractive
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
# MariaDB allocates its redo log whole, and every container would copy it.
mkdir -p /etc/mysql/conf.d
printf '[mysqld]\ninnodb_log_file_size = 4M\n' >/etc/mysql/conf.d/small.cnf
# One call spares apt's rounds; the order of configuring is still that of the dependencies.
dpkg --force-unsafe-io --force-depends --no-triggers --unpack \
	--path-exclude='/usr/share/locale/*' --path-exclude='/usr/share/doc/*' --path-exclude='/usr/share/man/*' \
	--path-exclude='/usr/include/*' --path-exclude='*.d.ts' --path-exclude='*.js.map' /debs/*.deb
dpkg --force-unsafe-io --configure --pending
rm /usr/sbin/policy-rc.d
END
