#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# make install, and what it installs.

load helpers

setup_file() {
	export staged=$BATS_FILE_TMPDIR/usr
	make -s -C "$top" install prefix="$staged" >/dev/null
}

# completed LINE: what Tab offers at its end.
completed() {
	# shellcheck source=packaging/completion.bash
	. "$staged/share/bash-completion/completions/opreport"
	COMP_LINE=$1 COMP_POINT=${#1}
	_oprofile "${1%% *}"
	echo "${COMPREPLY[*]}"
}

@test "every command has a man page with its options, examples, exit status and files" {
	for command in "$staged"/bin/*; do
		page=$(MANWIDTH=200 man --warnings -l "$staged/share/man/man1/${command##*/}.1" 2>errors)
		[ ! -s errors ]
		for part in EXAMPLES "EXIT STATUS" FILES $("$command" --help=all 2>&1 | grep -oE -- '--[a-z-]+'); do
			has "$page" "$part"
		done
		has "$("$command" --version)" "$(sed -n '1s/.*(\(.*\)).*/\1/p' "$top/debian/changelog")"
	done
}

@test "bash completes options, events and sessions" {
	mkdir -p oprofile_data/samples/{before,'be$(x)'}
	[ "$(completed 'opreport --calle')" = "--callers= --callees=" ]
	[ "$(completed 'opcontrol --sampler=n')" = nmi-timer ]
	[ "$(completed 'opcontrol --event=page-f')" = page-faults ]
	[ "$(completed 'operf -e context')" = context-switches ]
	[ "$(completed 'opannotate session:bef')" = before ]
	[ "$(completed 'opreport --diff be$')" = 'be\$\(x\)' ]
}

@test "systemd accepts the units" {
	[ -z "$(systemd-analyze verify --man=no "$staged"/lib/systemd/system/oprofile{.service,-push.service,-push.timer} 2>&1)" ]
}

@test "uninstall removes all that install put under DESTDIR" {
	make -s -C "$top" install dkms_install DESTDIR="$PWD/root" prefix=/opt/x
	[ -x root/opt/x/bin/opguest ]
	make -s -C "$top" uninstall dkms_uninstall DESTDIR="$PWD/root" prefix=/opt/x
	[ -z "$(find root ! -type d)" ]
}

@test "the messages in the troubleshooting table exist" {
	sed -n 's/^| \(`[^|]*\) |.*/\1/p' "$top/docs/troubleshooting.md" | grep -o '`[^`]*`' | tr -d '`' >messages
	[ "$(wc -l <messages)" -gt 15 ]
	while read -r message; do
		grep -rqF -- "${message#holds }" "$top"/{lib,libdb,tools,daemon,kmod,scripts} || fail "no '$message'"
	done <messages
}

@test "the installed opguest names missing packages, and installs none" {
	mkdir bin
	printf '#!/bin/sh\n' >bin/dpkg-query
	printf '#!/bin/sh\n[ "$1" = indextargets ] || touch "%s/installed"\n' "$PWD" >bin/apt-get
	mkdir tree && touch tree/.config
	chmod +x bin/*
	PATH=$PWD/bin:$PATH run -125 "$staged/bin/opguest" --kernel tree -- true
	has "$output" 'run: sudo apt install .*qemu-system-x86'
	PATH=$PWD/bin:$PATH run -125 "$staged/bin/opguest" --kernel 6.12 -- true
	has "$output" 'needs the apt sources of Debian 12 or 13; give --kernel=running'
	[ ! -e installed ]
}

@test "make names all the headers that it lacks" {
	mkdir empty
	run -1 "$top/packaging/check-libraries" gcc -nostdinc -Iempty
	has "$output" 'lacks: sqlite3.h .* demangle.h dis-asm.h'
}
