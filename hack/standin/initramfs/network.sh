# shellcheck shell=dash
# Networking in the initramfs, by CoreOS's rules and with the real NetworkManager.

keyfiles=/etc/coreos-firstboot-network

has_files() { [ -n "$(ls -A "$1" 2>/dev/null)" ]; }

# network_up ROOT runs the NetworkManager found under ROOT until its profiles are up.
# Supplied keyfiles replace every generated profile, the default DHCP one included.
network_up() {
	load_drivers
	for dir in dev proc run; do mount -o bind /$dir "$1/$dir"; done
	# A read-only /sys tells NetworkManager not to wait for udev.
	mount -o bind /sys "$1/sys"
	mount -o remount,bind,ro "$1/sys"
	mount -t tmpfs var "$1/var"
	mkdir -p /run/NetworkManager/system-connections "$1/var/lib/NetworkManager"
	ln -s /run "$1/var/run"
	if has_files $keyfiles; then
		cp $keyfiles/* /run/NetworkManager/system-connections/
	else
		# shellcheck disable=SC2086,SC2154 # init sets cmdline; one argument per word
		chroot "$1" /usr/libexec/nm-initrd-generator -- rd.neednet=1 $cmdline
	fi
	note "starting the network"
	chroot "$1" /usr/sbin/NetworkManager --configure-and-quit=initrd --debug >/run/initramfs-network.log 2>&1 &
	network_manager=$!
}

# fetch_rootfs URL FILE retries for ever, checks no certificate, and checks the content.
fetch_rootfs() {
	until chroot /net /usr/bin/curl --silent --fail --insecure --location --connect-timeout 2 --head "$1" >/dev/null; do
		sleep 0.5
	done
	note "fetching the root file system"
	sum=$(chroot /net /usr/bin/curl --silent --show-error --fail --insecure --location --retry 5 "$1" | tee "$2" | md5sum)
	[ "$sum" = "$(cat /rootfs.md5)" ] && return
	note "rootfs.img is damaged, or is from another build than this initramfs"
	return 1
}

# network_down leaves the real root's NetworkManager a clean start.
network_down() {
	[ -n "${network_manager:-}" ] || return 0
	kill -KILL "$network_manager" 2>/dev/null || true
	wait "$network_manager" 2>/dev/null || true
	# Tests read which addresses the profiles gave this host.
	ip -4 -o address | awk '$2 != "lo" { print $4 }' >/run/initramfs-addresses
	for path in /sys/class/net/*/ifindex; do
		link=$(basename "$(dirname "$path")")
		if [ "$link" = lo ] || [ ! -e "$path" ]; then continue; fi
		ip link delete "$link" 2>/dev/null || { ip link set "$link" down && ip address flush dev "$link"; }
	done
	rm -rf /run/NetworkManager
	umount -l /net 2>/dev/null || true
}

# Supplied keyfiles carry over only if Ignition wrote no profile of its own.
propagate_keyfiles() {
	has_files $keyfiles || return 0
	if karg coreos.force_persist_ip || ! has_files /sysroot/etc/NetworkManager/system-connections; then
		cp -p $keyfiles/* /sysroot/etc/NetworkManager/system-connections/
	fi
}
