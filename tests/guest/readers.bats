#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The processes that read files for a recorder are few, stay out of the way, and end with it.
# guest: 6.12 (6.1-debug) -- --cpus 2 --module tests/modules/optest --module tests/modules/before --module tests/modules/after

load helpers

session=/var/lib/oprofile/samples/current/profile.db

# The process that forks the daemon's readers.
server_pid() {
	pgrep -x -P "$(daemon_pid)" opinspect
}

# The server counts too. A zombie has ended.
living_readers() {
	ps -C opinspect -o ni=,stat= | awk '$2 !~ /^Z/ { print $1 }' | xargs
}

readers_are() {
	[ "$(living_readers)" = "$1" ]
}

await_readers() {
	await readers_are "$1" || fail "$(ps -C opinspect -o pid,ppid,ni,stat,wchan:24)"
}

# trace_server OPTION...: strace writes to the file "trace".
trace_server() {
	background strace -o trace "$@" -p "$(server_pid)"
	await grep -E 'TracerPid:\s*[1-9]' "/proc/$(server_pid)/status"
}

# Puts six programs in the new working directory, and hides that under a mount that hangs. A reader
# hangs when it enters a program's folder.
enter_hung_folder() {
	grep -q fuse /proc/filesystems || modprobe fuse
	hung=$(mktemp -d /run/hung.XXX)
	mount -t tmpfs tmpfs "$hung"
	cd "$hung" || return
	# A new shell would check this path.
	export -n PWD
	# With one build ID, operf would read only one of them.
	objcopy --remove-section=.note.gnu.build-id "$workloads/burn" program1
	for i in 2 3 4 5 6; do cp program1 program$i; done
	background mirror_fs "$workloads/burn" "$hung"
	await test -e "$hung/program"
	kill -STOP $!
}

run_hung_programs='for program in ./program?; do $program 0.1; done >/dev/null'

daemon_kib() {
	awk '/^RssAnon/ { print $2 }' "/proc/$(daemon_pid)/status"
}

# It normally takes some ten seconds to put huge pages into the holes of a heap.
hurry_khugepaged() {
	local pause=/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs usual
	[ -e $pause ] || return 0
	usual=$(<$pause)
	echo 10 >$pause
	sleep 2
	echo "$usual" >$pause
}

# The table also has the kept code of functions, which is no ELF file.
saved_files() {
	sqlite3 $session "SELECT count(*) FROM file WHERE build_id NOT LIKE 'code:%'"
}

@test "a JIT's sparse file that changes with each page is one image, and leaves no reader" {
	opcontrol --run -- two_views 2048 40 25
	await_readers ""
	[ "$(sqlite3 oprofile_data/samples/current/profile.db "SELECT count(DISTINCT identity),
		min(length(identity)) > 0 FROM image WHERE path LIKE '%memfd:two_views'")" = "1|1" ]
	report
	has "$header" "two_views has no function names: it is not an ELF file"
	lacks "$header" "in time|it changed"
}

@test "a mount that hangs gets two readers at low priority, which die with a killed daemon" {
	opcontrol --start
	enter_hung_folder
	sh -c "$run_hung_programs"
	cd "$BATS_TEST_TMPDIR"
	other 0.3
	opcontrol --stop
	await_readers "10 10 10"
	report
	[ "$(count ,other_sixty,)" -gt 0 ]
	[ "$(count ',program[1-6],')" -gt 0 ]
	kill -KILL "$(daemon_pid)"
	await_readers ""
}

@test "operf's readers are as few, and die when operf or their server is killed" {
	enter_hung_folder
	for victim in operf opinspect; do
		# The programs stay, as operf would look for one that has ended by its path, and hang.
		background operf --session-dir="$BATS_TEST_TMPDIR/$victim" sh -c "
			for n in 1 2 3; do nice -n 19 ./program\$n 600 & all=\"\$all \$!\"; done
			echo \$all >ran-$victim; wait"
		recorder=$!
		await test -s ran-$victim
		read -ra programs <ran-$victim
		started+=("${programs[@]}")
		await_readers "10 10 10"
		if [ $victim = operf ]; then
			kill -KILL $recorder
		else
			# If it ran, it would start another server.
			kill -STOP $recorder
			kill -KILL "$(pgrep -x -P $recorder opinspect)"
		fi
		await_readers ""
		kill -KILL "${programs[@]}"
	done
}

@test "names go on after forks have failed, and after the readers' server was killed" {
	opcontrol --start
	trace_server -e trace=clone -e inject=clone:error=EAGAIN:when=1..3
	burn 0.3
	opcontrol --dump
	[ "$(grep -c INJECTED trace)" = 3 ]
	# A file that is being read at that moment would lose its names.
	opcontrol --stop
	kill -KILL "$(server_pid)"
	opcontrol --start
	other 0.3
	opcontrol --shutdown
	report
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
}

cpu1_has_samples() {
	[ "$(</dev/oprofile/stats/cpu1/sample_received)" -ge "$1" ]
}

# burn_until_sampled LIBRARY: a fixed time would not do, as a busy host can take all of it.
burn_until_sampled() {
	background taskset -c 1 burn 3600 library "./$1"
	await grep "$1" /proc/$!/maps
	await cpu1_has_samples $(($(</dev/oprofile/stats/cpu1/sample_received) + 50))
	kill $!
	wait $! || true
}

@test "the daemon lets go of idle symbols, and still names a deleted library that runs again" {
	# One name of 2 MiB makes a large table.
	printf -- '--add-symbol %s=.text:0,function' "$(head -c 2M /dev/zero | tr '\0' x)" >arguments
	objcopy @arguments --remove-section=.note.gnu.build-id "$workloads/libburn.so" large.so
	opcontrol --start
	at_start=$(daemon_kib)
	cp large.so build0.so
	background burn 3600 library ./large.so
	sleeper=$!
	await grep large.so /proc/$sleeper/maps
	rm large.so
	opcontrol --reset
	await sh -c "opcontrol --dump; sqlite3 $session 'SELECT * FROM functions' | grep library_sixty"
	kill -STOP $sleeper
	for i in $(seq 12); do
		cp build$((i - 1)).so "build$i.so"
		rm build$((i - 1)).so
		burn_until_sampled "build$i.so"
	done
	opcontrol --stop
	opcontrol --dump
	[ $(($(daemon_kib) - at_start)) -lt 16000 ]
	report
	[ "$(cut -d, -f3,4 rows | grep '^library_.*,build' | cut -d, -f2 | sort -u | wc -l)" = 12 ]
	opcontrol --reset
	hurry_khugepaged
	[ "$(awk '/^AnonHugePages/ { print $2 }' "/proc/$(daemon_pid)/smaps_rollup")" = 0 ]
	[ $(($(daemon_kib) - at_start)) -lt 4000 ]
	opcontrol --start
	kill -CONT $sleeper
	await sh -c "opcontrol --dump; sqlite3 $session 'SELECT * FROM images' | grep large.so"
	opcontrol --shutdown
	report
	at_least 90 "$(count ',library_[a-z]*,large.so,')" "$(count ,large.so,)"
}

@test "a JIT that has ended keeps its names, and is not asked again" {
	opcontrol --start
	background toy_jit
	jit=$!
	await sh -c "opcontrol --dump; sqlite3 $session 'SELECT * FROM functions' | grep jit_alone"
	wait $jit
	opcontrol --stop
	trace_server -e trace=clone
	opcontrol --dump
	opcontrol --dump
	[ "$(grep -c clone trace)" = 0 ]
	report
	[ "$(count ,jit_alone,)" -gt 0 ]
	[ "$(count ,.ambiguous)" -gt 0 ]
}

@test "one walk finds all modules, after the sampling, and --image-path spares the rest" {
	mkdir -p named/deep elsewhere
	cp "$GUEST_MODULES"/{optest.ko,after/edited.ko} named/deep
	opcontrol --start --image-path=named
	trace_server -f -e trace=openat2
	load_optest
	kernel_load 1 shares 300
	insmod named/deep/edited.ko rounds=30
	rmmod edited optest
	opcontrol --dump
	[ "$(grep -c deep trace)" = 0 ]
	opcontrol --stop
	[ "$(saved_files)" = 2 ]
	opcontrol --shutdown
	[ "$(grep -c deep trace)" = 1 ]
	[ "$(grep -c elsewhere trace)" = 0 ]
}

@test "a module that is rebuilt during the run has both files saved, and a missing one a note" {
	mkdir -p drivers/mine
	echo drivers/mine/edited.o >modules.order
	opcontrol --start
	files=0
	for build in before after; do
		cp "$GUEST_MODULES/$build/edited.ko" drivers/mine
		insmod drivers/mine/edited.ko rounds=30
		rmmod edited
		opcontrol --dump
		rm drivers/mine/edited.ko
		[ "$(saved_files)" = $((++files)) ]
	done
	load_optest
	[ ! -e /proc/kcore ] || mount --bind /dev/null /proc/kcore
	kernel_load 1 shares 300
	rmmod optest
	opcontrol --shutdown
	[ ! -e /proc/kcore ] || umount /proc/kcore
	report
	has "$header" "warning: the file of the module optest was not saved: it was not found; .*--image-path"
	[ "$(grep -c 'was not saved' <<<"$header")" = 1 ]
}
