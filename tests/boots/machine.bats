#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What can happen to a whole machine during a profile.
# kernels: (6.12)

load helpers

@test "sampling goes on after a suspend to memory" {
	guest --timeout 200 -- sh "$top/tests/boots/suspend.sh" "$workloads/burn"
}

@test "a reset in mid-session leaves all up to the last flush" {
	mkdir disk
	run -125 guest --qemu "-virtfs local,path=$PWD/disk,mount_tag=disk,security_model=none" -- sh -c "
		mount -t 9p -o trans=virtio disk /mnt && opcontrol --start --session-dir=/mnt &&
		$workloads/burn 1 && opcontrol --dump && echo b >/proc/sysrq-trigger"
	has "$output" "stopped before the command ended"
	totals --session-dir=disk
	has "$header" incomplete
	[ "$(count ,burn_sixty,)" -gt 0 ]
}
