// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "tools/optop/page.h"

#define IMAGE_WIDTH 20

const char *op_page_function(const struct op_live *live, size_t index)
{
	struct op_profile *profile = live->functions.profile;

	return op_function_label(
		profile,
		&profile->functions.items[live->functions.rows.items[index]->key.function]);
}

static void print_filters(const struct op_live *live, FILE *out)
{
	fputs(live->contexts ? "Context:" : "Context: not idle", out);
	for (int i = 0; i <= OP_NR_CONTEXTS; i++) {
		if (live->contexts & 1U << i)
			fprintf(out, " %s", i < OP_NR_CONTEXTS ? op_context_names[i] : "irqs-off");
	}
	if (live->cpu == OP_NONE)
		fputs("   CPU: all", out);
	else
		fprintf(out, "   CPU: %u%s", live->cpu,
			live->has_cpus ? "" : " (this profile lacks --separate=cpu)");
	fprintf(out, "   Time: %s\n", live->cumulative ? "since the start" : "the last refresh");
}

static void print_header(const struct op_live *live, u64 shown, FILE *out)
{
	const struct op_profile *profile = &live->profile;
	const char *warning = profile->warnings.count ? profile->warnings.items[0] : "";

	fputs("optop: ", out);
	op_print_text(out, op_profile_last_run(profile)->sampler);
	fprintf(out,
		", %" PRIu64 " of %" PRIu64 " samples shown, %" PRIu64 " lost since the start\n",
		shown, live->samples, profile->overview.lost);
	print_filters(live, out);
	fputs(warning[0] ? "warning: " : "", out);
	op_print_text(out, warning);
	fprintf(out, "\n  samples       %%  %-*sfunction\n", IMAGE_WIDTH, "image");
}

static void print_row(struct op_profile *profile, u32 number, u64 samples, u64 whole,
		      const char *mark, FILE *out)
{
	const struct op_function *function = &profile->functions.items[number];

	fprintf(out, "%9" PRIu64 " %7.2f  ", samples, op_percent(samples, whole));
	op_print_padded(out, op_function_image(profile, function)->name, IMAGE_WIDTH);
	fputs(mark, out);
	op_print_text(out, op_function_label(profile, function));
	fputc('\n', out);
}

static void print_callers(struct op_live *live, const struct op_row *row, size_t room, FILE *out)
{
	print_row(&live->profile, row->key.function, row->cells[0].self, row->cells[0].self, "",
		  out);
	op_for_each_in_group(call, &live->calls, row->key.function, 0) {
		if (!--room)
			break;
		print_row(&live->profile, (*call)->key.caller, (*call)->cells[0].self,
			  row->cells[0].self, "  called by ", out);
	}
}

void op_page_print(struct op_live *live, const struct op_page *page, FILE *out)
{
	const struct op_tally *functions = &live->functions;
	u64 shown = functions->rows.count ? functions->columns.items[0].samples : 0;

	print_header(live, shown, out);
	for (size_t i = 0; i < functions->rows.count; i++) {
		const struct op_row *row = functions->rows.items[i];

		if (!page->opened && i < page->rows) {
			print_row(&live->profile, row->key.function, row->cells[0].self, shown, "",
				  out);
		} else if (page->opened && !strcmp(page->opened, op_page_function(live, i))) {
			print_callers(live, row, page->rows, out);
			return;
		}
	}
}
