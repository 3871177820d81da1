#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Code in the kernel gets its own name, however it came and went.
# guest: 6.12 (latest) -- --cpus 2 --icount 2 --module tests/modules/optest --module tests/modules/before --module tests/modules/after

load helpers

@test "each build of a module gets its own rows, init code too, and its file is kept" {
	cp -r "$GUEST_MODULES"/{before,after} .
	opcontrol --run -- sh -c 'for build in before after before after before after; do
		insmod $build/edited.ko && rmmod edited; done'
	rm -r before after
	report
	at_least 90 "$(count ',init_work_(before|after),edited#')" "$(count ,edited)"
	[ "$(count ,init_work_before,)" -gt 20 ]
	[ "$(count ,init_work_after,)" -gt 10 ]
	[ "$(opreport 2>/dev/null | grep -c ' edited#')" = 2 ]
	has "$(opannotate --source -i init_work_after)" $'\n +[0-9]+ +[0-9.]+ +:[^\n]*(while|barrier)'
	has "$(opannotate --assembly -i init_work_before)" "call +[^ ]* ?<ktime_get>"
}

@test "a module at the address of one that has gone, or loaded before the start, is itself" {
	only_with_all
	insmod "$GUEST_MODULES/after/edited.ko"
	opcontrol --start --callgraph=8
	rmmod edited
	insmod "$GUEST_MODULES/before/edited.ko" init_ms=2000
	rmmod edited
	load_optest
	kernel_load 1 shares 500
	rmmod optest
	opcontrol --shutdown
	report
	# If a sample falls into the other build's exit, both names get their build ID.
	at_least 95 "$(count ',init_work_before,edited[,#]')" "$(count ,edited)"
	at_least 95 "$(count ',optest_(sixty|thirty|ten),optest,')" "$(count ,optest,)"
}

@test "a file of another build is not used, and both build IDs are shown" {
	opcontrol --run -- sh -c "insmod $GUEST_MODULES/after/edited.ko rounds=50 && rmmod edited"
	report -g --image-path="$GUEST_MODULES/before" image:edited
	has "$header$(opreport -g -p "$GUEST_MODULES/before" image:edited 2>&1)" \
		"another build \(build ID [0-9a-f]{40}, samples have [0-9a-f]{40}\)"
	[ "$(count 'edited.c:.*,edited_')" = 0 ]
	[ "$(count ,edited_changed,)" -gt 0 ]
	report -g --image-path="$GUEST_MODULES" image:edited
	at_least 100 "$(count 'edited.c:.*,edited_')" "$(count ,edited_)"
}

@test "sections and static twins keep their shares, under kptr_restrict=2" {
	only_with_all
	load_optest
	echo 2 >/proc/sys/kernel/kptr_restrict
	opcontrol --run -- sh -c 'echo sections 3000 >/proc/optest; cat /proc/optest >sections
		echo twins 3000 >/proc/optest; cat /proc/optest >twins'
	[ "$(</proc/sys/kernel/kptr_restrict)" = 2 ]
	echo 0 >/proc/sys/kernel/kptr_restrict
	[ "$(stat -c %a oprofile_data/samples/current/profile.db)" = 600 ]
	report
	expect_shares 3 sections "$(count ,optest_sixty,)" "$(count ,optest_unlikely,)" \
		"$(count ,optest_custom,)"
	mapfile -t twins < <(grep ,twin@ rows | cut -d, -f1)
	expect_shares 3 twins "${twins[@]}"
	has "$(opreport --callers=optest_custom)" vfs_write
	report -g --image-path="$GUEST_MODULES" -i optest_custom,optest_unlikely
	at_least 100 "$(count 'optest.h:|spin.c:')" "$(count .)"
}

@test "compressed and split modules annotate like plain ones" {
	only_with_all
	opcontrol --run -- sh -c "insmod $GUEST_MODULES/before/edited.ko rounds=30 && rmmod edited"
	mkdir plain gzip xz zstd split
	for dir in plain gzip xz zstd; do
		cp "$GUEST_MODULES/before/edited.ko" $dir
		[ $dir = plain ] || $dir -q $dir/edited.ko
	done
	rm -f zstd/edited.ko
	objcopy --only-keep-debug plain/edited.ko split/edited.ko.debug
	objcopy --strip-debug plain/edited.ko split/edited.ko
	for dir in plain gzip xz zstd split; do
		opannotate --source --assembly -p $dir image:edited | grep -E '^ +[0-9]+ ' >$dir.txt
		cmp plain.txt $dir.txt
	done
	report image:edited
	[ "$(awk '{ n += $1 } END { print n }' plain.txt)" = "$(count .)" ]
}

@test "BPF programs that follow each other keep their own samples" {
	opcontrol --run -- sh -c 'bpf_load first 1; bpf_load second 1'
	report --children
	[ "$(count ',bpf_prog_[0-9a-f]*_first,' 3)" -gt 0 ]
	[ "$(count ',bpf_prog_[0-9a-f]*_second,' 3)" -gt 0 ]
	at_least 99.5 "$(($(count .) - $(count ',.unknown.,.(kernel|bpf)')))" "$(count .)"
	judges_shares || return 0
	at_least 50 "$(count _first, 3)" "$(count _second, 3)"
	at_least 50 "$(count _second, 3)" "$(count _first, 3)"
}

@test "a BPF trampoline has a name" {
	only_with_all
	[ -e /sys/kernel/btf/vmlinux ] || skip "this kernel has no BTF, which trampolines need"
	opcontrol --run -- bpf_load traced 0.5 fentry
	has "$(opreport --format=folded 2>&1)" "bpf_trampoline_[0-9]+;bpf_prog_[0-9a-f]+_traced"
}

@test "an ftrace trampoline has a name" {
	only_with_all
	echo __task_pid_nr_ns >/sys/kernel/tracing/set_ftrace_filter
	opcontrol --run -- sh -c "echo function >/sys/kernel/tracing/current_tracer
		burn $(! is_slow_kernel && echo 1 || echo 10) syscalls; echo nop >/sys/kernel/tracing/current_tracer"
	report --comm=burn --kernel-only --children
	[ "$(count ,ftrace_trampoline, 3)" -gt 0 ]
	report --comm=burn --kernel-only
	# Beside KASAN's checks, the trampoline's own few instructions may get no sample.
	! judges_shares || [ "$(count ,ftrace_trampoline,)" -gt 0 ]
	at_least 99.5 "$(($(count .) - $(count ,.unknown.,)))" "$(count .)"
}

@test "a module of the distribution is found where it is installed" {
	[ -e /sys/module/9pnet/initstate ] || skip "this kernel has no modules of its own"
	# As it loads, it times its functions for a fixed number of ticks.
	opcontrol --run -- modprobe raid6_pq
	has "$(opannotate --assembly --threshold=5 image:raid6_pq)" "raid6_pq.ko.*<raid6_[a-z0-9_]*>:"
}

RANDOM_LOAD='timeout 0.5 dd if=/dev/urandom of=/dev/null bs=64k || :'

needs_kcore() {
	[ -e /proc/kcore ] || skip "this kernel has no /proc/kcore"
}

@test "the kernel, a module and a BPF program are annotated without their files" {
	needs_kcore
	load_optest
	opcontrol --run --sampler=timer --frequency=5000 -- sh -c "$RANDOM_LOAD; echo shares 1200 >/proc/optest; bpf_load spinner 1.2"
	rmmod optest
	omits "no machine code" opannotate --assembly --kernel-only --threshold=1
	omits "not saved" opreport
	code=$(opannotate --assembly -i chacha_permute,chacha_block_generic)
	has "$code" "as it ran.*j[a-z]+ +[0-9a-f]+ <chacha_permute\+0x"
	has "$code" "call +<chacha_permute>"
	# The file has a call of __fentry__ here.
	has "$code" "<chacha_permute>:[^:]*:[^:]*:[^:]*:"$'\t'"nop"
	report -i chacha_permute,chacha_block_generic
	[ "$(margin_sum <<<"$code")" = "$(count .)" ]
	has "$(opannotate --assembly image:optest)" "as it ran.*jne +[0-9a-f]+ <optest_sixty\+0x"
	has "$(opannotate --assembly -i 'bpf_prog_*_spinner')" "as it ran.*leave"
	has "$(opannotate --assembly --kernel-only)" "no code was kept for so few samples"
	omits "another build" opannotate --source --assembly -i chacha_permute
	opimport -o copy oprofile_data/samples/current
	[ "$(opannotate --assembly -i chacha_permute,chacha_block_generic copy | grep -c $':\t')" = "$(grep -c $':\t' <<<"$code")" ]
}

@test "operf, a dump and an incident have the kernel's code too" {
	needs_kcore
	operf sh -c "$RANDOM_LOAD"
	has "$(opannotate --assembly -i chacha_block_generic)" "call +<chacha_permute>"
	rm -r oprofile_data
	opcontrol --start --keep=1
	sh -c "$RANDOM_LOAD"
	opcontrol --dump
	sleep 2
	sh -c "$RANDOM_LOAD"
	opcontrol --dump
	has "$(opannotate --assembly -i chacha_block_generic)" "call +<chacha_permute>"
	sleep 2
	background dd if=/dev/urandom of=/dev/null bs=64k
	opcontrol --snapshot=late
	has "$(opannotate --assembly -i chacha_block_generic session:late)" "call +<chacha_permute>"
}

@test "a function with a kprobe in it is not kept, and under lockdown none is" {
	needs_kcore
	load_optest
	echo "p:ours chacha_permute+5" >/sys/kernel/tracing/kprobe_events
	echo 1 >/sys/kernel/tracing/events/kprobes/ours/enable
	opcontrol --run -- sh -c "$RANDOM_LOAD"
	echo 0 >/sys/kernel/tracing/events/kprobes/ours/enable
	echo >/sys/kernel/tracing/kprobe_events
	refused "no machine code for vmlinux" opannotate --assembly -i chacha_permute
	has "$(opannotate --assembly -i chacha_block_generic)" "as it ran"
	# Lockdown itself would last until the next boot. All that we see of it is a refusal here.
	unshare --mount sh -c "mount --bind /dev/null /proc/kcore; opcontrol --run -- sh -c '$RANDOM_LOAD; echo shares 300 >/proc/optest'"
	refused "no machine code for vmlinux: .*lockdown" opannotate --assembly -i chacha_block_generic
	has "$(opreport 2>&1)" "the file of the module optest was not saved"
}
