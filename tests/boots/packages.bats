#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Installing as a user would, from a clone and outside this tree.
# needs: no fast host

load helpers

setup() {
	only_with_all
	cd "$BATS_TEST_TMPDIR" || return
	git -c "safe.directory=$top/.git" clone -q "file://$top" clone
}

# Only what is installed is on the path, and the kernel's headers are where Debian has them.
on_plain_system() {
	guest --memory 4096 --timeout 3600 -- sh -ec '
		PATH=/usr/local/bin:/usr/sbin:/usr/bin
		modules=/lib/modules/$(uname -r)
		umount "$modules"
		ln -sfn "$0" "$modules/build"
		'"$1" "$(build_tree 6.12)"
}

# DKMS would take ten minutes in a guest. So the packages go into a private view of this machine,
# whose only kernel is the guest's, and the guest boots from that view.
install_privately() {
	unshare --mount sh -ec '
		for dir in etc usr var; do
			mkdir $dir $dir.work
			mount -t overlay -o "lowerdir=/$dir,upperdir=$PWD/$dir,workdir=$PWD/$dir.work" overlay /$dir
		done
		mkdir -p /lib/modules
		mount -t tmpfs none /lib/modules
		mount -t tmpfs none /run
		release=$(cut -sd\" -f2 "$0/include/generated/utsrelease.h")
		mkdir "/lib/modules/$release"
		ln -s "$0" "/lib/modules/$release/build"
		echo autoinstall_all_kernels=y >>/etc/dkms/framework.conf
		rm -f /var/lib/man-db/auto-update
		dpkg -i oprofile-ng_*.deb oprofile-ng-dkms_*.deb
		exec "$@"' "$(build_tree 6.12)" "$@"
}

@test "the packages pass lintian, build the module with DKMS, profile, and purge without a trace" {
	[ "$(id -u)" = 0 ] || skip "dpkg needs root"
	(cd clone && dpkg-buildpackage -us -uc -j"$(nproc)" >../log 2>&1) || fail "$(tail -n 20 log)"
	lintian --allow-root --fail-on error ./*.changes
	through=install_privately on_plain_system '
		modinfo -n oprofile | grep updates/dkms
		opcontrol --start && opcontrol --dump && opreport -l | grep vmlinux
		dpkg --purge oprofile-ng oprofile-ng-dkms
		[ ! -e /sys/module/oprofile ]
		find /etc/systemd /usr/bin /usr/src /usr/share/doc /usr/share/man/man5 /lib/systemd/system \
			/var/lib/dkms "$modules/" /dev /root/.oprofile -maxdepth 3 -name "*oprofile*" \
			2>/dev/null | sed "s/^/left: /"
		ls /var/lib/oprofile/samples/current/profile.db' >log 2>&1 || fail "$(tail -n 20 log)"
	lacks "$(<log)" left:
}

@test "make && make install gives a profiler, and an opguest that needs no source tree" {
	make -s -C clone "-j$(nproc)" KDIR="$(build_tree 6.12)" all manuals
	on_plain_system '
		make -s -C clone install modules_install KDIR="$0"
		opcontrol --run -- true | grep "Sampler: *nmi-timer"
		make -s -C clone uninstall modules_uninstall
		[ ! -e "$modules/updates/oprofile.ko" ]' >log 2>&1 || fail "$(tail -n 20 log)"
	make -s -C clone install prefix="$PWD/usr"
	rm -rf clone
	has "$(usr/bin/opguest -- opcontrol --run -- "$workloads/burn" 0.5)" burn_sixty
}

@test "the module builds with clang and for the cloud kernel, and refuses PREEMPT_RT by name" {
	# Debian's headers are configured for gcc, and would give clang its options.
	make -s -C clone modules KDIR="$(build_tree 6.1)" CC=clang CONFIG_CC_IS_GCC= CONFIG_CC_IS_CLANG=y \
		KCFLAGS=-Wno-unknown-warning-option CONFIG_FTRACE_MCOUNT_USE_CC= CONFIG_INIT_STACK_ALL_ZERO= CONFIG_SLS= CONFIG_RETHUNK= \
		CONFIG_ZERO_CALL_USED_REGS=
	make -s -C clone modules KDIR="$(build_tree 6.12-cloud)"
	[ "$(find clone/build -name oprofile.ko | wc -l)" = 2 ]
	run -1 guest --kernel 6.12-rt -- opcontrol --init
	has "$output" "does not support PREEMPT_RT"
}

# in_fresh_debian SUITE COMMANDS: in the clone.
in_fresh_debian() {
	[ "$(id -u)" = 0 ] || skip "debootstrap needs root"
	debootstrap --variant=minbase "$1" root \
		"$(in_library debian_host_sources | awk '$3 == "bookworm" { print $2; exit }')" >log
	in_library debian_host_sources | sed "s/ bookworm/ $1/" >root/etc/apt/sources.list
	cp -r /etc/apt/apt.conf.d root/etc/apt
	echo "127.0.0.1 localhost" >root/etc/hosts
	mv clone root/clone
	unshare --mount --pid --fork sh -c 'mount -t proc proc root/proc && mount --rbind /dev root/dev &&
		mount --rbind /sys root/sys && env -i PATH=/usr/sbin:/usr/bin HOME=/root chroot root sh -ec "$0"' \
		"cd clone && $2" >log 2>&1 || fail "$(grep -A8 '^not ok' log; tail -n 20 log)"
	[ -s root/clone/oprofile_data/profile.html ]
}

@test "the README's two commands need nothing but a fresh Debian 12" {
	in_fresh_debian bookworm "scripts/demo && scripts/test unit tests/cli/*.bats tests/guest/user_names.bats"
}

@test "the demo and the installed opguest work on a fresh Debian 13" {
	in_fresh_debian trixie "WERROR=1 scripts/demo && make install && /usr/local/bin/opguest -- opcontrol --run -- true"
}
