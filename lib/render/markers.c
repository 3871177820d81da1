// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/timeline.h"
#include "lib/render/amount.h"
#include "lib/render/markers.h"

bool op_marker_is_in_slice(const struct op_profile *profile, const struct op_marker_row *marker)
{
	struct op_slice slice = op_timeline_slice(profile);
	s64 time = MIN(op_marker_time(profile, marker), profile->timeline.length);

	return !op_query_has_slice(profile->query) || (time >= slice.from && time <= slice.to);
}

void op_trigger_print(const struct op_marker_row *trigger, bool with_log, FILE *out)
{
	char length[OP_AMOUNT_SIZE];

	op_print_text(out, trigger->rule);
	if (!trigger->ns) {
		fputs(with_log && trigger->text[0] ? ": " : "", out);
		op_print_text(out, with_log ? trigger->text : "");
		return;
	}
	fputs(": ", out);
	if (op_starts_with(trigger->rule, "stall:")) {
		fprintf(out, "CPU %" PRId64 " stalled for", trigger->cpu);
	} else {
		op_print_text(out, trigger->text);
		if (trigger->tid >= 0)
			fprintf(out, " (%" PRId64 ")", trigger->tid);
		fputs(op_starts_with(trigger->rule, "wait:") ? " was blocked for" :
							       " was in it for",
		      out);
	}
	fprintf(out, " %s%s", op_duration_text(length, trigger->ns),
		trigger->is_unfinished ? " so far" : "");
}

void op_kernel_log_print(const struct op_profile *profile, size_t limit, const char *prefix,
			 FILE *out)
{
	size_t left = 0;

	op_array_for_each(marker, &profile->session.markers)
		left += op_marker_is_log(marker) && op_marker_is_in_slice(profile, marker);
	op_array_for_each(marker, &profile->session.markers) {
		if (!op_marker_is_log(marker) || !op_marker_is_in_slice(profile, marker) ||
		    left-- > limit)
			continue;
		fputs(prefix, out);
		op_print_text(out, marker->text);
		fputc('\n', out);
	}
}

struct op_error *op_render_kernel_log(struct op_profile *profile, const struct op_view *view)
{
	if (!op_session_has_flight(&profile->session))
		return op_error_hint(op_error_new("%s lacks the kernel's log",
						  op_profile_last_run(profile)->path),
				     "record with 'opcontrol --start --keep=SECONDS'");
	op_kernel_log_print(profile, SIZE_MAX, "", view->out);
	return NULL;
}
