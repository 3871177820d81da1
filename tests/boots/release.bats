#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The exit statuses of release 2.0.0 that need the emulator.

load helpers

@test "an emulator that fails gives the status 124" {
	run -124 guest --qemu -no-such-option -- true
	has "$output" "the guest did not boot"
}
