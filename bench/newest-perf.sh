# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The newest perf that Debian has. It needs a newer C library, so it runs from a root of its own.

newest_perf_unpack() {
	local dir=$1 needs libraries=$1/usr/lib/x86_64-linux-gnu
	debian_select amd64 trixie-backports
	debian_unpack "$dir" linux-perf
	mapfile -t needs < <(apt-cache "${apt_options[@]}" depends linux-perf | tr -d '<>' |
		awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }')
	debian_select amd64 trixie
	mapfile -t needs < <(debian_closure "${needs[@]}" | grep ^lib)
	debian_unpack "$dir" "${needs[@]}"
	printf '#!/bin/sh\nexec %q --library-path %q %q "$@"\n' "$libraries/ld-linux-x86-64.so.2" "$libraries" \
		"$dir/usr/bin/perf" >"$dir/perf"
	chmod +x "$dir/perf"
}

# Prints the path of that program.
newest_perf() {
	once "$cache/newest-perf" newest_perf_unpack "$cache/newest-perf"
	echo "$cache/newest-perf/perf"
}
