#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The module's ways out when memory runs short.
# guest: (debug) -- --cpus 3 --icount 0

load helpers

@test "each allocation of set-up can fail" {
	[ -e /proc/self/fail-nth ] || skip "needs fault injection, which the kernel 'debug' has"
	for kind in failslab fail_page_alloc; do
		echo N >/sys/kernel/debug/$kind/ignore-gfp-wait
		echo 0 >/sys/kernel/debug/$kind/verbose
	done
	# The kernel prints a stack when its own allocations fail, which is no fault.
	dmesg --clear
	dmesg --console-off
	fail_each "$GUEST_MODULES/oprofile.ko" >counts
	dmesg --console-on
	# The loader warns when it cannot link a module's static keys, before that module has run.
	dmesg >log
	omits 'BUG|WARNING' sed '/WARNING.* kernel.jump_label\.c:/d' log
	sed 's/^/# /' counts >&3
}
