#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The tools that need no module, on this machine's own kernel.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
}

@test "operf gives 60/30/10 in a child and in a library loaded later, and ends with the screen" {
	run -5 operf -g sh -c "burn 3cpu >truth; other 3cpu library $workloads/libburn.so >library; exit 5"
	has "$output" "Samples: .*burn_sixty +burn +shares.*Next: +opreport"
	totals
	expect_60_30_10 truth burn
	expect_60_30_10 library library
}

@test "operf follows the threads of a running process, and keeps the session before" {
	operf other 0.2cpu
	burn 2 mmap >/dev/null 3>&- &
	operf --separate-thread --pid=$!
	report --by=tid
	[ "$(wc -l <rows)" = 2 ]
	report
	[ "$(count ,burn_sixty,)" -gt 0 ]
	report session:previous
	[ "$(count ,other_sixty,)" -gt 0 ]
	operf --append other 0.2cpu
	report
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
}

@test "operf keeps the samples of a command that removes the session's folder" {
	operf sh -c 'burn 0.3cpu; rm -r oprofile_data; other 0.3cpu'
	totals
	has "$header" "was removed while it was recorded"
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
}

@test "operf works for a plain user" {
	[ "$(</proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "perf events are for root here"
	as_user=()
	[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	chmod 777 .
	cp "$workloads/burn" "$top/build/bin/operf" .
	chmod a+x "$BATS_RUN_TMPDIR"
	has "$("${as_user[@]}" ./operf ./burn 0.5cpu 2>&1)" "burn_sixty"
	has "$("${as_user[@]}" ./operf -g ./burn 0.2cpu 2>&1)" "burn_sixty +burn +shares"
}

@test "a plain list is the same whether rows are merged as they are read, or not" {
	operf -g -t -c -e cpu-clock:200000 sh -c 'burn 0.3cpu syscalls & other 0.3cpu; find /usr/share -name x; wait' >/dev/null
	operf -g -t -c -e cpu-clock:200000 --append sh -c 'gzip </usr/bin/bash | gzip -d' >/dev/null
	cp -r oprofile_data whole
	# A log keeps the reader from merging. This one is empty.
	touch whole/samples/current/log.99
	list() {
		(cd "$1" && opreport --session-dir=. "${@:2}" 2>&1 | sed 's/, recorded .*//')
	}
	for options in "" -l "-l --merge=all" "-l --merge=tid,lib" "-l --merge=cpu --show-address -g" \
		"-l --merge=all --comm=find --sort=vma" "-l --merge=all -x" "-l -m all -i other_*" "-l image:*/gzip"; do
		echo "with $options:" && read -ra words <<<"$options"
		list whole "${words[@]}" >expected
		has "$(<expected)" "Stacks: .*samples"
		list oprofile_data "${words[@]}" | diff expected -
	done
}

@test "ocount counts what happened" {
	ocount -b -f counts -e context-switches,task-clock burn 0.5 nap >naps
	switches=$(awk -F, '/context-switches/ { print $2 }' counts)
	at_least 100 "$switches" "$(head -n 1 naps)"
	at_least 80 "$(head -n 1 naps)" "$switches"
	ocount -b -f counts -e task-clock burn 1cpu >truth
	at_least 95 "$(awk '{ n += $1 * 1000 } END { print n }' truth)" \
		"$(awk -F, '/task-clock/ { print $2 }' counts)"
	has "$(ocount -e page-faults true)" "Event counts \(actual\).*page-faults +[0-9]+ +100.00"
}

@test "annotation totals equal report totals, and inlined functions become frames" {
	operf -g burn 0.5cpu
	report image:burn
	for how in --source --assembly "--source --assembly"; do
		# shellcheck disable=SC2086
		[ "$(opannotate $how image:burn 2>/dev/null | margin_sum)" = "$(count .)" ]
	done
	cat >nested.c <<-END
		static inline void inner(void) { for (volatile int i = 0; i < 100000000; i++); }
		static inline void outer(void) { inner(); }
		int main(void) { outer(); }
	END
	gcc -O2 -g -o nested nested.c
	operf ./nested
	has "$(opreport --inline --format=folded 2>&1)" "main;outer .inlined.;inner .inlined. "
	has "$(opreport -d -g -x image:nested 2>&1)" "nested.c:1"
}

@test "edited source draws a warning, and an archive annotates when program and source are gone" {
	cp "$top"/tests/workloads/{burn.c,spin.h} .
	gcc -D_GNU_SOURCE -O1 -g -o mine burn.c
	operf ./mine 0.3cpu
	opannotate --source image:mine 2>warnings | grep SPINNER >expected
	run -1 grep "newer than" warnings
	touch -d "1 minute" burn.c
	has "$(opannotate --source image:mine 2>&1 >/dev/null)" "burn.c is newer than the build of mine"
	oparchive -o archive
	rm -r mine burn.c spin.h oprofile_data
	opannotate --source archive:archive image:mine | grep SPINNER | diff - expected
}

@test "debuginfod supplies what a stripped program lacks" {
	mkdir served
	cp "$workloads/burn" served
	objcopy --strip-all served/burn burn
	operf ./burn 0.3cpu
	has "$(opreport -g image:burn 2>&1)" "no source lines for .*dbgsym"
	port=$((20000 + $$ % 10000))
	debuginfod -F -p $port -d :memory: served >log 2>&1 3>&- &
	server=$!
	export DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
	await sh -c 'rm -rf cache; debuginfod-find debuginfo burn'
	rm -r cache
	run -0 opreport -g image:burn
	listed=$output
	sqlite3 oprofile_data/samples/current/profile.db "UPDATE run SET host = 'far'"
	run opannotate --source image:burn
	kill $server
	wait $server || true
	has "$listed" "burn.c:[0-9]+ .*burn_sixty"
	[ -n "$(find cache -name 'source*burn.c')" ]
	has "$output" "burn_sixty"
	rm -r cache
	[ "$(opreport -g 2>&1 | grep -c "a debuginfod server gave no answer")" = 1 ]
}

@test "gprof reads what opgprof writes" {
	operf -g burn 0.5cpu
	opgprof burn
	report image:burn
	gprof -b "$workloads/burn" gmon.out >flat
	grep -E "^ *[0-9.]+ +[0-9.]+ +$(count ,burn_sixty,).00 .*burn_sixty" flat
	grep -E "$(count ,burn_sixty,)/$(count ,burn_sixty,) +shares" flat
}

@test "a session goes to the legacy tree and back with its counts" {
	operf -g burn 0.5cpu
	report image:burn
	grep ,burn, rows | cut -d, -f1,3 >expected
	for version in 0.9.9 1.4; do
		opimport --to-legacy=$version -o tree-$version
		opimport -o $version.db tree-$version/samples/current
		for session in tree-$version/samples/current $version.db; do
			report "$session" image:burn
			grep ,burn, rows | cut -d, -f1,3 | diff - expected
			has "$(opreport -c "$session" image:burn 2>&1)" $'shares\n[0-9][^\n]*burn_sixty\n'
		done
	done
}

@test "a single old sample file is converted by the description of its machine" {
	operf burn 0.2cpu
	opimport --to-legacy=0.9.9 -o tree
	file=$(find tree -type f -path '*/burn/{dep}/*/burn/*' | head -n 1)
	opimport --abi tree/abi -o copy "$file"
	cmp copy "$file"
	sed -i 's/^little_endian 1/little_endian 0/' tree/abi
	refused "damaged, or is no sample file" opimport --abi tree/abi -o other "$file"
}

@test "operf shows CPUs apart only when asked, and refuses another kernel's file" {
	[ "$(nproc)" -gt 1 ] || skip "this needs two CPUs"
	on_both='for cpu in 0 1; do taskset -c $cpu burn 0.2cpu; done'
	operf --separate-cpu sh -c "$on_both"
	has "$(opreport 2>/dev/null)" 'cpu:0\| +cpu:1\|'
	operf sh -c "$on_both"
	run -0 --separate-stderr opreport
	lacks "$output" cpu:0
	refused "does not seem to be valid" operf --vmlinux /etc/passwd true
}

@test "ocount counts a process or a thread until it ends" {
	for list in process thread; do
		burn 0.5 >/dev/null 3>&- &
		watched=$!
		ocount --brief-format --events task-clock --separate-thread "--$list-list" $watched >counts
		IFS=, read -r tid _ nanoseconds _ < <(grep task-clock counts)
		[ "$tid" = $watched ]
		[ "$nanoseconds" -gt 0 ]
		[ "$nanoseconds" -lt 1000000000 ]
	done
	refused "no list of online CPUs" ocount --cpu-list 9999
}
