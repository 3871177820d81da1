// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <sys/ioctl.h>

#include "daemon/call_probes.h"
#include "lib/base/array.h"
#include "lib/base/file.h"
#include "lib/base/suggest.h"
#include "lib/driver/driver.h"
#include "lib/driver/syscall_names.h"
#include "lib/symbols/kallsyms_file.h"

#define ALL_SYSCALLS "syscalls"
/* The probes share the room for so many calls that are under way. */
#define CALLS_AT_ONCE 65536

/* A sample, a wait or a probe of ours passes through these. */
#define OWN_PATH                                                                                    \
	"unwind_* orc_* stack_trace_* arch_stack_walk get_stack_info* in_task_stack"                \
	" *kernel_text* is_bpf_text_address is_module_text_address module_address"                  \
	" module_text_address ktime_get_mono_fast_ns irq_work_* arch_irq_work_raise find_vma"       \
	" mt_find down_read_trylock up_read up_write downgrade_write mutex_unlock raw_spin_*"       \
	" raw_read_* raw_write_* *queued_spin_* *_nofault* *_nmi* nmi_* perf_event_overflow"        \
	" *kprobe* *kretprobe* rethook_* objpool_* ftrace_* traceiter_* rcu_read_* rcu_is_watching" \
	" preempt_count_* memcpy* memset*"
/* These switch stacks or contexts, so their returns do not match their calls. */
#define UNSAFE                                                                                                      \
	"switch_to* finish_task_switch context_switch schedule_tail ret_from_* do_task_dead *irq_enter* *irq_exit*" \
	" irqentry_* asm_* entry_* el[01]* call_on_irq_stack cpu_switch_to"

struct item {
	const char *text;
	bool is_found;
	bool is_probed;
	struct op_suggestions near;
};

struct candidate {
	const char *symbol;
	const char *name;
	u64 address;
	struct item *item;
};

struct search {
	struct op_strings *strings;
	OP_ARRAY(struct item) items;
	OP_ARRAY(struct candidate) candidates;
	bool wants_syscalls;
};

static bool is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

static bool parse(struct search *search, const char *list)
{
	_cleanup_free_ char *copy = strdup(list);
	char *rest = copy, *word;

	while ((word = strsep(&rest, ", \t\r\n"))) {
		struct item item = { .text = op_strings_add(search->strings, word) };

		item.near.wanted = item.text;
		if (!strcmp(word, ALL_SYSCALLS))
			search->wants_syscalls = true;
		else if (word[0] && !(item.text && op_array_push(&search->items, item)))
			return false;
	}
	return copy;
}

/* A compiler's copy is the function too, but a part that it has split off is no call of it. */
static bool is_whole_function(const char *symbol)
{
	return !strstr(symbol, ".cold") && !strstr(symbol, ".part") &&
		!op_starts_with(symbol, "__pfx_") && !op_starts_with(symbol, "__cfi_");
}

static bool consider(struct search *search, const struct op_kallsyms_file *file)
{
	struct candidate found = { .address = file->address };
	char name[sizeof(file->line)];

	if (!strcmp(file->module, "bpf") || op_starts_with(file->module, "__builtin__"))
		return true;
	*(char *)mempcpy(name, file->name, strcspn(file->name, ".")) = '\0';
	op_array_for_each(item, &search->items) {
		bool is_spelled_out = !strcmp(item->text, file->name);

		if (!is_spelled_out &&
		    !(is_glob(item->text) ? fnmatch(item->text, name, 0) == 0 :
					    !strcmp(item->text, name)))
			continue;
		if (!is_spelled_out && !is_whole_function(file->name))
			continue;
		item->is_found = true;
		if (found.item)
			item->is_probed = true;
		found.item = found.item ?: item;
		found.name = op_strings_add(search->strings, is_spelled_out ? file->name : name);
	}
	if (!found.item)
		return true;
	found.symbol = op_strings_add(search->strings, file->name);
	return found.name && found.symbol && op_array_push(&search->candidates, found);
}

static struct op_error *not_found(struct item *item)
{
	struct op_kallsyms_file file = { .path = "/proc/kallsyms" };
	struct op_error *err = op_error_new("the kernel has no function %s '%s'",
					    is_glob(item->text) ? "like" : "called", item->text);

	while (op_kallsyms_file_next_name(&file))
		op_suggestions_offer(&item->near, file.name);
	return op_error_hint(
		op_suggestions_hint(&item->near, err),
		"if it is inlined, time its caller or mark it noinline; if it is a module's, load that first");
}

static struct op_error *find(struct search *search)
{
	struct op_kallsyms_file file = { .path = "/proc/kallsyms" };
	bool whole = true;

	while (search->items.count && op_kallsyms_file_next_name(&file))
		whole = whole && consider(search, &file);
	if (!whole)
		return op_error_no_memory();
	op_array_for_each(item, &search->items) {
		if (item->is_found)
			continue;
		if (!op_is_syscall_name(item->text))
			return not_found(item);
		search->wants_syscalls = item->is_probed = true;
	}
	if (search->candidates.count > OP_MAX_PROBES)
		return op_error_hint(
			op_error_new("--calls names %zu functions, and at most %d can be timed",
				     search->candidates.count, OP_MAX_PROBES),
			"make the globs narrower");
	return NULL;
}

static struct op_error *refusal_of_module(int errnum)
{
	char reason[512];

	if (op_read_line(OP_MOUNT_POINT "/last_error", reason, sizeof(reason)) <= 0)
		return op_error_os(errnum, "the module cannot time calls");
	return op_error_new("%s", reason);
}

static struct op_error *probe(int buffer, const struct candidate *candidate, size_t among)
{
	struct op_function_probe request = { candidate->address, CALLS_AT_ONCE / among, 0, "" };

	if (op_function_fits(candidate->name, OWN_PATH))
		return op_error_new("the profiler itself runs through %s", candidate->name);
	if (op_function_fits(candidate->name, UNSAFE))
		return op_error_new(
			"%s changes the stack or the context, so a probe is not safe there",
			candidate->name);
	snprintf(request.name, sizeof(request.name), "%s", candidate->symbol);
	return ioctl(buffer, OP_IOC_TIME_FUNCTION, &request) < 0 ? refusal_of_module(errno) : NULL;
}

/* Where addresses are hidden, all are 0, and a name leads only to the first of its functions. */
static bool is_out_of_reach(const struct search *search, const struct candidate *candidate)
{
	for (const struct candidate *other = search->candidates.items; other < candidate; other++) {
		if (!candidate->address && other->symbol == candidate->symbol)
			return true;
	}
	return false;
}

static struct op_error *attach(struct op_call_probes *probes, int buffer, struct search *search)
{
	op_array_for_each(candidate, &search->candidates) {
		struct op_error *err;

		if (is_out_of_reach(search, candidate))
			return op_error_hint(
				op_error_new(
					"several functions are called %s, and their addresses are hidden",
					candidate->name),
				"set kernel.kptr_restrict to 1");
		err = probe(buffer, candidate, search->candidates.count);
		if (err && !is_glob(candidate->item->text))
			return op_error_hint(err, "time its caller instead");
		if (!err)
			probes->names[probes->count++] = candidate->name;
		else
			fprintf(stderr, "oprofiled: left out: %s\n", err->message);
		candidate->item->is_probed |= !err;
		op_error_destroy(err);
	}
	op_array_for_each(item, &search->items) {
		if (!item->is_probed)
			return op_error_hint(
				op_error_new("no function like '%s' can be probed", item->text),
				"time their callers instead");
	}
	if (search->wants_syscalls && ioctl(buffer, OP_IOC_TIME_SYSCALLS) < 0)
		return refusal_of_module(errno);
	return NULL;
}

struct op_error *op_kprobes_check(void)
{
	static const char *const switches[] = { "/proc/sys/kernel/ftrace_enabled",
						"/sys/kernel/debug/kprobes/enabled" };
	char text[8];

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (op_read_line(switches[i], text, sizeof(text)) > 0 && text[0] == '0')
			return op_error_hint(
				op_error_new("no probe would fire, as %s is 0", switches[i]),
				"write 1 there");
	}
	return NULL;
}

struct op_error *op_call_probes_attach(struct op_call_probes *probes, int buffer, const char *list,
				       struct op_strings *strings)
{
	struct search search = { .strings = strings };
	struct op_error *err = parse(&search, list) ? find(&search) : op_error_no_memory();

	if (!err && !search.items.count && !search.wants_syscalls)
		err = op_error_hint(op_error_new("--calls names nothing"),
				    "give functions, or --calls=" ALL_SYSCALLS);
	if (!err && search.candidates.count)
		err = op_kprobes_check();
	err = err ?: attach(probes, buffer, &search);
	free(search.items.items);
	free(search.candidates.items);
	return err;
}
