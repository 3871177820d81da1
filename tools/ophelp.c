// SPDX-License-Identifier: GPL-2.0-or-later
/* Lists events, and answers old scripts' questions about them. */
#include <linux/perf_event.h>

#include "lib/base/array.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/collect/host.h"
#include "lib/events/event.h"
#include "lib/events/sources.h"
#include "lib/render/xml_writer.h"

enum {
	OPTION_CALLGRAPH = OP_FIRST_LONG_OPTION,
	OPTION_TRACEPOINTS
};

/* A stack costs about this many times what a plain sample does. */
#define CALLGRAPH_COST 15
/* Edge, invert and counter mask. */
#define X86_EXTRA_BITS 0xff840000

struct request {
	int question; /* the key of an option, or 0 */
	OP_ARRAY(const char *) specs;
	const char *cpu_type;
	u64 callgraph;
	bool ignore_count;
	bool tracepoints;
	bool has_counters;
	struct op_xml *xml;
};

static const struct op_option options[] = {
	{ OPTION_TRACEPOINTS, "tracepoints", NULL, "list the tracepoints too" },
	{ 'X', "xml", NULL, "list in XML" },
	{ 'c', "cpu-type", "TYPE",
	  "answer for another CPU, such as i386/nehalem, or libpfm4's nhm" },
	{ 'r', "get-cpu-type", NULL, "name the CPU" },
	{ 'd', "get-default-event", NULL, "give the default event" },
	{ 'e', "check-events", NULL, "check the events, and give their counters" },
	{ OPTION_CALLGRAPH, "callgraph", "DEPTH", "check them for use with stacks" },
	{ 'i', "ignore-count", NULL, "the events have no COUNT field" },
	{ 'u', "unit-mask", NULL, "give an event's unit mask" },
	{ 'E', "extra-mask", NULL, "give its edge, invert and counter-mask bits" },
	{ 'p', "encoding", NULL, "give the type and config that the kernel gets" },
	{}
};

static const struct op_program program = {
	.name = "ophelp",
	.usage =
		"[OPTION]... [EVENT]...\nList the events that this machine can sample, or give the code of EVENT.",
	.examples =
		"  ophelp --tracepoints | grep -A1 lock:\n  ophelp --encoding CPU_CLK_UNHALTED:100000:0:1:1",
	.options = options,
};

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;

	switch (argument->key) {
	case OP_OPERAND:
		return op_array_push(&request->specs, argument->value) ? NULL :
									 op_error_no_memory();
	case OPTION_CALLGRAPH:
		return op_argument_number(argument, 0, OP_MAX_DEPTH, &request->callgraph);
	case 'c':
		request->cpu_type = argument->value;
		return op_vendor_force_model(argument->value);
	case 'i':
	case OPTION_TRACEPOINTS:
		*(argument->key == 'i' ? &request->ignore_count : &request->tracepoints) = true;
		return NULL;
	default:
		if (request->question)
			return op_error_new("--%s does not go with -%c", argument->name,
					    request->question);
		request->question = argument->key;
		return NULL;
	}
}

static const char *cpu_name(struct op_strings *strings)
{
	struct op_run run = {};

	if (op_vendor_model_is_forced())
		return op_vendor_model();
	return op_host_describe(&run, strings) ? run.cpu_model : "unknown";
}

static bool is_listed(const struct request *request, const struct op_event_info *info)
{
	if (op_event_type_is_hardware(info->type) && !request->has_counters)
		return false;
	return (info->type != PERF_TYPE_HARDWARE && info->type != PERF_TYPE_SOFTWARE) ||
		op_event_is_supported(info->type, info->config);
}

static u64 default_mask(const struct op_event_info *info)
{
	for (size_t i = 0; i < info->nr_masks; i++) {
		if (info->masks[i].is_default)
			return info->masks[i].value;
	}
	return info->masks[0].value;
}

static void print_event(void *request, const struct op_event_info *info)
{
	if (!is_listed(request, info))
		return;
	printf("%s: (counter: all)\n\t%s (min count: %" PRIu64 ")\n", info->name, info->description,
	       op_event_min_count(info->type, info->config));
	if (info->nr_masks)
		printf("\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n", default_mask(info));
	for (size_t i = 0; i < info->nr_masks; i++)
		printf("\t0x%02" PRIx64 ": (name=%s) %s\n", info->masks[i].value,
		       info->masks[i].name, info->masks[i].description);
}

static void write_event(void *context, const struct op_event_info *info)
{
	const struct request *request = context;
	struct op_xml *xml = request->xml;

	if (!is_listed(request, info))
		return;
	op_xml_open(xml, "event");
	op_xml_text(xml, "event_name", info->name);
	op_xml_text(xml, "desc", info->description);
	op_xml_number(xml, "counter_mask", (1U << OP_CLASSIC_COUNTERS) - 1);
	op_xml_number(xml, "min_count", op_event_min_count(info->type, info->config));
	for (size_t i = 0; i < info->nr_masks; i++) {
		if (!i) {
			op_xml_open(xml, "unit_masks");
			op_xml_number(xml, "default", default_mask(info));
			op_xml_text(xml, "category", "bitmask");
		}
		op_xml_open(xml, "unit_mask");
		op_xml_text(xml, "name", info->masks[i].name);
		op_xml_number(xml, "mask", info->masks[i].value);
		op_xml_text(xml, "desc", info->masks[i].description);
		op_xml_close(xml);
	}
	if (info->nr_masks)
		op_xml_close(xml);
	op_xml_close(xml);
}

static struct op_error *list(struct request *request, const char *cpu)
{
	struct op_xml xml;

	if (request->question == 'X') {
		request->xml = &xml;
		op_xml_begin(&xml, stdout, "help_events");
		op_xml_text(&xml, "schemaversion", "1.1");
		op_xml_open(&xml, "header");
		op_xml_text(&xml, "title", cpu);
		op_xml_text(&xml, "doc", "Events that this machine can sample");
		op_xml_close(&xml);
		op_events_visit(write_event, request, request->tracepoints);
		request->xml = NULL;
		return op_xml_end(&xml);
	}
	if (!request->has_counters)
		puts("Using timer interrupt.");
	printf("oprofile: available events for CPU type \"%s\"\n\n", cpu);
	if (!request->has_counters)
		puts("This machine has no hardware counters. Without an event, a timer takes the samples.");
	else if (!op_vendor_model())
		puts("libpfm4 has no table for this CPU. Raw codes such as r00c0 work too.");
	puts("Tracepoints such as lock:contention_begin are events too; --tracepoints lists them.\n");
	op_events_visit(print_event, request, request->tracepoints);
	return NULL;
}

static struct op_error *check(const struct request *request, const struct op_event *event)
{
	u64 minimum = op_event_min_count(event->type, event->config[0]);

	if (request->ignore_count)
		return NULL;
	if (!event->count_given)
		return op_error_verbatim("Invalid count for event %s", event->name);
	if (request->callgraph && op_event_type_is_hardware(event->type) &&
	    event->count < minimum * CALLGRAPH_COST)
		return op_error_verbatim("Count %" PRIu64
					 " for event %s is below the minimum %" PRIu64,
					 event->count, event->name, minimum * CALLGRAPH_COST);
	return NULL;
}

static struct op_error *answer(const struct request *request, const char *spec)
{
	struct op_event event;
	struct op_error *err = op_event_parse(&event, spec, !request->ignore_count);

	if (err && !request->question && op_starts_with(err->message, "Cannot find"))
		return op_error_first(op_error_hint(op_error_verbatim("No such event \"%s\"", spec),
						    "%s", err->hint ?: ""),
				      err);
	if (err || request->question == 'e')
		return err ?: check(request, &event);
	if (request->question == 'p')
		printf("type=%u config=%#" PRIx64 " config1=%#" PRIx64 " config2=%#" PRIx64 "\n",
		       event.type, event.config[0], event.config[1], event.config[2]);
	else if (request->question == 'E')
		printf("%" PRIu64 "\n",
		       event.type == PERF_TYPE_RAW ? event.config[0] & X86_EXTRA_BITS : 0);
	else
		printf("%" PRIu64 "\n", request->question == 'u' ? event.unit_mask : event.code);
	return NULL;
}

static struct op_error *serve(struct request *request)
{
	_cleanup_(op_strings_deinit) struct op_strings strings = {};
	bool about_events = request->question ? strchr("euEp", request->question) != NULL :
						request->specs.count > 0;
	struct op_error *err = NULL;

	request->has_counters =
		op_vendor_model_is_forced() || (!request->cpu_type && op_events_have_counters());
	if (about_events != (request->specs.count > 0))
		return op_error_hint(
			op_error_new("-%c %s", request->question,
				     about_events ? "needs an event" : "takes no event"),
			"see ophelp --help");
	if (request->question == 'e' && request->specs.count > OP_MAX_COUNTERS)
		return op_error_new("at most %d events can be sampled at once", OP_MAX_COUNTERS);
	op_array_for_each(spec, &request->specs)
		err = err ?: answer(request, *spec);
	for (size_t i = 0; !err && request->question == 'e' && i < request->specs.count; i++)
		printf("%zu %s", i, i + 1 == request->specs.count ? "\n" : "");
	if (request->question == 'r')
		puts(request->has_counters ? cpu_name(&strings) : "CPU with timer interrupt");
	else if (request->question == 'd')
		puts(request->has_counters ? OP_DEFAULT_EVENT : "cpu-clock:1000000:0:1:1");
	else if (!about_events)
		err = list(request, cpu_name(&strings));
	return err;
}

int main(int argc, char **argv)
{
	struct request request = {};
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	op_output_handle_signals();
	if (!err && !parsed.done)
		err = serve(&request);
	free(request.specs.items);
	return op_error_exit_status(op_output_finish_stdout(err), program.name);
}
