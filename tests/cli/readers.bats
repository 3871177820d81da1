#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The processes that read profiled files for operf do bounded work, whatever the file is.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
}

@test "a JIT's sparse file of 2 TiB is one image, and is not read through" {
	# Where the kernel does not let operf open a memory file, it has only the name.
	[ -r "$(find /proc/$$/map_files -mindepth 1 -print -quit)" ] || skip "this needs root's rights"
	operf sh -c 'two_views 2048 2400 25 &
		until opreport 2>&1 | grep -q "^warning.*two_views has no function names" || ! kill -0 $!; do
			sleep 0.2
		done
		kill $!'
	report --by=image
	has "$header" "two_views has no function names: it is not an ELF file"
	lacks "$header" "in time|it changed"
	[ "$(grep -c memfd:two_views rows)" = 1 ]
}

@test "a program without a build ID has its names, even with a sparse tail of 1 TiB" {
	objcopy --remove-section=.note.gnu.build-id "$workloads/burn" padded
	truncate -s 1T padded || skip "this filesystem has no such files"
	operf ./padded 0.3cpu
	report
	[ "$(count ,burn_sixty,padded,)" -gt 0 ]
}

@test "a JIT's map of any size is refused with a note" {
	# The JIT's own descriptor writes at the start, and leaves the size alone.
	operf sh -c 'toy_jit & echo $! >pid
		until [ -s /tmp/perf-$!.map ]; do sleep 0.05; done
		truncate -s 1T /tmp/perf-$!.map; wait'
	rm "/tmp/perf-$(<pid).map"
	report
	has "$header" "map is larger than 256 MiB"
}

@test "a lease on a file does not make its reader wait" {
	cat >leased.py <<-'END'
		import ctypes, fcntl, mmap, os, signal, time
		signal.signal(signal.SIGIO, signal.SIG_IGN)
		file = os.open("code", os.O_RDWR | os.O_CREAT)
		os.write(file, bytes.fromhex("48ffcf75fbc3"))  # 1: dec %rdi; jnz 1b; ret
		fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
		code = mmap.mmap(file, 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
		spin = ctypes.CFUNCTYPE(None, ctypes.c_long)(ctypes.addressof(ctypes.c_char.from_buffer(code)))
		while fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_WRLCK and time.process_time() < 20:
		    spin(1000000)
	END
	operf /usr/bin/python3 leased.py
	report
	has "$header" "code has no function names: it cannot be read"
}

@test "root in a user namespace gets names" {
	unshare -r ocount -e task-clock true >/dev/null || skip "user namespaces cannot profile here"
	unshare -r operf burn 0.3cpu
	report
	[ "$(count ,burn_sixty,burn,)" -gt 0 ]
}
