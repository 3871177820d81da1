# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What every script needs: the top of the tree, the cache, and messages.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${OPROFILE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oprofile-ng}
# As the installed opguest, this has no sources of the programs, and must not change the machine.
installed=$([ -d "$top/tools" ] || echo yes)
export top cache installed

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit "${failure_status:-1}"
}

# quietly WHAT COMMAND...: show COMMAND's output only if it fails.
quietly() {
	local what=$1 output
	shift
	output=$("$@" 2>&1) && return
	tail -n 40 <<<"$output" >&2
	die "cannot $what"
}

# once DIR COMMAND...: run COMMAND to fill DIR, unless an earlier call completed.
once() {
	local dir=$1
	shift
	mkdir -p "${dir%/*}"
	(
		flock 9
		[ -e "$dir/.complete" ] && exit
		rm -rf "$dir"
		mkdir "$dir"
		"$@" 9>&-
		touch "$dir/.complete"
	) 9>"$dir.lock"
}
