#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Event names, against the numbers in the vendors' manuals.

load helpers

# encodes CPU EVENT CONFIG
encodes() {
	has "$(ophelp --cpu-type="$1" --encoding "$2")" "^type=4 config=$3 "
}

@test "Nehalem's events have Intel's numbers" {
	encodes i386/nehalem CPU_CLK_UNHALTED:100000:0:1:1 0x3c
	encodes i386/nehalem LLC_MISSES:10000 0x412e
	encodes i386/nehalem br_inst_retired:10000:Near_Call 0x2c4
	encodes i386/nehalem BR_INST_RETIRED:10000:0x2:0:1 0x2c4
}

@test "family 10h's events have AMD's numbers" {
	encodes x86-64/family10 INSTRUCTION_CACHE_MISSES:10000 0x81
	encodes x86-64/family10 DATA_CACHE_MISSES:10000 0x41
	encodes x86-64/family10 L2_CACHE_MISS:1000000:7:1:1 0x77e
	encodes x86-64/family10 CPU_CLK_UNHALTED:100000 0x76
	encodes x86-64/family10 r1c0:10000 0x1c0
}

@test "generic names work on any CPU" {
	has "$(ophelp --encoding cycles:100000 Page-Faults:1)" "^type=0 config=0 .*type=1 config=0x2 "
	has "$(ophelp)" "context-switches: "
}

@test "a wrong name, mask or count gets the right ones" {
	refused "nearest names are: .*DATA_CACHE_MISSES" ophelp -c x86-64/family10 -p DATA_CACHE_MISES:10000
	refused "Invalid unit mask 4.*NEAR_CALL" ophelp -c i386/nehalem -p BR_INST_RETIRED:10000:4
	refused "500" ophelp -c x86-64/family10 -p DATA_CACHE_MISSES:3
}
