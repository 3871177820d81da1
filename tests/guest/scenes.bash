# SPDX-License-Identifier: GPL-2.0-or-later
# Draws scenes at random, plays them, and judges the reports by the truth that the load has logged.

# The seeds to play. OPROFILE_SEEDS, such as "1 200", gives a range in place of the usual ones.
seeds() {
	# shellcheck disable=SC2086
	seq ${OPROFILE_SEEDS:-$1 $2}
}

# draw WORD...: sets "drawn" to one of them. A subshell would not move the seed on.
draw() {
	drawn=${*:1 + RANDOM % $#:1}
}

# note_verdict SEED TEXT
note_verdict() {
	echo "# seed $1: ${2//$'\n'/ | }" >&3
	! judges_shares || [[ $2 != *wrong* && $2 != *": " ]] || wrong_seeds+=" $1"
}

# draw_actor NUMBER LOCK: sets "actor" to what /proc/optest_scene takes, without the length.
draw_actor() {
	local how inner=- hold
	case $2 in
	spinlock) draw spins spins irq ;;
	rwlock) draw spins reads bh reads,bh ;;
	rwsem | percpu) draw spins sleeps reads reads,sleeps ;;
	*) draw spins sleeps ;;
	esac
	how=$drawn
	# The first actor writes, so that there is waiting.
	[ "$1" != 0 ] || how=${how/reads/}
	[[ $2 = spinlock ]] || ((RANDOM % 4)) || inner=spinlock
	draw 150 400 1000 3000
	hold=$drawn
	draw 50 200 1000
	actor="$1 $2 $inner ${how:-spins} $hold $drawn"
}

# draw_lock_scene SEED MILLISECONDS: sets "scene" to a script. CPUs may have several actors, or none.
# It takes three of them, which leaves a fourth to the pacer.
draw_lock_scene() {
	local all=(spinlock rwlock mutex rwsem percpu rt_mutex semaphore) locks number count
	RANDOM=$1
	draw "${all[@]}"
	locks=("${all[$1 % ${#all[@]}]}" "$drawn")
	count=$((2 + RANDOM % 6)) scene=''
	for ((number = 0; number < count; number++)); do
		draw_actor "$number" "${locks[number > 2]}"
		scene+="taskset -c $(((number < 2 ? number : RANDOM) % 3))"
		scene+=" sh -c 'echo $actor $2 >/proc/optest_scene' &"$'\n'
	done
	scene+='wait'
}

# judge_lock_scene SEED [OPTION]...
judge_lock_scene() {
	local verdict length=500
	! is_slow_kernel || length=3000
	draw_lock_scene "$1" $length
	echo "$scene"
	cat /proc/optest_scene >/dev/null
	opcontrol --run --locks --unwind=fp "${@:2}" -- sh -c "$scene"
	cat /proc/optest_scene >truth.json
	verdict=$(opreport --locks --format=json | jq -r --slurpfile truth truth.json \
		--argjson most_unknown "${most_unknown:-0.15}" -f "$BATS_TEST_DIRNAME/judge_locks.jq")
	note_verdict "$1" "$verdict"
}

# judge_chain_scene SEED [OPTION]...: one stage takes longer than all the others together.
judge_chain_scene() {
	local stages=() count root number cpus rest verdict
	RANDOM=$1
	count=$((1 + RANDOM % 4)) root=$((1 + RANDOM % count))
	for ((number = 1; number <= count; number++)); do
		draw naps spins
		stages+=("$drawn:$((number == root ? 12000 + RANDOM % 8000 : 100 + RANDOM % 1500))")
	done
	draw 0 0-1
	cpus=$drawn
	draw 100 5000 60000
	rest=$drawn
	echo "CPUs $cpus, rests of $rest us, ${stages[*]}"
	opcontrol --run --off-cpu "${@:2}" -- taskset -c "$cpus" sh -c "exec relay 12 $rest ${stages[*]} >truth.json"
	verdict=$(opreport --waits --format=json | jq -r --slurpfile truth truth.json --argjson root $root \
		-f "$BATS_TEST_DIRNAME/judge_chain.jq")
	note_verdict "$1" "$verdict"
}

# judge_stall_scene SEED [OPTION]...: beside a rival, only the scheduler's own requests prove a stall.
judge_stall_scene() {
	local kinds=(irqs preempt bh softirq hardirq) settings=/sys/module/optest/parameters
	local kind us finds_all=true rival=: verdict
	RANDOM=$1
	kind=${kinds[$1 % ${#kinds[@]}]} us=$((8000 + RANDOM % 30000))
	echo $us >$settings/stall_us
	draw 0 10000 50000
	echo "$drawn" >$settings/lead_us
	draw 50 400 1600
	echo "$drawn" >$settings/yield_us
	((RANDOM % 3)) || rival='timeout 0.4 nice -n 19 sh -c "while :; do :; done"'
	[[ $rival = : || $kind = *irq* ]] || finds_all=false
	echo "$kind, $(grep . $settings/*_us | xargs), rival: $rival"
	cat /proc/optest >/dev/null
	opcontrol --run "${@:2}" -- taskset -c 1 sh -c "$rival & echo stall-$kind 400 >/proc/optest; wait"
	verdict=$(opreport --stalls --format=json | jq -r --argjson rounds "$(sed -n 2p /proc/optest)" \
		--argjson yield_us "$(<$settings/yield_us)" --argjson us $us --argjson all $finds_all -f "$BATS_TEST_DIRNAME/judge_stalls.jq")
	note_verdict "$1" "$kind: $verdict"
}

# judge_scenes KIND FIRST-SEED LAST-SEED [OPTION]...
judge_scenes() {
	local seed wrong_seeds=''
	load_optest
	for seed in $(seeds "$2" "$3"); do
		"judge_$1_scene" "$seed" "${@:4}"
	done
	[ -z "$wrong_seeds" ] || fail "these seeds were answered wrongly:$wrong_seeds"
	judges_shares || skip "the scenes have run, but this kernel is too slow to judge them"
}

# judge_call_scene SEED [OPTION]...: one call in a hundred or so is slow, in one of several ways.
judge_call_scene() {
	local ways=("task spins" "task sleeps" "hardirq spins" "task moves") way usual slow every depth
	local culprit=optest_rare_nap verdict
	RANDOM=$1
	way=${ways[$1 % ${#ways[@]}]} usual=$((20 + RANDOM % 200)) slow=$((4000 + RANDOM % 8000)) every=$((100 + RANDOM % 100))
	draw 0 0 2
	depth=$drawn
	[[ $way != *spins ]] || culprit=optest_rare_work
	echo "$way $usual $slow $every $depth"
	cat /proc/optest_calls >/dev/null
	opcontrol --run --calls=optest_call "${@:2}" -- sh -c "echo $way $usual $slow $every $depth 1200 >/proc/optest_calls"
	cat /proc/optest_calls >truth
	verdict=$(opreport --calls --format=json | jq -r --slurpfile lengths truth --arg culprit $culprit \
		-f "$BATS_TEST_DIRNAME/judge_calls.jq")
	note_verdict "$1" "$way: $verdict"
}

# defer_as COMMAND CPU WAY MICROSECONDS COUNT: prints a command that asks for such work.
defer_as() {
	echo "taskset -c $2 sh -c 'printf $1 >/proc/self/comm; echo ${*:3} >/proc/optest_defer'"
}

# judge_request_scene SEED [OPTION]...: two commands have work done in the same way, for unequal times.
judge_request_scene() {
	local ways=(work delayed requeued timer hrtimer sleeping) way us state=() all verdict
	RANDOM=$1
	way=${ways[$1 % ${#ways[@]}]} us=$((600 + RANDOM % 900))
	[ "$way" != sleeping ] || state=(--waits)
	opcontrol --run --deferred "${@:2}" -- sh -c "$(defer_as heavy 0 "$way" $((3 * us)) 100) & $(defer_as light 1 "$way" $us 100); wait"
	all=$(opreport --format=json --by=event --under=optest_job | jq '[.rows[].samples] | add')
	verdict=$(opreport --format=json "${state[@]}" --by=requester --workload --under=optest_job --under=optest_request |
		jq -r --argjson all "$all" --argjson truth "[$(</sys/module/optest/parameters/job_ns)]" -f "$BATS_TEST_DIRNAME/judge_requests.jq")
	note_verdict "$1" "$way: $verdict"
}

# memory_load ALLOCATOR SIZE COUNT KEEP_EVERY FREE_BY CONTEXT MS: prints the command for that load.
memory_load() {
	echo "echo $* >/proc/optest_memory"
}

# judge_memory_scene SEED [OPTION]...: one allocator leaks some blocks, and frees the others in some way.
judge_memory_scene() {
	local kinds=("kmalloc 40 4000 kfree-rcu" "cache-bulk 776 776 bulk" "vmalloc 4096 300000 kfree-rcu"
		"pages-bulk 4096 4096 plain" "percpu 64 4000 plain" "kmalloc 9000 300000 kfree-rcu" "exact 5000 400000 plain"
		"kmalloc 40 4000 callbacks" "pages 4096 262144 plain" "cache 776 776 plain" "kmalloc 40 4000 bulk"
		"vmalloc 2500000 3000000 kfree-rcu") allocator least most free_by size context=task step bytes=16000000 verdict
	RANDOM=$1
	read -r allocator least most free_by <<<"${kinds[$1 % ${#kinds[@]}]}"
	size=$((least + (RANDOM * 32768 + RANDOM) % (most - least + 1)))
	# Linux 6.1 turns interrupts on in a bulk allocation.
	[[ $allocator =~ vmalloc|percpu|cache-bulk ]] || ((size > 8192 || RANDOM % 3)) || context=hardirq
	draw 1 16384 131072
	step=$drawn
	[ "$step" != 1 ] || bytes=$((size * 600 < 4000000 ? size * 600 : 4000000))
	[[ $allocator != *bulk ]] || bytes=$((bytes / 8))
	! is_slow_kernel || bytes=$((bytes / 4))
	draw 2 3 5
	set -- "$1" "$allocator $size $((bytes / size + 10)) $drawn $free_by $context 300" "${@:2}"
	cat /proc/optest_memory >/dev/null
	opcontrol --run --memory="$step" "${@:3}" -- sh -c "$(memory_load "$2")"
	verdict=$(opreport --memory --format=json | jq -r --argjson truth "$(</proc/optest_memory)" \
		--arg allocator "$allocator" -f "$BATS_TEST_DIRNAME/judge_memory.jq")
	note_verdict "$1" "$2, step $step: $verdict"
}
