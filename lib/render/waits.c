// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of --waits, as text and as JSON. */
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/wait_chain.h"
#include "lib/profile/wait_tally.h"
#include "lib/profile/wall_sample.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/waits.h"

/* Unless a threshold is given, rows below this percentage of the waiting are left out. */
#define DEFAULT_THRESHOLD 0.5
#define MAX_WIDTH 36
/* The table shows the chains of so many rows, as far as they explain so much of them. */
#define MAX_FOLLOWED 10
#define MIN_LINK_PERCENT 20

struct printer {
	struct op_profile *profile;
	FILE *out;
	size_t command_width;
	size_t place_width;
	struct op_wait_chains chains;
};

static const char *place_text(struct op_profile *profile, const struct op_wait_row *row)
{
	return op_function_label(profile, op_frame_function(profile, row->heaviest->frame));
}

/* A row without a length is what is left of a state, and so no number of waits. */
const char *op_wait_count_text(char text[OP_AMOUNT_SIZE], const struct op_wait_row *row)
{
	snprintf(text, OP_AMOUNT_SIZE, "%s%" PRIu64, row->is_estimated ? "~" : "", row->count);
	return row->longest ? text : "-";
}

static void print_row(const struct printer *printer, const struct op_wait_row *row)
{
	char time[OP_AMOUNT_SIZE], count[OP_AMOUNT_SIZE], longest[OP_AMOUNT_SIZE];

	fprintf(printer->out, "%9s %8s %9s  %-9s ", op_duration_text(time, row->ns),
		op_wait_count_text(count, row),
		row->longest ? op_duration_text(longest, row->longest) : "-",
		op_state_names[row->key.state]);
	op_print_padded(printer->out, row->key.command, printer->command_width + 2);
	op_print_padded(printer->out, place_text(printer->profile, row), printer->place_width + 2);
	op_print_text(printer->out, row->key.waker);
	fputc('\n', printer->out);
}

static const char *link_place(struct op_profile *profile, const struct op_wait_link *link)
{
	return link->frame == OP_NONE ?
		OP_UNKNOWN_NAME :
		op_function_label(profile, op_frame_function(profile, link->frame));
}

static struct op_wait_chain chain_of(struct op_wait_chains *chains, const struct op_wait_row *row)
{
	struct op_wait_chain chain = {};

	chains->profile->no_memory |=
		!op_wait_chain_find(chains, row->samples.items, row->samples.count, &chain);
	return chain;
}

/* The row itself names an interrupt that is the first link. */
static void print_chain(struct printer *printer, const struct op_wait_row *row)
{
	struct op_wait_chain chain = chain_of(&printer->chains, row);
	char time[OP_AMOUNT_SIZE];
	FILE *out = printer->out;

	for (size_t i = 0; i < chain.count && !chain.links[0].is_interrupt &&
	     op_percent(chain.links[i].ns, row->ns) >= MIN_LINK_PERCENT;
	     i++) {
		const struct op_wait_link *link = &chain.links[i];

		fprintf(out, "%9s%*s`- ", op_duration_text(time, link->ns), 31 + 2 * (int)i, "");
		if (link->is_interrupt) {
			fprintf(out, "until a %.*s: ", (int)strlen(link->command) - 2,
				link->command + 1);
		} else {
			op_print_text(out, link->command);
			fprintf(out, " was %s in ", op_state_names[link->state]);
		}
		op_print_text(out, link_place(printer->profile, link));
		fputs(link->requester ? ", for " : "", out);
		op_print_text(out, link->requester ?: "");
		fputc('\n', out);
	}
}

static void print_remarks(const struct op_wait_tally *tally, size_t shown, FILE *out)
{
	u64 ns[2] = {}, rows[2] = {};
	char time[OP_AMOUNT_SIZE];
	bool is_estimated = false;

	for (size_t i = 0; i < tally->rows.count; i++) {
		const struct op_wait_row *row = tally->rows.items[i];

		is_estimated |= i < shown && row->is_estimated;
		ns[row->key.is_idle] += i < shown ? 0 : row->ns;
		rows[row->key.is_idle] += i >= shown;
	}
	if (rows[0])
		fprintf(out, "%9s  in %" PRIu64 " smaller row%s\n", op_duration_text(time, ns[0]),
			rows[0], rows[0] == 1 ? "" : "s");
	if (rows[1])
		fprintf(out,
			"%9s  in which idle threads wait for work; --comm=NAME or --comm='*' shows them\n",
			op_duration_text(time, ns[1]));
	if (is_estimated)
		fputs("\n~ Some of these waits were under 1 ms and were sampled, so the row is an estimate.\n",
		      out);
}

static bool reaches(const struct op_wait_tally *tally, const struct op_wait_row *row,
		    double percent)
{
	return op_percent(row->ns, MAX(tally->busy_ns, 1)) >= percent;
}

struct op_error *op_waits_print(struct op_profile *profile, const struct op_view *view,
				size_t limit)
{
	struct printer printer = {
		profile, view->out, strlen("command"), strlen("waits in"), { .profile = profile }
	};
	_cleanup_wait_tally_ struct op_wait_tally tally = { .profile = profile };
	double threshold = view->has_threshold ? view->threshold : DEFAULT_THRESHOLD;
	struct op_error *err = op_wait_tally_fill(&tally);
	size_t shown = 0;

	/* The rows to show move to the front, and keep their order. */
	for (size_t i = 0; !err && i < tally.rows.count && shown < limit; i++) {
		struct op_wait_row *row = tally.rows.items[i];

		if (row->key.is_idle || !reaches(&tally, row, threshold))
			continue;
		tally.rows.items[i] = tally.rows.items[shown];
		tally.rows.items[shown++] = row;
		printer.command_width = MAX(printer.command_width, strlen(row->key.command));
		printer.place_width =
			MAX(printer.place_width, MIN(strlen(place_text(profile, row)), MAX_WIDTH));
	}
	if (!err && !view->no_header)
		fprintf(view->out,
			"\n     time    count   longest  state     %-*s  %-*s  woken by\n",
			(int)printer.command_width, "command", (int)printer.place_width,
			"waits in");
	for (size_t i = 0; !err && i < shown; i++) {
		print_row(&printer, tally.rows.items[i]);
		if (i < MAX_FOLLOWED && !view->no_header && !tally.rows.items[i]->awaits_child)
			print_chain(&printer, tally.rows.items[i]);
	}
	op_wait_chains_deinit(&printer.chains);
	if (!err && !view->no_header)
		print_remarks(&tally, shown, view->out);
	return err;
}

struct op_error *op_render_waits(struct op_profile *profile, const struct op_view *view)
{
	if (!view->no_header) {
		op_header_print(profile, "", view->out);
		op_warnings_print(profile, "", view->out);
	}
	return op_waits_print(profile, view, SIZE_MAX);
}

struct command_time {
	const char *key;
	u64 ns[OP_NR_STATES];
	u64 busy_ns;
};

static int compare_commands(const void *left, const void *right)
{
	const struct command_time *a = left, *b = right;

	return COMPARE(b->busy_ns, a->busy_ns) ?: strcmp(a->key, b->key);
}

struct op_error *op_states_print(struct op_profile *profile, size_t limit, FILE *out)
{
	_cleanup_table_ struct op_table commands = OP_TABLE(struct command_time);
	char time[OP_AMOUNT_SIZE];

	op_array_for_each(sample, &profile->selection.samples) {
		struct command_time *command = op_table_get(
			&commands, &profile->session.tasks.items[sample->task].command);

		if (!command)
			return op_error_no_memory();
		command->ns[op_sample_state(profile, sample)] += op_sample_weight(sample);
		command->busy_ns += sample->flags & OP_WALL_IDLE ? 0 : op_sample_weight(sample);
	}
	if (!commands.count)
		return NULL;
	qsort(commands.entries, commands.count, sizeof(struct command_time), compare_commands);
	fputc('\n', out);
	for (int state = 0; state < OP_NR_STATES; state++)
		fprintf(out, "%9s ", op_state_names[state]);
	fputs(" command\n", out);
	for (u32 i = 0; i < MIN(commands.count, limit); i++) {
		const struct command_time *command = op_table_at(&commands, i);

		for (int state = 0; state < OP_NR_STATES; state++)
			fprintf(out, "%9s ", op_duration_text(time, command->ns[state]));
		fputc(' ', out);
		op_print_text(out, command->key);
		fputc('\n', out);
	}
	return NULL;
}

static json_t *waker_json(struct op_profile *profile, const struct op_detail_row *detail)
{
	if (!detail || detail->cause_task == OP_NONE)
		return json_null();
	return json_pack("{so ss so}", "command", op_json_text(op_waker_command(profile, detail)),
			 "context", op_context_names[detail->cause_flags & OP_CONTEXT_MASK],
			 "stack", op_json_stack(profile, detail->cause_frame));
}

static json_t *chain_json(struct op_wait_chains *chains, const struct op_wait_row *row)
{
	struct op_wait_chain chain = chain_of(chains, row);
	json_t *list = json_array();

	for (const struct op_wait_link *link = chain.links; link < chain.links + chain.count;
	     link++)
		chains->profile->no_memory |=
			json_array_append_new(
				list,
				json_pack("{so so ss sI so}", "command",
					  op_json_text(link->command), "requester",
					  link->requester ? op_json_text(link->requester) :
							    json_null(),
					  "state",
					  link->is_interrupt ? "interrupt" :
							       op_state_names[link->state],
					  "ns", (json_int_t)link->ns, "stack",
					  op_json_stack(chains->profile, link->frame))) != 0;
	return list;
}

static json_t *row_json(struct op_wait_chains *chains, const struct op_wait_row *row)
{
	struct op_profile *profile = chains->profile;

	return json_pack("{sI sI sI ss so so so so so sb sb sb}", "ns", (json_int_t)row->ns,
			 "count", (json_int_t)row->count, "max_ns", (json_int_t)row->longest,
			 "state", op_state_names[row->key.state], "command",
			 op_json_text(row->key.command), "symbol",
			 op_json_text(place_text(profile, row)), "stack",
			 op_json_stack(profile, row->heaviest->frame), "waker",
			 waker_json(profile, op_sample_detail(profile, row->heaviest)), "chain",
			 chain_json(chains, row), "estimated", row->is_estimated, "unfinished",
			 !!(row->heaviest->flags & OP_WALL_UNFINISHED), "idle", row->key.is_idle);
}

struct op_error *op_render_waits_json(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_wait_tally_ struct op_wait_tally tally = { .profile = profile, .by_stack = true };
	struct op_error *err = op_wait_tally_fill(&tally);
	_cleanup_wait_chains_ struct op_wait_chains chains = { .profile = profile };
	json_t *root, *list;

	if (err)
		return err;
	root = op_json_header(profile);
	list = json_array();
	op_array_for_each(row, &tally.rows)
		profile->no_memory |= reaches(&tally, *row, view->threshold) &&
			json_array_append_new(list, row_json(&chains, *row));
	profile->no_memory |= json_object_set_new(root, "rows", list) != 0;
	return op_json_print(root, view->out);
}
