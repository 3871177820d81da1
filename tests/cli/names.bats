#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each frame gets the right name and line, from whatever form a file has them in.

load helpers
load ../stacks

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
	started=()
}

teardown() {
	[ ${#started[@]} = 0 ] || kill "${started[@]}" 2>/dev/null || true
}

record() {
	operf -g "$@" >/dev/null
}

need_namespaces() {
	unshare --mount --pid --fork --mount-proc true 2>/dev/null || skip "this needs namespaces"
}

need_kernel_names() {
	operf burn 0.1cpu syscalls 2>&1 | grep -q "_sys_\|syscall.* vmlinux" || skip "this user cannot see into the kernel"
}

# build NAME [OPTION]...: a program whose time is all on line 2, in a function that is inlined.
build() {
	cat >"$1.c" <<-END
		static inline __attribute__((always_inline)) void inlined_step(void)
		{ for (volatile int i = 0; i < 150000000; i++); }
		static __attribute__((noinline)) void hidden_loop(void) { inlined_step(); }
		int main(void) { hidden_loop(); }
	END
	gcc -O2 -g -o "$1" "$1.c" "${@:2}"
}

# expect_inlined NAME [OPTION]...
expect_inlined() {
	report -x --inline --by=line "image:$1" "${@:2}"
	at_least 95 "$(count ",$1.c:2,inlined_step .inlined.,")" "$(count .)"
	lacks "$header" "warning: .*(missing|no source lines)"
}

@test "a JIT has names in any kind of memory" {
	expect_names_in_any_memory
}

@test "a C++ name that would unfold to gigabytes stays mangled" {
	{
		echo 'template<class A, class B> struct P {}; typedef int T0;'
		seq 30 | awk '{ printf "typedef P<T%d, T%d> T%d;\n", $1 - 1, $1 - 1, $1 }'
		echo '__attribute__((noipa)) void hot(T30 *) { for (volatile int i = 0; i < 50000000; i++); }'
		echo 'int main() { hot(0); }'
	} | g++ -O1 -x c++ -o nested -
	record ./nested
	has "$(ulimit -t 5 && opreport -l)" ' _Z3hot'
}

@test "under --root, a debug link leads to that root's debug folder" {
	build linked -Wl,--build-id
	mkdir -p "root$PWD" "root/usr/lib/debug$PWD"
	objcopy --only-keep-debug linked "root/usr/lib/debug$PWD/linked.debug"
	objcopy --strip-debug "--add-gnu-debuglink=root/usr/lib/debug$PWD/linked.debug" linked
	record ./linked
	mv linked "root$PWD"
	expect_inlined linked --root=root
}

@test "a JIT has names in a container" {
	need_namespaces
	expect_names_in_container
}

@test "programs that share a build ID keep their own names" {
	make_twins
	expect_twins
}

@test "a debug file of another program with the same build ID is not used" {
	build one -Wl,--build-id=0x0011223344556677
	mkdir elsewhere
	gcc -D_GNU_SOURCE -g -Wl,--build-id=0x0011223344556677 -o elsewhere/one "$top/tests/workloads/burn.c"
	cp one unstripped
	strip one
	record ./one
	report -x --image-path=elsewhere image:one
	at_least 95 "$(count ',one\+0x[0-9a-f]*,one,')" "$(count .)"
	objcopy --strip-debug unstripped elsewhere/one
	report -x --image-path=elsewhere image:one
	at_least 95 "$(count ,hidden_loop,one,)" "$(count .)"
}

@test "a system call has the name that 64-bit programs call" {
	need_kernel_names
	expect_usual_aliases
}

@test "a stripped program is split by its unwind entries, except in the classic layouts" {
	objcopy --strip-all "$workloads/burn" libbare.so.1
	name=libbare+0x$(nm "$workloads/burn" | sed -n 's/^0*\(.*\) . burn_sixty$/\1/p')
	record ./libbare.so.1 0.5
	report
	samples=$(count ",${name/+/.},libbare.so.1,")
	at_least 25 "$samples" "$(count .)"
	[ "$(opannotate --assembly -i "$name" 2>/dev/null | margin_sum)" = "$samples" ]
	for layout in -l -d -c --xml; do
		omits 'libbare\+' opreport $layout
	done
	has "$(opreport -l 2>&1)" "libbare.so.1 +$PWD/libbare.so.1"
}

@test "--diff pairs stand-ins only within one build" {
	for name in burn other; do
		objcopy --strip-all "$workloads/$name" bare
		record ./bare 0.2cpu
		cp oprofile_data/samples/current/profile.db $name.db
	done
	has "$(opreport --diff burn.db burn.db 2>&1)" 'bare\+0x'
	omits 'bare\+0x' opreport --diff burn.db other.db
}

@test "the stubs of every linker have names" {
	echo 'int rand(void); int main(void) { for (volatile int i = 0; i < 150000000; i++); rand(); }' >stubs.c
	for options in -fuse-ld={bfd,lld,mold} "-fcf-protection -Wl,-z,ibtplt" -Wl,-z,now; do
		# shellcheck disable=SC2086
		gcc -O2 $options -o stubs stubs.c
		record ./stubs
		has "$(opannotate --assembly -i main 2>&1)" 'call +[0-9a-f]+ <rand@plt>'
	done
}

@test "MiniDebugInfo names static functions" {
	build mini
	objcopy --only-keep-debug --strip-all --keep-symbol=hidden_loop mini names
	xz names
	objcopy --strip-all --add-section .gnu_debugdata=names.xz mini
	record ./mini
	report -x image:mini
	at_least 95 "$(count ,hidden_loop,)" "$(count .)"
	echo junk >names.xz
	objcopy --update-section .gnu_debugdata=names.xz mini
	record ./mini
	has "$(opreport 2>&1)" "warning: .*mini .*MiniDebugInfo"
}

@test "split DWARF has inlined functions, and a warning says if its file is missing" {
	for version in 4 5; do
		build split -gsplit-dwarf -gdwarf-$version
		record ./split
		expect_inlined split
		rm ./*.dwo
		report -x --inline --by=line image:split
		has "$header" "warning: .*split.dwo of its split DWARF was not found"
		at_least 95 "$(count ,split.c:2,hidden_loop,)" "$(count .)"
	done
}

@test "compressed sections are read, or a warning names their form" {
	build packed
	record ./packed
	for form in zlib-gnu zlib-gabi; do
		objcopy --compress-debug-sections=$form packed
		expect_inlined packed
	done
	objcopy --compress-debug-sections=zstd packed
	expect_inlined packed 2>/dev/null || has "$header" "warning: .*packed: .*compressed with zstd"
}

@test "a dwz file is found beside the program, in an archive and through debuginfod" {
	mkdir served
	# Without the header, the dwz file has only strings.
	for header_file in /dev/null stdio.h; do
		build shared -include $header_file -fno-eliminate-unused-debug-types
		gcc -O2 -g -include $header_file -fno-eliminate-unused-debug-types -Wl,-z,now -o served/second shared.c
		dwz -m served/common.debug -M common.debug shared served/second
		record ./shared
		expect_inlined shared --image-path=served
	done
	report --inline image:shared
	has "$header" "warning: .*its dwz file common.debug was not found"
	cp served/common.debug .
	expect_inlined shared
	oparchive -o archive
	rm common.debug
	expect_inlined shared archive:archive

	port=$((20000 + $$ % 10000))
	debuginfod -F -p $port -d :memory: served >log 2>&1 3>&- &
	started+=($!)
	export DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
	await sh -c 'rm -rf cache; debuginfod-find debuginfo served/common.debug'
	rm -r cache
	expect_inlined shared
}

@test "the lines of a function that the linker dropped get no samples" {
	{
		echo 'volatile int sink; static inline void part(int n) { sink += n; } void dropped(void) {'
		seq -f 'part(%g);' 2000
		echo '}'
	} >dropped.h
	for options in -fuse-ld=bfd "-fuse-ld=lld -gdwarf-4" "-fuse-ld=bfd -gz"; do
		# shellcheck disable=SC2086
		build kept -include dropped.h -pie -ffunction-sections -Wl,--gc-sections $options
		record ./kept
		expect_inlined kept
	done
}

@test "an inlined function has a place of its own in the classic list" {
	build placed
	record ./placed
	has "$(opreport -l --debug-info --inline image:placed 2>&1)" 'placed.c:1 [^\n]*inlined_step'
}

@test "a source that is newer than its program draws a warning, though it is older than the profile" {
	build stale
	touch -d "-2 minutes" stale
	touch -d "-3 minutes" stale.c
	record ./stale
	omits "newer than" opannotate --source image:stale
	touch -d "-1 minute" stale.c
	for how in --source "--source --assembly" --json; do
		# shellcheck disable=SC2086
		has "$(opannotate $how image:stale 2>&1 >/dev/null)" "stale.c is newer than the build of stale"
	done
}

@test "operf names a BPF program that was loaded before it" {
	need_kernel_names
	bpf_load early_bird 0.01 2>/dev/null || skip "this user may not load BPF programs"
	bpf_load early_bird 2 3>&- &
	await grep -q early_bird /proc/kallsyms
	operf -g --pid=$!
	report --children
	at_least 20 "$(count ',bpf_prog_[0-9a-f]*_early_bird,.bpf.,' 3)" "$(count .)"
	[ "$(count unknown-kernel 3)" = 0 ]
}

@test "in a PID namespace, the tasks outside are not idle" {
	need_namespaces
	need_kernel_names
	inside() {
		unshare --pid --fork --mount-proc timeout --preserve-status -s INT 1.5 operf -s -c "$@" >/dev/null
		report --by=context,command,image cpu:0
		has "$header" "operf ran in a PID namespace"
	}
	taskset -c 0 odd_frames system_calls 60 3>&- &
	started+=($!)
	for stacks in "" -g; do
		inside $stacks
		[ "$(count ,idle,)" = 0 ]
		[ "$(count ',task,.outside.,vmlinux')" -gt 0 ]
		[ "$(count ',task,.outside.,.unknown')" -gt 0 ]
	done
}
