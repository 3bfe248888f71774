#!/bin/bash
# Prints the path of a directory with what the real engine's programs need around them, building it first if the cache
# does not hold it. service.tar, agent.tar and installer.tar are the base layers of their images.
# All are cut from Debian's packages, and hold nothing of the engine itself.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/agentgen/enginetools
digest() { (cd "$here" && find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c1-16); }
debian=$cache/debian-$(digest packages.sh)
layers=$cache/layers-$(digest .)
work=$cache/work
lib=usr/lib/x86_64-linux-gnu
postgres=usr/lib/postgresql/17/bin
postgres_id=26

# inside runs a program of Debian's tree, as a user that PostgreSQL accepts.
inside() { unshare --user --map-user=$postgres_id --map-group=$postgres_id --root="$debian" env -i "$@"; }

unpack_debian() {
	mkdir "$work/debian"
	"$here/packages.sh" | tar -x -C "$work/debian" --no-same-owner --exclude='./dev/*'
	mkdir -p "$work/debian"/{dev,tmp}
	touch "$work/debian/dev/null"
	cp "$here/passwd" "$work/debian/etc/"
	# Debian's alternatives would provide these.
	ln -sf blas/libblas.so.3 "$work/debian/$lib/"
	mv "$work/debian" "$debian"
}

# take LAYER PATH... copies files and directories as they are.
take() { (cd "$debian" && cp -a --parents "${@:2}" "$work/$1"); }

# programs LAYER PATH... starts a layer with programs and their libraries.
programs() {
	local dest=$work/$1 program library
	mkdir -p "$dest"/{etc,usr/{bin,sbin,lib64},"$lib"}
	ln -s usr/{bin,sbin,lib,lib64} "$dest/"
	cp "$here/passwd" "$dest/etc/"
	cp "$debian/$lib/ld-linux-x86-64.so.2" "$dest/usr/lib64/"
	for program in "${@:2}"; do
		install -D "$debian/$program" "$dest/$program"
		inside /lib64/ld-linux-x86-64.so.2 --list "/$program" | sed -n 's|.* => /\(usr/\)\?\(.*\) (0x.*|usr/\2|p' >"$work/libraries"
		while read -r library; do install -D "$debian/$library" "$dest/$library"; done <"$work/libraries"
	done
}

pack() { tar -C "$work/$1" --numeric-owner --owner=0 --group=0 -cf "$work/layers/$1.tar" .; }

# As in the real image, the database is initialised but has neither the engine's user nor its tables.
service_layer() {
	programs service usr/bin/{bash,sh} $postgres/{postgres,pg_ctl,createuser,createdb}
	take service usr/share/postgresql/17/timezonesets usr/share/zoneinfo/{UTC,Etc} usr/lib/postgresql/17/lib/plpgsql.so
	install "$here/start_db.sh" "$work/service/"
	install -d -m 1777 "$work/service/tmp"
	mkdir "$work/service/data"
	pack service
	rm -rf "$debian/tmp/postgres"
	inside TZ=UTC /$postgres/initdb --no-sync --auth=trust --no-locale --encoding=UTF8 --wal-segsize=1 --set jit=off /tmp/postgres/data
	tar -C "$debian" --numeric-owner --owner=$postgres_id --group=$postgres_id -rf "$work/layers/service.tar" ./tmp/postgres
}

# The agent is one program, which takes its role from the name that it is called by.
agent_layer() {
	programs agent usr/sbin/dmidecode \
		usr/bin/{bash,cp,cat,grep,tar,gzip,dmesg,nsenter,lscpu,file,fio,nmap,ping,arping,sg_inq,systemd-detect-virt}
	take agent usr/lib/file usr/share/misc/magic.mgc usr/share/nmap/nmap-{protocols,services}
	install -d -m 1777 "$work/agent/tmp"
	for name in inventory next_step_runner free_addresses disk_speed_check logs_sender; do
		ln -s agent "$work/agent/usr/bin/$name"
	done
	pack agent
}

installer_layer() {
	programs installer usr/bin/nsenter
	pack installer
}

build() {
	rm -rf "$work"
	mkdir -p "$work/layers"
	[[ -e $debian ]] || unpack_debian
	service_layer
	agent_layer
	installer_layer
	mv "$work/layers" "$layers"
	rm -rf "$work"
}

if [[ ! -e $layers ]]; then
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	[[ -e $layers ]] || build >&2
fi
echo "$layers"
