#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Random scenes; see scenes.bash. Without the hypervisor, spinlocks have a queue.
# guest: 6.12 -- --cpus 3 --icount 2 --module tests/modules/optest
# guest: (6.1) -- --cpus 3 --icount 2 --counters amd --bare-metal --module tests/modules/optest

load helpers
load scenes

@test "no holder gets more than its truth, and each lock has its total" {
	judge_scenes lock 1 7
}

@test "a chain of wake-ups leads to its root, past sleeps that hold nobody up" {
	judge_scenes chain 1 3
}

@test "a stall in any context is found, and innocent code has none" {
	judge_scenes stall 1 5
}
