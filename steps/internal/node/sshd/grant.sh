# Usage: NAME PORT CONFIG, with the marked keys on standard input. With an empty
# PORT it only revokes. Runs as root in a guest, so it must work in BusyBox.
set -eu
umask 022
PATH=$PATH:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin
name=$1 port=$2 config=$3 user=${SUDO_USER:-root}
base=/etc/hpt-agent-ssh

# alive uses no grep: after a restart the stored pid may be that grep's own, which would match.
alive() {
	pid=$(cat "$1/pid" 2>/dev/null) || return 1
	case $(tr '\0' ' ' 2>/dev/null <"/proc/$pid/cmdline") in
	*"$1/config"*) return 0 ;;
	esac
	return 1
}

stop() {
	if alive "$1"; then kill "$pid"; fi
	tries=0
	while alive "$1" && [ $((tries += 1)) -lt 100 ]; do sleep 0.1 2>/dev/null || sleep 1; done
}

listening() {
	cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$port") [0-9A-F:]* 0A"
}

# set_keys DIR KEYS replaces this grant's lines.
set_keys() {
	file=$(cat "$1/shared" 2>/dev/null) || {
		{
			grep ' hpt-agent:' "$1/authorized_keys" 2>/dev/null | grep -v " hpt-agent:$name\$" || true
			[ -z "$2" ] || printf '%s\n' "$2"
		} >"$1/authorized_keys.new"
		mv -f "$1/authorized_keys.new" "$1/authorized_keys"
		return
	}
	# The user's own file is edited with the user's rights, and keeps every other line.
	edit='umask 077; mkdir -p "${0%/*}"; { grep -v " hpt-agent:$1\$" "$0" 2>/dev/null || [ $? = 1 ] || [ ! -e "$0" ]; cat; } >"$0.new"; mv -f "$0.new" "$0"'
	{ [ -z "$2" ] || printf '%s\n' "$2"; } | if [ "$user" = root ]; then
		sh -ec "$edit" "$file" "$name"
	else
		sudo -n -u "$user" sh -ec "$edit" "$file" "$name"
	fi
}

# refuses_passwords SETTINGS judges the output of sshd -T, for this user.
refuses_passwords() {
	if [ "$user" = root ] && ! echo "$1" | grep -qx 'permitrootlogin yes'; then return 0; fi
	! echo "$1" | grep -qx 'passwordauthentication yes' &&
		[ "$(echo "$1" | grep -cxE '(usepam|kbdinteractiveauthentication) yes')" != 2 ]
}

# key_only succeeds if the node's own server on the port is known to take no password for the user.
# It asks sshd with the options that the server was started with.
key_only() {
	for process in /proc/[0-9]*; do
		line=$(tr '\0' ' ' 2>/dev/null <"$process/cmdline") || continue
		case $(cat "$process/comm" 2>/dev/null):$line in
		dropbear:*" -s"*) return 0 ;;
		sshd:*"$base/"* | sshd:*@* | sshd:*"[priv]"*) ;;
		sshd:*)
			options=$(echo "$line" | sed 's/^sshd: //; s/^[^ ]*//; s/\[listener\].*//')
			settings=$(set -f; sshd -T -C "user=$user,host=client,addr=192.0.2.1" $options 2>/dev/null) || continue
			echo "$settings" | grep -qx "port $port" || continue
			refuses_passwords "$settings"
			return
			;;
		esac
	done
	# Some versions hide their options, so fall back on the default config.
	! grep -qx dropbear /proc/[0-9]*/comm 2>/dev/null && settings=$(sshd -T 2>/dev/null) && refuses_passwords "$settings"
}

install_server() {
	if command -v apk; then
		apk add --no-cache openssh-server
	elif command -v apt-get; then
		apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server
	else
		manager=$(command -v dnf || command -v microdnf || command -v yum) && "$manager" install -y openssh-server
	fi
}

keys=
[ -z "$port" ] || keys=$(cat)

for grant in "$base"/*/grants/"$name"; do
	dir=${grant%/grants/*}
	[ -e "$grant" ] && [ "$dir" != "$base/$port" ] || continue
	set_keys "$dir" ""
	if [ "$(ls "$dir/grants")" = "$name" ]; then
		stop "$dir"
		rm -rf "$dir"
	else
		rm "$grant"
	fi
done
[ -n "$port" ] || exit 0

dir=$base/$port
# A node that has just started may be about to serve the port, and would fail if it were taken.
patience=0
if [ "$port" = 22 ] && [ -e /etc/ssh/sshd_config ]; then patience=5; fi
if [ -e "$dir/shared" ]; then patience=60; fi
while ! alive "$dir" && ! listening && [ $((patience -= 1)) -ge 0 ]; do sleep 1; done

if ! alive "$dir" && ! listening && ! command -v sshd >/dev/null; then
	install_server >&2 </dev/null && command -v sshd >/dev/null || exit 90
fi

if ! alive "$dir" && listening; then
	grep -qE '^(sshd|dropbear)$' /proc/[0-9]*/comm 2>/dev/null || exit 91
	# An earlier grant is still updated, so that the refusal keeps no key from being revoked.
	if key_only; then status=0; else status=92; fi
	[ $status = 0 ] || [ -e "$dir/grants/$name" ] || exit $status
	mkdir -p "$dir/grants"
	echo "$(grep "^$user:" /etc/passwd | cut -d: -f6)/.ssh/authorized_keys" >"$dir/shared"
	# An empty file has the next run try again.
	{ [ $status != 0 ] || echo granted; } >"$dir/grants/$name"
	set_keys "$dir" "$keys"
	exit $status
fi

mkdir -p "$dir/grants" /run/sshd /var/empty
echo granted >"$dir/grants/$name"
if [ -e "$dir/shared" ]; then
	set_keys "$dir" ""
	rm "$dir/shared"
fi
set_keys "$dir" "$keys"
if ! alive "$dir" || [ "$(cat "$dir/config")" != "$(printf %s "$config")" ]; then
	stop "$dir"
	printf %s "$config" >"$dir/config"
	[ -s "$dir/host_key" ] || ssh-keygen -q -t ed25519 -N '' -C '' -f "$dir/host_key" >&2 </dev/null
	# Without PAM, sshd takes "!" for a locked account. "*" allows no password either.
	if grep -qE "^$user:!+\*?:" /etc/shadow 2>/dev/null; then sed -i -E "s/^$user:!+\*?:/$user:*:/" /etc/shadow; fi
	"$(command -v sshd)" -f "$dir/config" -o "AllowUsers=$user" >&2 </dev/null
	tries=0
	until alive "$dir"; do
		[ $((tries += 1)) -lt 100 ] || { echo "sshd did not stay up; can it listen on that address?" >&2; exit 1; }
		sleep 0.1 2>/dev/null || sleep 1
	done
fi
