#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What can happen to a whole machine during a profile.
# kernels: (6.12)

load helpers

# On "-M pc", QEMU 7.2's emulator now and then corrupts a CPU's flags as a resume brings the other
# CPUs back. That ends in a double fault, with or without our module. So that guest has only one.
@test "sampling goes on after a suspend to memory" {
	for machine in "-M q35" "-M pc,hpet=off -smp 1"; do
		guest --timeout 300 --qemu "$machine" --module "$top/tests/modules/optest" -- \
			sh "$top/tests/boots/suspend.sh" "$workloads/burn"
	done
}

@test "the first CPU's counters go on after a suspend to memory" {
	guest --timeout 300 --counters amd --module "$top/tests/modules/optest" -- \
		sh "$top/tests/boots/suspend.sh" "$workloads/burn"
}

@test "a reset in mid-session leaves all but its last second" {
	mkdir disk
	run -125 guest --qemu "-virtfs local,path=$PWD/disk,mount_tag=disk,security_model=none" -- sh -c "
		mount -t 9p -o trans=virtio disk /mnt && opcontrol --start --session-dir=/mnt &&
		$workloads/burn 1 && sleep 3 && echo b >/proc/sysrq-trigger"
	has "$output" "stopped before the command ended"
	totals --session-dir=disk
	has "$header" incomplete
	[ "$(count ,burn_sixty,)" -gt 0 ]
}
