#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# With a platform timer as its clock, nmi-timer is right although no CPU is idle.
# needs: an idle host, for the guests that go by its clock
# guest: 6.1 -- --cpus 1 --icount 2 --qemu "-M hpet=off" --module tests/modules/optest
# guest: 6.12 -- --cpus 4 --icount 2 --module tests/modules/optest
# guest: (latest) -- --cpus 1 --icount 2 --module tests/modules/optest
# guest: (6.12) -- --cpus 1 --icount 2 --qemu "-M pc" --module tests/modules/optest
# guest: (latest) -- --cpus 1 --icount 2 --qemu "-M pc,hpet=off" --module tests/modules/optest
# guest: (6.1) -- --cpus 2 --qemu "-M hpet=off" --module tests/modules/optest
# guest: (latest) -- --cpus 2 --qemu "-M pc" --module tests/modules/optest
# guest: (6.12) -- --cpus 4 --module tests/modules/optest
# guest: (6.1) -- --cpus 4 --qemu "-M pc,hpet=off" --module tests/modules/optest

load helpers

@test "holder, outside and spinner are right with every CPU contending" {
	cpus=$(nproc --all)
	load_optest
	opcontrol --run --frequency=2000 --image-path="$GUEST_MODULES" -- sh -c "
		for cpu in \$(seq 0 $((cpus - 1))); do
			taskset -c \$cpu sh -c 'echo contend 5000 >/proc/optest' &
		done; wait"
	report --children
	has "$header" "Sampler: +nmi-timer.*Clock: +$(platform_timer)"$'\n'
	lacks "$header" "irqs-off unknown|the pacer"
	expect_shares $((cpus == 1 ? 2 : 5)) /proc/optest "$(count ,optest_inside, 3)" \
		"$(count ,optest_outside, 3)" "$(count ,_raw_spin_lock_irqsave, 3)"
}
