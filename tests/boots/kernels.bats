#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Sessions that are read on another machine, and checks against tools that we did not write.
# needs: no fast host

load helpers

SESSION=oprofile_data/samples/current/profile.db

# symbols FILE: "name offset" for some functions that every boot has.
symbols() {
	sqlite3 "$1" "SELECT DISTINCT name, address FROM symbol
		WHERE name IN ('do_syscall_64', '__task_pid_nr_ns') ORDER BY 1"
}

# Each kernel address of the session becomes one sample of a command that is named after it.
one_sample_each() {
	sqlite3 $SESSION "DELETE FROM packed_sample; DELETE FROM task; UPDATE frame SET caller = NULL;
		CREATE TEMP TABLE chosen AS SELECT min(stack) AS stack, address FROM stacks
			WHERE image = 'vmlinux' AND function <> '[unknown]' GROUP BY address;
		INSERT INTO task SELECT rowid, address, NULL, 1, rowid, 0, NULL FROM chosen;
		INSERT INTO packed_sample(first, size, frame, task, event, cpu, flags, count)
			SELECT rowid, 1, stack, rowid, 1, 0, 0, 1 FROM chosen;
		UPDATE run SET taken = (SELECT count(*) FROM chosen); DELETE FROM loss"
}

@test "two randomised boots and one without KASLR give the same names and offsets" {
	only_with_all
	for option in kaslr kaslr nokaslr; do
		guest --append $option -- opcontrol --run -- "$workloads/burn" 0.5 syscalls
		symbols $SESSION >>seen
	done
	[ "$(sort seen | uniq -c | grep -c '^ *3 ')" = 2 ]
	report
	[ "$(count ,do_syscall_64,vmlinux,)" -gt 0 ]
	refused "not the profiled kernel \(build ID [0-9a-f]+, samples have [0-9a-f]+\)" \
		opreport -l --vmlinux="$workloads/burn"
	has "$(opreport -g --kernel-only 2>&1 >/dev/null)" "install linux-image-6.12.*-dbg"
}

@test "the code that two boots leave in their sessions is the same" {
	# Only hot code is kept, so the number of samples must not depend on the host.
	for boot in 1 2; do
		guest --icount 2 --counters amd --append sysctl.kernel.perf_cpu_time_max_percent=0 -- \
			opcontrol --run --frequency=4000 -- stress-ng --temp-path /dev/shm --timeout 1 --fork 1 --dir 1 --sock 1
		opannotate --assembly --objdump-params=--show-raw-insn image:vmlinux | sed -n 's/^[^:]*: *\([0-9a-f]*:\t\)/\1/p' | sort >$boot.txt
	done
	join -t $'\t' 1.txt 2.txt >both
	echo "# $(wc -l <both) instructions are in both" >&3
	[ "$(wc -l <both)" -gt 3000 ]
	grep -q '# <[a-z_]*>' both
	different=$(awk -F '\t' '$2 != $4 || $3 != $5' both)
	[ -z "$different" ] || fail "$different"
}

@test "arm64 code is annotated on this machine" {
	aarch64-linux-gnu-gcc -D_GNU_SOURCE -static -O1 -g -o burn "$top/tests/workloads/burn.c" 2>/dev/null
	# By the clock of a busy host, interrupts take so long that the guest's kernel throttles them.
	guest --kernel arm64 --icount 2 --module "$top/tests/modules/before" --module "$top/tests/modules/optest" -- sh -c '
		cp $GUEST_MODULES/edited.ko . && insmod $GUEST_MODULES/optest.ko &&
		opcontrol --run -- sh -c "insmod edited.ko init_ms=300; echo stall-preempt 1 >/proc/optest; ./burn 0.5"'
	# The session is another machine's, so only the sources below the working directory are read.
	cd "$top"
	local session=--session-dir=$OLDPWD/oprofile_data
	has "$(opannotate "$session" --source --assembly -i init_work_before)" "while.*bl\s+[^ ]* ?<ktime_get>"
	has "$(opannotate "$session" --assembly image:vmlinux)" "as it ran.*bl\s+<[a-z_]+>"
	# A module is too far from the kernel for a branch, so it calls through a stub.
	has "$(opannotate "$session" --assembly -i optest_stay)" "as it ran.*bl\s+<ktime_get>"
	has "$(opannotate "$session" --source --assembly -i burn_sixty)" "SPINNER.*:\s+ldr\s+x"
}

@test "functions, lines and inline chains agree with llvm-symbolizer on Debian's vmlinux" {
	only_with_all
	vmlinux=$(in_library kernel_debug_file 6.12)
	guest -- opcontrol --run --frequency=2000 -- \
		stress-ng --temp-path /dev/shm --timeout 25 --fork 1 --mmap 1 --sock 1 --dir 1 --pipe 1
	one_sample_each
	opreport --vmlinux="$vmlinux" --by=command,line -f --format=json >lines.json
	opreport --vmlinux="$vmlinux" --inline --format=folded >chains
	"$top/tests/boots/compare_lines.py" "$vmlinux" lines.json chains >&3
	report --vmlinux="$vmlinux" -i __handle_mm_fault
	[ "$(opannotate --source --assembly --vmlinux="$vmlinux" -i __handle_mm_fault | margin_sum)" = "$(count .)" ]
	strace -f -o calls -e trace=execve opreport -g --vmlinux="$vmlinux" >/dev/null
	[ "$(grep -c execve calls)" = 1 ]
}

@test "the timer and perf agree on the top ten functions" {
	only_with_all
	load="fio --name=read --directory=/dev/shm --size=64m --rw=randread --time_based --runtime=10"
	# Both watch one run. Unless perf sorts by command, it keeps or drops a function's row whole.
	guest --icount 2 -- sh -c "opcontrol --run --sampler=timer -- \
		perf record -q -e cpu-clock -F 1000 -a -g -o /run/perf.data -- $load >/dev/null
		perf report -i /run/perf.data --stdio --no-children -g none --sort=comm,symbol -n \
			--comms=fio --percentage=relative -t , 2>/dev/null" >perf.txt
	report --comm=fio
	# Of a function's aliases, each tool takes its own. perf has no stand-ins.
	awk -F, 'function plain(name) { gsub(/^\[.\] |@.*| +$/, "", name)
			gsub(/^(_|GI_|libc_|vdso_)+|64$/, "", name); return name }
		NR == FNR { perf[plain($3)] += $1; next }
		$3 !~ /^\[unknown\]$|\+0x/ { name = plain($3); if (!ours[name]) top[++n] = name; ours[name] += $2 }
		END {
			for (i = 1; i <= 10; i++) {
				printf "# %s %.2f/%.2f\n", top[i], ours[top[i]], perf[top[i]]
				bad += !perf[top[i]] || (ours[top[i]] - perf[top[i]]) ^ 2 > 9
			}
			exit bad
		}' perf.txt rows >&3
}
