// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/profile/contexts.h"
#include "lib/profile/overview.h"
#include "lib/profile/timeline.h"
#include "lib/profile/warnings.h"
#include "lib/render/json.h"
#include "lib/render/markers.h"
#include "lib/render/rows.h"

json_t *op_json_text(const char *text)
{
	_cleanup_free_ char *escaped = op_escape(text);

	return json_string(escaped);
}

json_t *op_json_stack(struct op_profile *profile, u32 frame)
{
	json_t *names = json_array();

	for (; frame != OP_NONE; frame = op_frame_caller(profile, frame))
		profile->no_memory |=
			json_array_insert_new(
				names, 0,
				op_json_text(op_function_label(
					profile, op_frame_function(profile, frame)))) != 0;
	return names;
}

static json_t *text_or_null(const char *text)
{
	return text[0] ? op_json_text(text) : json_null();
}

static json_t *share(u64 part, u64 whole)
{
	return json_real(round(op_percent(part, whole) * 1e4) / 1e4);
}

static json_t *losses(const struct op_session *session)
{
	json_t *lost = json_object();

	op_array_for_each(loss, &session->losses) {
		_cleanup_free_ char *cause = op_escape(loss->cause);

		if (op_starts_with(loss->cause, OP_WAIT_LOSS_PREFIX))
			continue;
		json_object_set_new(
			lost, cause,
			json_integer(json_integer_value(json_object_get(lost, cause ?: "")) +
				     loss->samples));
	}
	return lost;
}

static json_t *contexts(const struct op_profile *profile, const struct op_contexts *found)
{
	json_t *object = json_object();

	for (int i = 0; (profile->overview.sees & OP_SEES_IDLE) && i <= OP_NR_CONTEXTS; i++)
		json_object_set_new(
			object, i < OP_NR_CONTEXTS ? op_context_names[i] : "irqs-off",
			json_integer(
				(json_int_t)(i < OP_NR_CONTEXTS ? found->in[i] : found->irqs_off)));
	return object;
}

static json_t *events(struct op_profile *profile)
{
	json_t *list = json_array();

	for (u32 i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];
		const struct op_event_total *total = &profile->event_totals.items[i];

		if (profile->event_classes.items[i] != i || op_event_is_of_waits(event))
			continue;
		json_array_append_new(
			list,
			json_pack("{so sI sf sf sf so so sb}", "name", op_json_text(total->label),
				  "period", (json_int_t)event->period, "rate",
				  op_event_rate(profile, i), "throttled_seconds",
				  total->throttled_ns / NSEC_PER_SEC, "starved_seconds",
				  total->starved_ns / NSEC_PER_SEC, "busy_seconds",
				  total->busy_ns ? json_real(total->busy_ns / NSEC_PER_SEC) :
						   json_null(),
				  "contexts", contexts(profile, &total->contexts),
				  "irqs_off_unknown", op_event_is_blind(profile, event)));
	}
	return list;
}

static json_t *user_stacks(const struct op_selection *selection)
{
	if (!selection->user_stacks)
		return json_null();
	return json_pack("{sI sI}", "whole",
			 (json_int_t)(selection->user_stacks - selection->cut_user_stacks), "cut",
			 (json_int_t)selection->cut_user_stacks);
}

static json_t *number_or_null(u32 number)
{
	return number == OP_NONE ? json_null() : json_integer(number);
}

static json_t *describe_marker(const struct op_profile *profile, const struct op_marker_row *marker)
{
	_cleanup_free_ char *label = NULL;
	struct op_text text;

	if (!op_marker_is_log(marker) && op_text_open(&text)) {
		op_trigger_print(marker, profile->query->with_kernel_log, text.out);
		label = op_text_close(&text);
	}
	return json_pack("{so sf sf so sb so so so}", "kind", op_json_text(marker->kind), "time",
			 (double)op_marker_time(profile, marker) / NSEC_PER_SEC, "duration",
			 (double)marker->ns / NSEC_PER_SEC, "rule", op_json_text(marker->rule),
			 "unfinished", marker->is_unfinished, "cpu",
			 number_or_null((u32)marker->cpu), "tid", number_or_null((u32)marker->tid),
			 "text",
			 op_json_text(op_marker_is_log(marker) ? marker->text :
					      label	       ?:
								 ""));
}

json_t *op_json_markers(const struct op_profile *profile)
{
	json_t *list = json_array();

	op_array_for_each(marker, &profile->session.markers) {
		if ((op_marker_is_log(marker) ? profile->query->with_kernel_log :
						op_marker_is_trigger(marker)) &&
		    op_marker_is_in_slice(profile, marker))
			json_array_append_new(list, describe_marker(profile, marker));
	}
	return list;
}

json_t *op_json_header(struct op_profile *profile)
{
	const struct op_overview *overview = &profile->overview;
	const struct op_run *run = op_profile_last_run(profile);
	json_t *warnings = json_array();

	op_warnings_sum_up(profile);
	op_array_for_each(warning, &profile->warnings)
		json_array_append_new(warnings, op_json_text(*warning));
	profile->warnings_shown = profile->warnings.count;
	return json_pack(
		"{so sI sI so so so so so so so so sI sf sI so sI sI so sI so so so sb}", "session",
		op_json_text(run->path), "recorded", (json_int_t)run->updated, "age",
		(json_int_t)(time(NULL) - run->updated), "command", op_json_text(run->command),
		"kernel", op_json_text(run->kernel), "host", op_json_text(run->host), "sampler",
		op_json_text(run->sampler), "nmi_clock", text_or_null(run->nmi_clock),
		"nmi_clock_fallback", text_or_null(run->fallback_reason), "uneven_percent",
		share(overview->uneven_ticks, overview->ticks), "events", events(profile),
		"frequency", (json_int_t)run->frequency, "duration", overview->seconds, "taken",
		(json_int_t)overview->taken, "lost", losses(&profile->session), "stored",
		(json_int_t)overview->stored, "selected", (json_int_t)profile->selection.count,
		"contexts", contexts(profile, op_main_contexts(profile)), "runs",
		(json_int_t)profile->session.runs.count, "user_stacks",
		user_stacks(&profile->selection), "markers", op_json_markers(profile), "warnings",
		warnings, "in_progress", run->in_progress);
}

int op_json_add_axis(json_t *object, struct op_profile *profile, const struct op_key *key,
		     enum op_axis axis, const struct op_view *view)
{
	switch (axis) {
	case OP_BY_CPU:
	case OP_BY_TID:
	case OP_BY_TGID:
		return json_object_set_new(object, op_axis_names[axis],
					   number_or_null(op_key_class(key, axis)));
	case OP_BY_TIME:
		return json_object_set_new(object, "time", json_real(op_key_seconds(profile, key)));
	case OP_BY_LINE:
		return json_object_set_new(object, "file",
					   key->file ? op_json_text(key->file) : json_null()) |
			json_object_set_new(object, "line",
					    number_or_null(key->file ? key->line : OP_NONE));
	case OP_BY_IMAGE:
		if (json_object_set_new(object, "path",
					op_json_text(profile->images.items[key->image].row.path)) |
		    json_object_set_new(
			    object, "build_id",
			    json_string(profile->images.items[key->image].row.build_id)) |
		    json_object_set_new(
			    object, "kind",
			    json_string(op_image_kind_names[profile->images.items[key->image]
								    .row.kind])))
			return -1;
		break;
	default:
		break;
	}
	return json_object_set_new(object, op_axis_names[axis],
				   op_json_text(op_key_text(profile, key, axis, view->long_names)));
}

static int set_integer(json_t *object, const char *name, u64 value)
{
	return json_object_set_new(object, name, json_integer((json_int_t)value));
}

static json_t *make_row(const struct op_rows *rows, const struct op_row *row, size_t index,
			const struct op_view *view)
{
	const struct op_column *column = &rows->tally.columns.items[index];
	const struct op_cell *cell = op_row_cell(row, index);
	const struct op_event_row *event = op_rows_event(rows, row, index);
	u64 whole = op_rows_whole(rows, row, index);
	bool has_periods = op_event_has_periods(event);
	/* A timer's samples have no period that is exact. */
	u64 period = has_periods ? 1 : event->unit == OP_UNIT_CYCLES ? event->period : event->count;
	json_t *object = json_pack("{sI so}", "samples",
				   (json_int_t)(has_periods ? cell->self_count : cell->self),
				   "percent", share(cell->self, whole));
	int failed = period && set_integer(object, "period", cell->self * period);

	if (view->children)
		failed |= set_integer(object, "inclusive",
				      has_periods ? cell->total_count : cell->total) |
			json_object_set_new(object, "inclusive_percent",
					    share(cell->total, whole)) |
			(period && set_integer(object, "inclusive_period", cell->total * period));
	if (op_query_is_of_time(rows->tally.profile->query))
		failed |= set_integer(object, "ns", cell->self);
	if (rows->tally.profile->query->of_memory)
		failed |= set_integer(
			object, rows->tally.profile->query->by_allocated ? "bytes" : "live_bytes",
			cell->self);
	for (const int *axis = rows->axes; *axis >= 0; axis++)
		failed |= op_json_add_axis(object, rows->tally.profile, &row->key, *axis, view);
	if (rows->tally.column_axes)
		failed |= op_json_add_axis(object, rows->tally.profile, &column->key, OP_BY_EVENT,
					   view);
	if (!failed)
		return object;
	json_decref(object);
	return NULL;
}

struct op_error *op_json_print(json_t *root, FILE *out)
{
	if (!root)
		return op_error_no_memory();
	json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
	fputc('\n', out);
	json_decref(root);
	return NULL;
}

struct op_error *op_render_json(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_rows_ struct op_rows rows;
	struct op_error *err = op_rows_init(&rows, profile, view);
	json_t *root, *list;

	if (err)
		return err;
	root = op_json_header(profile);
	list = json_array();
	for (size_t i = 0; i < rows.tally.columns.count; i++) {
		op_array_for_each(row, &rows.tally.rows)
			profile->no_memory |= op_rows_show(&rows, *row, i, view) &&
				json_array_append_new(list, make_row(&rows, *row, i, view));
	}
	profile->no_memory |= json_object_set_new(root, "rows", list) != 0;
	return op_json_print(root, view->out);
}
