#!/bin/sh
# inside.sh ROOT DIR COMMAND... runs a program of the Debian tree ROOT, to which DIR is /sysroot. It needs no root.
# shellcheck disable=SC2016 # the inner shell expands them
exec unshare --map-root-user --mount sh -ec '
	root=$1
	mount --rbind /dev "$root/dev"
	mount --rbind /proc "$root/proc"
	mount --bind "$2" "$root/sysroot"
	shift 2
	exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin chroot "$root" "$@"' sh "$@"
