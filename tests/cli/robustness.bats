#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Models, fuzzers, and what the module asks of the kernel.

load helpers

# fuzz NAME RUNS: from the seeds in the folder "seeds".
fuzz() {
	"$top/build/checked/tests/fuzz_$1" -seed=1 -runs="$(amount "$2" $((20 * $2)))" -close_fd_mask=3 seeds
}

@test "the ring agrees with a model, with threads under TSan" {
	setarch -R ring_model
}

@test "the stream decoder survives the fuzzer" {
	mkdir seeds
	fuzz decoder 200000
}

@test "the session opener survives the fuzzer" {
	mkdir seeds
	make_session seeds/small <<<"cat;main@/bin/cat;sys_read;poll@nic 3"
	sqlite3 seeds/small 'PRAGMA page_size = 512; VACUUM'
	fuzz session 3000
}

@test "the reader of old sample files survives the fuzzer" {
	mkdir seeds
	make_session small.db <<<"cat;main@/bin/cat;work@/bin/cat 3"
	opimport --to-legacy -o tree small.db
	(cd tree/samples/current && find . -type f | while read -r file; do
		{ echo "${file#./}" && cat "$file"; } >"$BATS_TEST_TMPDIR/seeds/$((++n))"
	done)
	[ -e seeds/2 ]
	fuzz legacy 30000
}
