#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Sessions of OProfile 0.9.9 and 1.4, against what its own tools printed for them. The data is not
# part of the project; OPROFILE_LEGACY_DATA names its folder.

load helpers

unpack() {
	[ -d "${OPROFILE_LEGACY_DATA:-}" ] || skip "OPROFILE_LEGACY_DATA names no folder of old sessions"
	expected=$OPROFILE_LEGACY_DATA/expected-$1
	mkdir case
	tar -C case -xzf "$OPROFILE_LEGACY_DATA/session-$1.tar.gz"
}

# The original orders siblings by accident, and names itself in the title.
normal_xml() {
	xmllint --c14n - | tr -d '\n' | sed -E 's/>\s*/>/g; s/\s*</\n</g' |
		sed -E 's/ (title|id|idref|table_id|symbolid|detaillo|detailhi)="[^"]*"| class=""//g' | sort
}

# Events are described in our own words.
normal_text() {
	sed -E 's/^(Counted [A-Z_]+ events) \([^)]*\)/\1/'
}

# compare NAME...: run the command of that name.
compare() {
	local name command filter
	for name; do
		read -ra command < <(sed -n "s|^$name: ||p" "$expected/COMMANDS" | sed "s|/case|$PWD/case|g")
		filter=normal_text
		[[ $name != *xml* ]] || filter=normal_xml
		"${command[@]}" 2>errors | sed "s|$PWD/case|/case|g" | $filter >ours
		$filter <"$expected/$name.txt" | diff -u - ours || fail "$name differs: $(<errors)"
	done
}

@test "0.9.9: reports equal the original's" {
	unpack 0.9.9
	compare image image-long symbols symbols-{burn,debug,accum,sort} details details-debug \
		callgraph callgraph-all diff second split-{image,symbols,merged}
	refused "No sample file found|no sample" opreport archive:case /bin/nothing
	refused nope opreport archive:case session:nope
}

@test "0.9.9: XML equals the original's" {
	unpack 0.9.9
	compare xml xml-{symbols,details,callgraph} split-xml
}

@test "0.9.9: annotations equal the original's" {
	unpack 0.9.9
	compare annotate-source annotate-asm
}

@test "1.4: reports equal the original's" {
	unpack 1.4
	compare image symbols details callgraph
}

@test "an imported session gives the same reports, without its binary" {
	unpack 0.9.9
	opimport -o old.db archive:case
	rm -r case
	opreport -l old.db /opt/demo/burn | diff - "$expected/symbols-burn.txt"
	opreport -c old.db /opt/demo/burn | diff - "$expected/callgraph.txt"
}

@test "-x with -m all gives the applications' own samples" {
	unpack 0.9.9
	report -x -m all archive:case session:split
	[ "$(count ,burn) $(count .)" = "10333 10333" ]
	refused 'exclude-dependent' opreport -x -m lib archive:case session:split
}

@test "-c shows calls into anonymous memory" {
	unpack 0.9.9
	local calls="case/var/lib/oprofile/samples/current/{root}/opt/demo/burn/{dep}/{root}/opt/demo/burn/{cg}"
	mkdir -p "$calls/{anon:anon}"
	cp -r "$calls/{root}/opt/demo/burn" "$calls/{anon:anon}/7.0x1000.0x9000"
	has "$(opreport -c archive:case)" 'anon \(tgid:7 range:0x1000-0x9000\)'
}
