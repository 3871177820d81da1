#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Folded stacks, as other tools and we write them.

load helpers

@test "folded stacks are read with any line ends, and come out as they went in" {
	local stacks='cat;main;read;vfs_read_[k] 30\ncat;main;parse it 12\n\nsh;main 8' name
	printf '%b\n' "$stacks" >unix
	sed 's/$/\r/' unix >windows
	tr '\n' '\r' <unix >mac
	printf '\xef\xbb\xbf%b' "$stacks" >marked
	report -l unix
	[ "$(count ,vfs_read,) $(count ',parse it,') $(count .)" = "30 12 50" ]
	for name in unix windows mac marked; do
		diff <(opreport --format=folded $name | sort) <(sed '/^$/d; s/_\[k\]//' unix | sort)
	done
	report --children - <unix
	[ "$(count ,main, 3)" = 50 ]
	echo 'cat;main' >>unix
	refused 'line 5 of .*unix is no stack with a count' opreport unix
}

@test "each usual compression is read, from a file or a pipe" {
	echo 'cat;main 7' >plain
	for packer in gzip xz zstd bzip2; do
		$packer <plain >packed
		[ "$(opreport --format=folded packed) $($packer <plain | opreport --format=folded -)" = "cat;main 7 cat;main 7" ]
	done
	seq -f 'cat;main%g 7' 100000 | gzip | head -c 9999 >short
	refused "cannot be unpacked" opreport short
}

@test "padding and the marks of bcc and of Java's tools are no part of a name" {
	printf '%s\n' 'app; main ;run_[j];get_[i] 3' 'app;main;run_[0];get_[j];-;do_syscall_64;vfs_read 4' 'app;main;- 5' >marks
	[ "$(opreport --format=folded --mark-kernel marks | xargs)" = \
		"app;main 5 app;main;run;get 3 app;main;run;get;do_syscall_64_[k];vfs_read_[k] 4" ]
}

@test "two counts are before and after, unless a line has only one" {
	printf '%s\n' 'app;parse 30 50' 'app;emit 60 0' >pair
	report -l pair
	has "$header" "two counts.*event:before"
	[ "$(count ,parse,) $(count .)" = "50 50" ]
	report -l event:before pair
	[ "$(count ,parse,) $(count ,emit,)" = "30 60" ]
	echo 'app;main 1' >>pair
	report -l pair
	[ "$(count ',parse 30,')" = 50 ]
}

@test "fractions keep their shares" {
	printf '%s\n' 'app;a;parse 0.004' 'app;b;parse 4e-3' 'app;emit .002' >seconds
	report --by=symbol seconds
	has "$header" "multiplied by 1000"
	[ "$(count ,parse, 6) $(count ,emit, 6)" = "8 2" ]
}

@test "long commands stay apart, and deep stacks keep their roots in every report" {
	local depth format
	printf 'com.example.service.%s;run 1\n' Reader Writer >long
	report --comm=com.example.service.Writer --by=command long
	[ "$(count .) $(count ,com.example.service.Writer,)" = "1 1" ]
	for depth in 16382 200000; do
		echo "app;main;$(seq -f 'level%.0f' -s ';' $depth) 9" >deep
		report --children deep
		[ "$(count ,main, 3) $(count ",level$depth,")" = "9 9" ]
	done
	has "$header" "more than 16,384 frames"
	opimport -o deep.db deep
	for format in json folded callgrind pprof svg html; do
		opreport --format=$format -o out deep.db
	done
	opreport --callers=level200000 deep.db >out
}

@test "any names of our own export read back the same" {
	/usr/bin/python3 - >first <<-'END'
		import random
		random.seed(1)
		parts = ["#", " ", "-", "_[k]", "_[j]", "1", "2.5", ";", "\\", "\\x41", "\t", "a", "\n", "\xe4"]
		for count in range(1, 2000):
		    names = ("".join(random.choices(parts, k=random.randint(1, 3))) for _ in range(random.randint(1, 3)))
		    print(";".join("".join(f"\\x{byte:02x}" for byte in name.encode()) for name in names), count)
	END
	opreport --format=folded first >second
	opreport --format=folded second >third
	cmp second third
	diff <(opreport --format=csv -n --by=command,symbol first | sort) <(opreport --format=csv -n --by=command,symbol second | sort)
	grep -q '^#' second
}
