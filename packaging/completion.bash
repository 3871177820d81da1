# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion of options, events and session names, for all the tools.

_oprofile_sessions() {
	local dir
	for dir in oprofile_data/samples/*/ /var/lib/oprofile/samples/*/; do
		[ ! -d "$dir" ] || basename "$dir"
	done
}

_oprofile_events() {
	ophelp 2>/dev/null | sed -n 's/^\([^[:space:]]*\): (counter.*/\1/p'
}

# _oprofile_candidates TOOL WORD WORD-BEFORE: whole words, one a line.
_oprofile_candidates() {
	case $1,$3,$2 in
	*,session:*) _oprofile_sessions | sed 's/^/session:/' ;;
	*,--event=* | *,--events=*) _oprofile_events | sed "s/^/${2%%=*}=/" ;;
	*,--nmi-clock=*) printf -- '--nmi-clock=%s\n' auto hpet pit counter pacer ;;
	*,--sampler=*) printf -- '--sampler=%s\n' auto pmu nmi-timer timer ;;
	*,--context=*) printf -- '--context=%s\n' task softirq hardirq idle irqs-off ;;
	*,--state=*) printf -- '--state=%s\n' running runnable asleep blocked ;;
	*,--format=*) printf -- '--format=%s\n' text json csv folded callgrind pprof svg html firefox xml ;;
	*,--*=*) ;;
	*,*,-*) "$1" --help=all 2>&1 | sed -En 's/^ +(-., )?(--[a-z-]+=?).*/\2/p' ;;
	opcontrol,-e,* | operf,-e,* | ocount,-e,* | optop,-e,* | ophelp,*) _oprofile_events ;;
	opreport,*) [[ $COMP_LINE != *--diff* ]] || _oprofile_sessions ;;
	esac
}

# Bash splits words at "=" and ":", and replaces only what follows the last one.
_oprofile() {
	local line=${COMP_LINE:0:COMP_POINT} word before candidate
	word=${line##* }
	before=${line% *}
	COMPREPLY=()
	while read -r candidate; do
		[[ $candidate = "$word"* ]] || continue
		printf -v candidate %q "${candidate#"${word%"${word##*[=:]}"}"}"
		COMPREPLY+=("$candidate")
	done < <(_oprofile_candidates "${1##*/}" "$word" "${before##* }")
	[[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true
}

complete -o default -F _oprofile opannotate oparchive opcontrol ocount operf opgprof opguest \
	ophelp opimport oprecover opreport optop
