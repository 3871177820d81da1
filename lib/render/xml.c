// SPDX-License-Identifier: GPL-2.0-or-later
/* The classic XML report. Rows nest as process, thread, binary, module and symbol. */
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/render/calls.h"
#include "lib/render/columns.h"
#include "lib/render/xml_writer.h"

enum level {
	PROCESS,
	THREAD,
	BINARY,
	MODULE,
	SYMBOL
};

struct symbol_entry {
	u64 key; /* the function; entries are numbered as they are first referred to */
	OP_ARRAY(const struct op_row *) details;
};

struct report {
	struct op_xml xml;
	struct op_profile *profile;
	const struct op_view *view;
	struct op_tally rows;
	struct op_tally details;
	struct op_calls calls;
	struct op_table symbols;
	bool by_thread;
};

static struct symbol_entry *refer_to(struct report *report, u32 function)
{
	u64 key = function;
	struct symbol_entry *entry = op_table_get(&report->symbols, &key);

	report->xml.failed |= !entry;
	op_xml_number(&report->xml, "idref", entry ? op_table_number(&report->symbols, entry) : 0);
	return entry;
}

static void write_counts(struct report *report, const struct op_row *const *rows, size_t count,
			 bool of_calls)
{
	char name[24];

	for (size_t column = 0; column < report->rows.columns.count; column++) {
		u64 sum = 0;

		for (size_t i = 0; i < count; i++)
			sum += of_calls ? op_row_cell(rows[i], column)->total :
					  op_row_cell(rows[i], column)->self;
		if (!sum)
			continue;
		op_xml_open(&report->xml, "count");
		snprintf(name, sizeof(name), "c%zu", column);
		if (report->rows.columns.count > 1)
			op_xml_text(&report->xml, "class", name);
		op_xml_content(&report->xml, "\n%" PRIu64, sum);
		op_xml_close(&report->xml);
	}
}

static void write_neighbour(struct report *report, const struct op_row *block,
			    const struct op_row *call, u32 function)
{
	u32 image = report->profile->functions.items[function].symbol.image;

	if (image != block->key.image) {
		op_xml_open(&report->xml, "module");
		op_xml_text(&report->xml, "name", report->profile->images.items[image].long_name);
	}
	op_xml_open(&report->xml, "symbol");
	refer_to(report, function);
	if (call == block)
		op_xml_text(&report->xml, "self", "true");
	write_counts(report, &call, 1, call != block);
	op_xml_close(&report->xml);
	if (image != block->key.image)
		op_xml_close(&report->xml);
}

static void write_calls(struct report *report, const struct op_row *row)
{
	op_xml_open(&report->xml, "callers");
	op_for_each_in_group(call, &report->calls.by_callee, row->key.function, row->key.owner)
		write_neighbour(report, row, *call, (*call)->key.caller);
	op_xml_close(&report->xml);
	op_xml_open(&report->xml, "callees");
	op_for_each_in_group(call, &report->calls.by_caller, row->key.function, row->key.owner)
		write_neighbour(report, row, *call, (*call)->key.function);
	write_neighbour(report, row, row, row->key.function);
	op_xml_close(&report->xml);
}

static void write_symbol(struct report *report, const struct op_row *row)
{
	struct op_group details = op_tally_find_thread(&report->details, &row->key);
	struct symbol_entry *entry;
	size_t first;

	op_xml_open(&report->xml, "symbol");
	entry = refer_to(report, row->key.function);
	first = entry ? entry->details.count : 0;
	for (struct op_row **detail = details.first; entry && detail != details.end; detail++)
		report->xml.failed |= !op_array_push(&entry->details, *detail);
	if (entry && entry->details.count > first) {
		op_xml_number(&report->xml, "detaillo", first);
		op_xml_number(&report->xml, "detailhi", entry->details.count - 1);
	}
	if (report->view->callgraph)
		write_calls(report, row);
	write_counts(report, &row, 1, false);
	op_xml_close(&report->xml);
}

/* An application's own code sorts before that of its other images. */
static u64 place_of(const struct op_row *row, enum level level)
{
	const u64 places[] = { (u64)row->key.tgid << 32 | row->key.owner, row->key.tid,
			       row->key.owner,
			       row->key.image == row->key.owner ? 0 : row->key.image + 1ULL };

	return places[level];
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_row *a = *(struct op_row *const *)left, *b = *(struct op_row *const *)right;
	const struct op_profile *profile = context;
	int order = 0;

	for (int level = PROCESS; !order && level < SYMBOL; level++)
		order = COMPARE(place_of(a, level), place_of(b, level));
	order = order ?: COMPARE(b->last_sample, a->last_sample);
	return order ?:
		       strcmp(op_legacy_symbol_name(profile, a->key.function),
			      op_legacy_symbol_name(profile, b->key.function));
}

static bool open_level(struct report *report, const struct op_row *row, enum level level)
{
	static const char *const elements[] = { "process", "thread", "binary", "module" };
	bool has_element[] = { report->by_thread, report->by_thread, !report->by_thread,
			       report->by_thread || row->key.image != row->key.owner };

	if (!has_element[level])
		return false;
	op_xml_open(&report->xml, elements[level]);
	if (level <= THREAD)
		op_xml_number(&report->xml, level == PROCESS ? "pid" : "tid",
			      level == PROCESS ? row->key.tgid : row->key.tid);
	if (level != THREAD)
		op_xml_text(&report->xml, "name",
			    report->profile->images
				    .items[level == MODULE ? row->key.image : row->key.owner]
				    .long_name);
	return true;
}

static void write_level(struct report *report, struct op_row *const *rows, size_t count,
			enum level level)
{
	for (size_t first = 0, end; first < count; first = end) {
		bool opened;

		end = first + 1;
		if (level == SYMBOL) {
			if (op_percent(op_row_cell(rows[first], 0)->self,
				       report->rows.columns.items[0].samples) >=
			    report->view->threshold)
				write_symbol(report, rows[first]);
			continue;
		}
		while (end < count && place_of(rows[end], level) == place_of(rows[first], level))
			end++;
		opened = open_level(report, rows[first], level);
		if (opened)
			write_counts(report, (const struct op_row *const *)rows + first,
				     end - first, false);
		write_level(report, rows + first, end - first, level + 1);
		if (opened)
			op_xml_close(&report->xml);
	}
}

static void write_machine(struct report *report)
{
	const struct op_run *run = op_profile_last_run(report->profile);
	bool is_timer = report->profile->session.events.count &&
		op_event_is_timer(&report->profile->session.events.items[0]);
	const char *type = is_timer ? "timer" : run->machine, *slash = strchrnul(type, '/');
	u32 cpus = 0;
	char text[64];

	op_xml_text(&report->xml, "schemaversion", is_timer ? "3.0" : "3.1");
	snprintf(text, sizeof(text), "%.*s", (int)(slash - type), type);
	op_xml_text(&report->xml, "cputype", text);
	if (!is_timer)
		op_xml_text(&report->xml, "processor", slash[0] ? slash + 1 : run->cpu_model);
	op_array_for_each(column, &report->rows.columns)
		cpus = MAX(cpus, column->key.cpu + 1);
	if (op_tally_columns_differ(&report->rows, OP_BY_CPU))
		op_xml_number(&report->xml, "separatedcpus", cpus);
	snprintf(text, sizeof(text), "%g", (double)run->cpu_khz / 1000);
	op_xml_text(&report->xml, "mhz", text);
	op_xml_text(&report->xml, "title", report->view->title);
}

static void write_options(struct report *report)
{
	const struct op_query *query = report->profile->query;
	const struct op_view *view = report->view;
	const char *const options[][2] = {
		{ "session", view->specification[0] ? view->specification : NULL },
		{ "debuginfo", view->debug_info ? "true" : NULL },
		{ "details", view->details ? "true" : NULL },
		{ "excludedependent", query->exclude_dependent ? "true" : NULL },
		{ "excludesymbols", query->exclude_symbols },
		{ "includesymbols", query->include_symbols },
		{ "imagepath", query->search.image_path },
	};

	op_xml_open(&report->xml, "options");
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (options[i][1])
			op_xml_text(&report->xml, options[i][0], options[i][1]);
	}
	op_xml_close(&report->xml);
}

static void write_setup(struct report *report)
{
	struct op_xml *xml = &report->xml;

	op_xml_open(xml, "setup");
	for (u32 i = 0; i < report->profile->session.events.count; i++) {
		const struct op_event_row *event = &report->profile->session.events.items[i];
		bool is_timer = op_event_is_timer(event);

		if (report->profile->event_classes.items[i] != i || op_event_is_of_waits(event))
			continue;
		op_xml_open(xml, is_timer ? "timersetup" : "eventsetup");
		op_xml_number(xml, is_timer ? "rtcinterrupts" : "id", is_timer ? 0 : i);
		if (!is_timer) {
			op_xml_text(xml, "eventname", event->name);
			op_xml_number(xml, "unitmask", event->unit_mask);
			op_xml_number(xml, "setupcount", event->count ?: event->period);
		}
		op_xml_close(xml);
	}
	op_xml_close(xml);
}

static void write_classes(struct report *report)
{
	const struct op_tally *rows = &report->rows;
	char name[24];

	if (rows->columns.count < 2)
		return;
	op_xml_open(&report->xml, "classes");
	for (size_t i = 0; i < rows->columns.count; i++) {
		op_xml_open(&report->xml, "class");
		snprintf(name, sizeof(name), "c%zu", i);
		op_xml_text(&report->xml, "name", name);
		if (op_tally_columns_differ(rows, OP_BY_CPU))
			op_xml_number(&report->xml, "cpu", rows->columns.items[i].key.cpu);
		if (op_tally_columns_differ(rows, OP_BY_EVENT))
			op_xml_number(&report->xml, "event", rows->columns.items[i].key.event);
		op_xml_close(&report->xml);
	}
	op_xml_close(&report->xml);
}

static void write_place(struct report *report, struct op_source_position source,
			const char *known_file, const char *name, u64 address)
{
	char text[24];

	if (source.file && source.file != known_file)
		op_xml_text(&report->xml, "file", source.file);
	if (source.file)
		op_xml_number(&report->xml, "line", source.line);
	snprintf(text, sizeof(text), "%08" PRIx64, address);
	op_xml_text(&report->xml, name, text);
}

static struct op_source_position start_of(struct report *report, u32 function)
{
	return report->view->debug_info ? op_function_source(report->profile, function) :
					  (struct op_source_position){};
}

static void write_symbol_data(struct report *report, const struct symbol_entry *entry)
{
	const struct op_function *function = &report->profile->functions.items[entry->key];

	op_xml_text(&report->xml, "name", op_legacy_symbol_name(report->profile, (u32)entry->key));
	write_place(report, start_of(report, (u32)entry->key), NULL, "startingaddr",
		    function->symbol.name ?
			    op_function_shown_address(report->profile, (u32)entry->key,
						      function->symbol.address) :
			    0);
}

static void write_details(struct report *report, const struct symbol_entry *entry)
{
	for (size_t i = 0; i < entry->details.count; i++) {
		struct op_site *site = &report->profile->sites.items[entry->details.items[i]->site];

		op_xml_open(&report->xml, "detaildata");
		op_xml_number(&report->xml, "id", i);
		write_place(report,
			    report->view->debug_info ? op_site_source(report->profile, site) :
						       (struct op_source_position){},
			    start_of(report, (u32)entry->key).file, "vmaoffset",
			    op_function_shown_address(report->profile, site->host, site->address));
		write_counts(report, &entry->details.items[i], 1, false);
		op_xml_close(&report->xml);
	}
}

static void write_bytes(struct report *report, const struct symbol_entry *entry)
{
	const struct op_symbol_row *symbol = &report->profile->functions.items[entry->key].symbol;
	u64 vma;
	const struct op_binary *binary =
		op_function_locate(report->profile, (u32)entry->key, symbol->address, &vma);
	struct op_machine_code code = {};

	if (binary && symbol->name && op_binary_code(binary, vma, symbol->size, &code))
		op_xml_content(&report->xml, "\n");
	for (size_t i = 0; i < code.size; i++)
		op_xml_content(&report->xml, "%02X", code.bytes[i]);
}

static void write_table(struct report *report, const char *table, const char *element,
			void (*write)(struct report *, const struct symbol_entry *))
{
	op_xml_open(&report->xml, table);
	for (u32 id = 0; id < report->symbols.count; id++) {
		op_xml_open(&report->xml, element);
		op_xml_number(&report->xml, "id", id);
		write(report, op_table_at(&report->symbols, id));
		op_xml_close(&report->xml);
	}
	op_xml_close(&report->xml);
}

static struct op_error *write_report(struct report *report)
{
	/* The tally is done with this field, which now keeps the order of the samples. */
	op_array_for_each(row, &report->rows.rows) {
		(*row)->last_sample = 0;
		for (size_t i = 0; i < report->rows.columns.count; i++)
			(*row)->last_sample = (u32)MIN(
				(*row)->last_sample + op_row_cell(*row, i)->self, UINT32_MAX);
	}
	op_array_sort(&report->rows.rows, compare_rows, report->profile);
	op_tally_group(&report->details, OP_GROUP_FUNCTION);
	op_xml_begin(&report->xml, report->view->out, "profile");
	write_machine(report);
	write_options(report);
	write_setup(report);
	write_classes(report);
	write_level(report, report->rows.rows.items, report->rows.rows.count, PROCESS);
	write_table(report, "symboltable", "symboldata", write_symbol_data);
	if (report->view->details) {
		write_table(report, "detailtable", "symboldetails", write_details);
		write_table(report, "bytestable", "bytes", write_bytes);
	}
	return op_xml_end(&report->xml);
}

struct op_error *op_render_xml(struct op_profile *profile, const struct op_view *view)
{
	/* Calls are not kept by thread here, so a call graph has no threads. */
	unsigned int classes = op_tally_class_axes(profile), threads = OP_AXIS(TID) | OP_AXIS(TGID);
	unsigned int thread_axes = view->callgraph ? 0 : classes & threads;
	struct report report = {
		.profile = profile,
		.view = view,
		.symbols = OP_TABLE(struct symbol_entry),
		.by_thread = thread_axes,
		.rows = { .profile = profile,
			  .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(OWNER) | thread_axes,
			  .column_axes = classes & ~threads,
			  .children = view->callgraph,
			  .with_arcs = view->callgraph },
	};
	struct op_error *err;

	report.details = report.rows;
	report.details.row_axes |= OP_AXIS(ADDRESS);
	err = op_tally_fill(&report.rows);
	err = err ?: view->details ? op_tally_fill(&report.details) : NULL;
	err = err ?: view->callgraph ? op_calls_init(&report.calls, &report.rows) : NULL;
	err = err ?: write_report(&report);
	for (u32 id = 0; id < report.symbols.count; id++)
		free(((struct symbol_entry *)op_table_at(&report.symbols, id))->details.items);
	op_table_clear(&report.symbols);
	op_calls_deinit(&report.calls);
	op_tally_deinit(&report.details);
	op_tally_deinit(&report.rows);
	return err;
}
