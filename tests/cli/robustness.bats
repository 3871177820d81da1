#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Models, fuzzers, and what the module asks of the kernel.
# needs: no fast host

load helpers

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

@test "the reader of perf.data survives the fuzzer" {
	need_perf_events
	mkdir seeds
	for name in kernel losses newest late_fields off_cpu oversized; do
		/usr/bin/python3 -B "$BATS_TEST_DIRNAME/perf_file.py" $name >seeds/$name.data
	done
	HOME=$PWD perf record --quiet --no-bpf-event -e cpu-clock -o seeds/file -g -F 100 --no-buildid -- burn 0.05cpu >/dev/null
	echo 'cat;main;vfs_read_[k] 30' >seeds/folded
	awk 'NR % 1000 == 0 || $3 ~ /^_[se]?text$/' /proc/kallsyms >kallsyms
	fuzz session 10000
}

@test "the reader of logs survives the fuzzer" {
	need_perf_events
	mkdir seeds
	operf -g --unwind=fp -F 50 sh -c 'burn 0.2cpu; sleep 0.9; kill -KILL $PPID' || true
	cp oprofile_data/samples/current/log.1 seeds
	operf --off-cpu --unwind=fp -F 10 sh -c 'sleep 0.1; sleep 0.9; kill -KILL $PPID' || true
	cp oprofile_data/samples/current/log.1 seeds/waits
	fuzz log 1000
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

@test "the builder of unwind tables survives the fuzzer" {
	mkdir seeds
	# Small files, so that the fuzzer's changes hit the parts that matter.
	cat >small.c <<-END
		void other(void *, void *);
		void work(int n) { _Alignas(64) char room[64]; if (n) other(room, __builtin_alloca(n)); }
	END
	for compiler in gcc aarch64-linux-gnu-gcc; do
		$compiler -O2 -s -shared -fPIC -nostdlib -Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro \
			-o seeds/$compiler small.c
	done
	fuzz unwind_table 30000
}

@test "the walker of unwind tables survives the fuzzer" {
	mkdir seeds
	fuzz unwind_step 300000
}
