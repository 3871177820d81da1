// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of --locks and the details of --locks=NAME, as text and as JSON. */
#include "lib/base/text.h"
#include "lib/profile/lock_tally.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/names.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/locks.h"
#include "lib/render/trees.h"

/* Unless a threshold is given, locks below this percentage of the waiting are left out. */
#define DEFAULT_THRESHOLD 0.5
/* A remark is worth its line from this percentage of the waiting on. */
#define MIN_REMARK_PERCENT 5
#define MAX_WIDTH 40
#define BAR_WIDTH 40

enum column {
	LOCK,
	TYPE,
	WAITERS,
	HOLDERS,
	NR_COLUMNS
};

static const char *const titles[NR_COLUMNS] = { "lock", "type", "waiters", "holders" };

static const char *party_name(struct op_profile *profile, const struct op_lock_party *party)
{
	return op_function_label(profile, &profile->functions.items[party->key.function]);
}

/* The holder to show is the greatest one that is somebody, if it has any share to speak of. */
static const struct op_lock_party *main_party(const struct op_lock_side *side)
{
	op_array_for_each(party, &side->parties) {
		if ((*party)->observations &&
		    op_percent((*party)->ns, side->ns) >= MIN_REMARK_PERCENT)
			return *party;
	}
	return side->parties.count ? side->parties.items[0] : NULL;
}

static bool is_inferred(const struct op_lock_side *side)
{
	const struct op_lock_party *party = main_party(side);

	return party && 2 * party->inferred_ns > party->ns;
}

static const char *side_text(struct op_profile *profile, const struct op_lock_side *side)
{
	const struct op_lock_party *party = main_party(side);
	char evidence[64] = "";
	double uncertainty;

	if (!party)
		return "-";
	uncertainty = op_percent(op_lock_party_uncertainty(party), side->ns);
	if (party->observations && uncertainty >= 0.5)
		snprintf(evidence, sizeof(evidence), " +/-%.0f, seen %" PRIu64 "x", uncertainty,
			 party->observations);
	else if (party->observations)
		snprintf(evidence, sizeof(evidence), ", seen %" PRIu64 "x", party->observations);
	return op_strings_format(&profile->session.strings, "%s (%.0f%%%s)%s",
				 party_name(profile, party), op_percent(party->ns, side->ns),
				 evidence, is_inferred(side) ? " *" : "");
}

/* With no @row, the title. */
static const char *cell_text(struct op_profile *profile, const struct op_lock_row *row,
			     enum column column)
{
	const char *text;

	if (!row)
		return titles[column];
	if (column == LOCK && row->lock->instances > 1)
		text = op_strings_format(&profile->session.strings, "%s x%" PRIu64,
					 row->lock->key.name, row->lock->instances);
	else if (column <= TYPE)
		text = column == LOCK ? row->lock->key.name : row->lock->key.type;
	else
		text = side_text(profile, column == WAITERS ? &row->waiters : &row->holders);
	profile->no_memory |= !text;
	return text ?: "";
}

static void print_cells(struct op_profile *profile, const struct op_lock_row *row,
			const size_t *widths, FILE *out)
{
	for (int column = 0; column < HOLDERS; column++)
		op_print_padded(out, cell_text(profile, row, column), widths[column] + 2);
	op_print_text(out, cell_text(profile, row, HOLDERS));
	fputc('\n', out);
}

static bool is_much_sampled(const struct op_lock_row *row)
{
	return op_percent(row->spin_ns, row->waiters.ns) >= MIN_REMARK_PERCENT;
}

const char *op_lock_figures_text(char text[OP_LOCK_FIGURES_SIZE], const struct op_lock_row *row)
{
	char time[OP_AMOUNT_SIZE + 1] = "~", count[OP_AMOUNT_SIZE], longest[OP_AMOUNT_SIZE];

	op_duration_text(time + 1, row->waiters.ns);
	snprintf(count, sizeof(count), "%s%" PRIu64, row->has_sampled_waits ? "~" : "", row->count);
	snprintf(text, OP_LOCK_FIGURES_SIZE, "%9s %8s %9s  ", time + !is_much_sampled(row),
		 row->count ? count : "-",
		 row->count ? op_duration_text(longest, row->longest) : "-");
	return text;
}

/* Prints a remark about @ns, if that is enough of all the waiting. */
static void remark_on_time(const struct op_lock_tally *tally, u64 ns, const char *remark, FILE *out)
{
	char time[OP_AMOUNT_SIZE];

	if (op_percent(ns, tally->ns) >= MIN_REMARK_PERCENT)
		fprintf(out, "For %s, %s.\n", op_duration_text(time, ns), remark);
}

static void print_remarks(const struct op_lock_tally *tally, size_t shown, FILE *out)
{
	bool has_spins = false, has_sampled = false, has_inferred = false, has_unnamed = false;
	struct op_lock_row sum = {};
	char time[OP_AMOUNT_SIZE];
	u64 hidden = 0;

	op_array_for_each(row, &tally->rows) {
		if (row >= tally->rows.items + shown) {
			hidden += row->waiters.ns;
			continue;
		}
		sum.spin_ns += row->spin_ns;
		sum.unknown_ns += row->unknown_ns;
		sum.free_ns += row->free_ns;
		sum.unfinished_ns += row->unfinished_ns;
		has_spins |= is_much_sampled(row);
		has_sampled |= row->has_sampled_waits;
		has_unnamed |= op_ends_with(row->lock->key.name, "()");
		has_inferred |= is_inferred(&row->holders);
	}
	if (hidden)
		fprintf(out, "%9s  for %zu more\n", op_duration_text(time, hidden),
			tally->rows.count - shown);
	if (has_spins || has_sampled || has_inferred || has_unnamed ||
	    op_percent(MAX(MAX(sum.unknown_ns, sum.free_ns), sum.unfinished_ns), tally->ns) >=
		    MIN_REMARK_PERCENT)
		fputc('\n', out);
	if (has_unnamed)
		fputs("() A lock without a name goes by a function that takes it. x2 means two locks.\n",
		      out);
	if (has_spins)
		fprintf(out,
			"~ %s is estimated from CPU samples, as no tracepoint shows that spinning. It has no count.\n",
			op_duration_text(time, sum.spin_ns));
	if (has_sampled)
		fputs("~ Waits under 1 ms were sampled, so such a count is an estimate.\n", out);
	if (has_inferred)
		fputs("* An older release only inferred this holder, and may be wrong.\n", out);
	remark_on_time(tally, sum.unfinished_ns,
		       "tasks were in waits that had not ended at the stop, as in a deadlock", out);
	remark_on_time(tally, sum.free_ns,
		       "nobody held the lock: its waiters had yet to wake up or to get a CPU", out);
	remark_on_time(
		tally, sum.unknown_ns,
		"the holders are unknown: they were seen too seldom, or this kernel's unlocks have no hooks",
		out);
}

/* Returns how many rows it has shown. */
static size_t print_table(const struct op_lock_tally *tally, const struct op_view *view,
			  size_t limit)
{
	double threshold = view->has_threshold ? view->threshold : DEFAULT_THRESHOLD;
	size_t shown = 0, widths[NR_COLUMNS] = {};

	if (!tally->rows.count) {
		fputs(view->no_header ? "" : "\nNobody waited for a lock.\n", view->out);
		return 0;
	}
	while (shown < MIN(tally->rows.count, limit) &&
	       op_percent(tally->rows.items[shown].waiters.ns, tally->ns) >= threshold)
		shown++;
	for (size_t i = 0; i <= shown; i++) {
		for (int column = 0; column < NR_COLUMNS; column++) {
			size_t length = strlen(cell_text(
				tally->profile, i < shown ? &tally->rows.items[i] : NULL, column));

			widths[column] = MAX(widths[column], MIN(length, MAX_WIDTH));
		}
	}
	if (!view->no_header) {
		fputs("\n   waited    count   longest  ", view->out);
		print_cells(tally->profile, NULL, widths, view->out);
	}
	for (size_t i = 0; i < shown; i++) {
		fputs(op_lock_figures_text((char[OP_LOCK_FIGURES_SIZE]){}, &tally->rows.items[i]),
		      view->out);
		print_cells(tally->profile, &tally->rows.items[i], widths, view->out);
	}
	if (!view->no_header)
		print_remarks(tally, shown, view->out);
	return shown;
}

struct op_error *op_locks_print(struct op_profile *profile, const struct op_view *view,
				size_t limit, const char **first)
{
	_cleanup_lock_tally_ struct op_lock_tally tally = { .profile = profile };
	struct op_error *err = op_lock_tally_fill(&tally);

	if (!err && print_table(&tally, view, limit) && first)
		*first = tally.rows.items[0].lock->key.name;
	return err;
}

static void print_spread(const struct op_lock_tally *tally, FILE *out)
{
	struct op_lock_row sum = {};
	int first = OP_NR_LENGTH_CLASSES, last = -1;
	char from[OP_AMOUNT_SIZE], time[OP_AMOUNT_SIZE];
	u64 most = 1;

	/* All waits under a microsecond are one class here. */
	for (int class = 0; class < OP_NR_LENGTH_CLASSES; class ++) {
		int at = MAX(class, 9);

		op_array_for_each(row, &tally->rows) {
			sum.spread[at].count += row->spread[class].count;
			sum.spread[at].ns += row->spread[class].ns;
		}
		most = MAX(most, sum.spread[at].ns);
		first = sum.spread[at].count ? MIN(first, at) : first;
		last = sum.spread[at].count ? at : last;
	}
	if (last >= 0)
		fputs("\nwaits from    count      time\n", out);
	for (int class = first; class <= last; class ++) {
		int bar = (int)(BAR_WIDTH * op_percent(sum.spread[class].ns, most) / 100);

		fprintf(out, "%10s %8" PRIu64 " %9s%s",
			op_duration_text(from, class > 9 ? 1ULL << class : 0),
			sum.spread[class].count, op_duration_text(time, sum.spread[class].ns),
			bar ? "  " : "");
		while (bar--)
			fputc('#', out);
		fputc('\n', out);
	}
}

static struct op_error *print_trees(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_tally_ struct op_tally sides = { .profile = profile,
						  .column_axes = OP_AXIS(EVENT) };
	struct op_error *err = op_tally_fill(&sides);

	op_array_for_each(side, &sides.columns) {
		bool holds = profile->session.events.items[side->key.event].sees & OP_SEES_HOLDERS;

		if (err || !side->samples)
			break;
		fprintf(view->out, "\n   share     time  %s, and their callers\n",
			holds ? "holders" : "waiters");
		err = op_tree_print(profile, view, side, OP_TREE_CALLERS, NULL);
	}
	return err;
}

struct op_error *op_render_locks(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_lock_tally_ struct op_lock_tally tally = { .profile = profile };
	struct op_error *err = op_lock_tally_fill(&tally);

	if (err)
		return err;
	if (!view->no_header) {
		op_header_print(profile, "", view->out);
		op_warnings_print(profile, "", view->out);
	}
	print_table(&tally, view, SIZE_MAX);
	if (!profile->query->lock_name)
		return NULL;
	err = print_trees(profile, view);
	print_spread(&tally, view->out);
	return err;
}

static json_t *evidence_json(const struct op_lock_party *holder)
{
	return json_pack("{sI sI sI}", "observations", (json_int_t)holder->observations,
			 "uncertainty_ns", (json_int_t)op_lock_party_uncertainty(holder),
			 "inferred_ns", (json_int_t)holder->inferred_ns);
}

static json_t *side_json(struct op_profile *profile, const struct op_lock_side *side)
{
	json_t *list = json_array();

	op_array_for_each(party, &side->parties) {
		json_t *entry = json_pack(
			"{so sI so}", "symbol", op_json_text(party_name(profile, *party)), "ns",
			(json_int_t)(*party)->ns, "stack", op_json_stack(profile, (*party)->frame));

		if ((*party)->key.is_holder)
			json_object_update_new(entry, evidence_json(*party));
		profile->no_memory |= json_array_append_new(list, entry) != 0;
	}
	return list;
}

static json_t *row_json(struct op_profile *profile, const struct op_lock_row *row)
{
	json_t *spread = json_array();

	for (int class = 0; class < OP_NR_LENGTH_CLASSES - 1; class ++)
		profile->no_memory |= row->spread[class].count &&
			json_array_append_new(spread,
					      json_pack("{sI sI sI}", "from_ns",
							(json_int_t)1 << class, "count",
							(json_int_t)row->spread[class].count, "ns",
							(json_int_t)row->spread[class].ns));
	return json_pack(
		"{so so sI sI sI sI sI sI sb so so so}", "lock", op_json_text(row->lock->key.name),
		"type", op_json_text(row->lock->key.type), "instances",
		(json_int_t)row->lock->instances, "ns", (json_int_t)row->waiters.ns, "count",
		(json_int_t)row->count, "max_ns", (json_int_t)row->longest, "sampled_ns",
		(json_int_t)row->spin_ns, "unfinished_ns", (json_int_t)row->unfinished_ns,
		"estimated", row->has_sampled_waits || row->spin_ns, "waiters",
		side_json(profile, &row->waiters), "holders", side_json(profile, &row->holders),
		"spread", spread);
}

struct op_error *op_render_locks_json(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_lock_tally_ struct op_lock_tally tally = { .profile = profile, .by_stack = true };
	struct op_error *err = op_lock_tally_fill(&tally);
	json_t *root, *list;

	if (err)
		return err;
	root = op_json_header(profile);
	list = json_array();
	op_array_for_each(row, &tally.rows)
		profile->no_memory |= op_percent(row->waiters.ns, tally.ns) >= view->threshold &&
			json_array_append_new(list, row_json(profile, row));
	profile->no_memory |= json_object_set_new(root, "rows", list) != 0;
	return op_json_print(root, view->out);
}
