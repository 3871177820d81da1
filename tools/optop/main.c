// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <sys/signalfd.h>

#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/query.h"
#include "tools/optop/browser.h"
#include "tools/optop/page.h"
#include "tools/optop/screen.h"

enum {
	OPTION_CPU = OP_QUERY_OPTIONS_END,
	OPTION_ROWS
};

struct request {
	struct op_live live;
	struct op_setup setup;
	double delay;
	u64 iterations;
	u64 rows;
	bool batch;
	/* For a session that is stored. */
	struct op_strings strings;
	struct op_word_list source;
	struct op_word_list filters;
	bool has_session;
	const char *live_option; /* the name of one that was given */
};

static const struct op_option options[] = {
	{ .help = "What to show" },
	{ OP_QUERY_CONTEXT, "context", "LIST",
	  "of task, softirq, hardirq, idle, irqs-off (default: not idle)" },
	{ OPTION_CPU, "cpu", "N", "only this CPU" },
	{ 'a', "all-time", NULL, "all samples so far, not those since the refresh before" },
	{ 'd', "delay", "SECONDS", "between refreshes (default: 1)" },
	{ 'b', "batch", NULL, "print plain text" },
	{ 'n', "iterations", "N", "with --batch, end after N refreshes" },
	{ OPTION_ROWS, "rows", "N", "with --batch, this many functions (default: 20)" },
	{ .help = "For a session" },
	{ OP_QUERY_SESSION_DIR, "session-dir", "DIR",
	  "this and the next three are as for opreport" },
	{ 'p', "image-path", "DIRS", "search these for binaries and debug files" },
	{ OP_QUERY_VMLINUX, "vmlinux", "FILE", "the profiled kernel's file" },
	{ OP_QUERY_KALLSYMS, "kallsyms", "FILE", "for perf.data: that kernel's /proc/kallsyms" },
	{ .help = "If no profile is running" },
	{ OP_RECORD_SAMPLER, OP_SAMPLER_OPTION },
	{ OP_RECORD_FREQUENCY, OP_FREQUENCY_OPTION },
	{ 'e', "event", "SPEC", "sample this event" },
	{}
};

static const struct op_program program = {
	.name = "optop",
	.usage =
		"[OPTION]... [SESSION | FILE]\nBrowse a session or a perf.data; ? lists the keys. Without one, show the hottest functions, live.\nIf no profile is running, one runs for as long as optop.",
	.examples = "  sudo optop --batch --iterations=2 --context=irqs-off --cpu=1",
	.options = options,
};

static struct op_error *take_live_option(struct request *request,
					 const struct op_argument *argument)
{
	struct op_error *err;
	u64 cpu = 0;

	switch (argument->key) {
	case OP_QUERY_CONTEXT:
		err = op_query_option(&request->live.query, argument);
		request->live.contexts |= request->live.query.contexts;
		request->live.query.contexts = 0;
		return err;
	case OPTION_CPU:
		err = op_argument_number(argument, 0, UINT16_MAX, &cpu);
		request->live.cpu = (u32)cpu;
		return err;
	case 'a':
		request->live.cumulative = true;
		return NULL;
	case 'b':
		request->batch = true;
		return NULL;
	case 'd':
		return op_argument_decimal(argument, 0.1, 3600, &request->delay);
	case 'n':
		return op_argument_number(argument, 1, UINT32_MAX, &request->iterations);
	case OPTION_ROWS:
		return op_argument_number(argument, 1, UINT32_MAX, &request->rows);
	case OP_RECORD_SAMPLER:
	case OP_RECORD_FREQUENCY:
		return op_recording_option(&request->setup.options, argument->key, argument);
	case 'e':
		request->setup.events[0] = argument->value;
		return request->setup.nr_events++ ? op_error_new("optop shows one event") : NULL;
	default:
		return op_argument_unexpected(&program, argument);
	}
}

/* The browser takes them as words of opreport. A word that is no file is a session's name. */
static const char *word_for(struct request *request, const struct op_argument *argument)
{
	const char *value = argument->value;

	if (argument->key == OPTION_CPU)
		return op_strings_format(&request->strings, "cpu:%s", value);
	if (argument->key != OP_OPERAND)
		return op_strings_format(&request->strings, "--%s%s%s", argument->name,
					 value ? "=" : "", value ?: "");
	if (strchr(value, ':') || strchr(value, '/') || access(value, F_OK) == 0)
		return value;
	return op_strings_format(&request->strings, "session:%s", value);
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;
	bool is_filter = argument->key == OP_QUERY_CONTEXT || argument->key == OPTION_CPU;

	request->has_session |= argument->key == OP_OPERAND;
	switch (argument->key) {
	case OP_QUERY_CONTEXT:
	case OPTION_CPU:
	case OP_OPERAND:
	case OP_QUERY_SESSION_DIR ... OP_QUERY_KALLSYMS:
	case 'p':
		if (!op_word_list_add(is_filter ? &request->filters : &request->source,
				      word_for(request, argument)))
			return op_error_new("there are more than %d words", OP_MAX_QUESTION_WORDS);
		return is_filter ? take_live_option(request, argument) : NULL;
	default:
		request->live_option = argument->name;
		return take_live_option(request, argument);
	}
}

static struct op_error *browse(const struct request *request)
{
	if (request->live_option)
		return op_error_hint(
			op_error_new("--%s does not go with a session", request->live_option),
			"leave it out, or use opreport");
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return op_error_hint(op_error_new("this is no terminal"), "use opreport");
	return op_browse(&request->source, &request->filters);
}

static struct op_error *check(const struct request *request)
{
	if (request->source.count)
		return op_error_hint(op_error_new("%s needs a session", request->source.items[0]),
				     "name one, as in: optop current");
	if (request->live.cpu != OP_NONE && request->live.cpu >= (u32)sysconf(_SC_NPROCESSORS_CONF))
		return op_error_new("--cpu must be from 0 to %ld, not %u",
				    sysconf(_SC_NPROCESSORS_CONF) - 1, request->live.cpu);
	if (!request->batch && (request->iterations || request->rows))
		return op_error_new("--iterations and --rows need --batch");
	if (!request->batch && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return op_error_hint(op_error_new("this is no terminal"), "use --batch");
	return geteuid() == 0 ?
		NULL :
		op_error_hint(op_error_new("only root can profile the system"), "run it with sudo");
}

static void print_time(void)
{
	struct timespec now;
	char text[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%F %T", localtime(&now.tv_sec));
	printf("%s.%03ld ", text, now.tv_nsec / (long)NSEC_PER_MSEC);
}

static struct op_error *print_pages(struct request *request, s64 period, int signals)
{
	struct op_error *err = NULL;

	for (u64 done = 0; !err && (!request->iterations || done < request->iterations); done++) {
		if (op_wait_readable(signals, (int)(period / NSEC_PER_MSEC)) != 0)
			break;
		err = op_live_refresh(&request->live);
		if (!err)
			print_time();
		if (!err)
			op_page_print(&request->live,
				      &(struct op_page){ .rows = request->rows ?: 20 }, stdout);
		if (putchar('\n') == EOF || fflush(stdout) != 0)
			break;
	}
	return err;
}

static volatile sig_atomic_t early_signal;

static void note_early_signal(int number)
{
	early_signal = number;
}

/* If optop died while the profile starts, it would leave its scratch session behind. */
static void put_off_signals(void)
{
	signal(SIGINT, note_early_signal);
	signal(SIGTERM, note_early_signal);
	signal(SIGHUP, note_early_signal);
}

/* Blocked only after the daemon has been started, which would inherit the mask. */
static int catch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (early_signal)
		raise(early_signal);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static struct op_error *watch(struct request *request)
{
	s64 period = (s64)(request->delay * NSEC_PER_SEC);
	_cleanup_close_ int signals = -1;
	struct op_error *err;

	put_off_signals();
	err = op_live_begin(&request->live, &request->setup);
	signals = catch_signals();
	if (!err && signals < 0)
		err = op_error_os(errno, "cannot wait for signals");
	if (!err)
		err = request->batch ? print_pages(request, period, signals) :
				       op_screen_run(&request->live, period, signals);
	return op_error_first(err, op_live_end(&request->live));
}

int main(int argc, char **argv)
{
	struct request request = { .live.cpu = OP_NONE,
				   .setup = { .callgraph = OP_MAX_DEPTH, .pacer_cpu = -1 },
				   .delay = 1 };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	op_output_handle_signals();
	if (!err && !parsed.done)
		err = request.has_session ? browse(&request) : check(&request) ?: watch(&request);
	op_strings_deinit(&request.strings);
	return op_error_exit_status(op_output_finish_stdout(err), program.name);
}
