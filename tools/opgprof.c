// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes the samples and calls of one image as a gmon.out. */
#include <sys/gmon_out.h>

#include "lib/base/output.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/protect.h"
#include "lib/profile/query.h"
#include "lib/profile/tally.h"
#include "lib/profile/warnings.h"
#include "lib/render/header.h"

#define MAX_BINS (1U << 27)

struct request {
	struct op_query query;
	const char *output;
	double threshold;
};

struct gmon {
	struct op_tally addresses;
	struct op_tally functions;
	const struct request *request;
	size_t pointer_size;
	FILE *out;
};

static const struct op_option options[] = {
	{ 'o', "output", "FILE", "or --output-filename; default: gmon.out" },
	{ 'o', "output-filename", "FILE", NULL },
	{ 't', "threshold", "PCT", "leave out functions below this share" },
	OP_QUERY_FILTER_OPTIONS,
	OP_QUERY_CLASSIC_OPTIONS,
	OP_QUERY_PLACE_OPTIONS,
	{}
};

static const struct op_program program = {
	.name = "opgprof",
	.usage =
		"[OPTION]... [FILE | PROFILE-SPEC]...\nWrite the samples and calls of one program or library for gprof.",
	.examples = "  opgprof ./server && gprof ./server gmon.out",
	.options = options,
};

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;

	if (argument->key == 't')
		return op_argument_decimal(argument, 0, 100, &request->threshold);
	if (argument->key != 'o')
		return op_query_option(&request->query, argument);
	request->output = argument->value;
	return NULL;
}

static void put(const struct gmon *gmon, u64 value, size_t size)
{
	for (; size--; value >>= 8)
		fputc((int)(value & 0xff), gmon->out);
}

/*
 * gprof counts in pairs of bytes, and gives a pair that two functions share to the second one. So a
 * function's last byte counts as the one before it.
 */
static u64 address_of(const struct gmon *gmon, u32 number)
{
	struct op_profile *profile = gmon->addresses.profile;
	const struct op_site *site = &profile->sites.items[number];
	const struct op_symbol_row *function = &profile->functions.items[site->host].symbol;
	bool is_last =
		function->size > 1 && site->address - function->address == function->size - 1;

	return op_function_shown_address(profile, site->host, site->address - is_last);
}

static bool is_shown(const struct gmon *gmon, const struct op_row *row)
{
	const struct op_row *function = op_table_find(
		&gmon->functions.table,
		&(struct op_key){ .image = row->key.image, .function = row->key.function });

	return op_percent(op_row_cell(function, 0)->self,
			  gmon->functions.columns.items[0].samples) >= gmon->request->threshold;
}

static struct op_error *put_histogram(const struct gmon *gmon)
{
	u64 low = UINT64_MAX, high = 0, bits = 0, step, count;
	_cleanup_free_ u64 *bins = NULL;

	op_array_for_each(row, &gmon->addresses.rows) {
		const struct op_profile *profile = gmon->addresses.profile;
		const struct op_symbol_row *function =
			&profile->functions.items[profile->sites.items[(*row)->site].host].symbol;
		u64 address = address_of(gmon, (*row)->site);

		low = MIN(low, address);
		high = MAX(high, address);
		/* No bin may reach over the end of a function. */
		bits |= address | function->address | function->size;
	}
	step = bits % 4 ? 2 : 4;
	low -= low % step;
	count = (high - low) / step + 1;
	bins = count <= MAX_BINS ? calloc(count, sizeof(*bins)) : NULL;
	if (!bins)
		return op_error_new("the sampled addresses are too far apart for a histogram");
	op_array_for_each(row, &gmon->addresses.rows)
		bins[(address_of(gmon, (*row)->site) - low) / step] +=
			is_shown(gmon, *row) ? op_row_cell(*row, 0)->self : 0;
	put(gmon, GMON_TAG_TIME_HIST, 1);
	put(gmon, low, gmon->pointer_size);
	put(gmon, low + count * step, gmon->pointer_size);
	put(gmon, count, 4);
	put(gmon, 1, 4);
	fwrite((char[16]){ 's', 'a', 'm', 'p', 'l', 'e', 's', [15] = '1' }, 1, 16, gmon->out);
	for (u64 i = 0; i < count; i++) {
		if (bins[i] > UINT16_MAX)
			op_profile_warn(
				gmon->addresses.profile,
				"gmon.out holds at most 65535 samples for an address, so some are cut off");
		put(gmon, MIN(bins[i], UINT16_MAX), 2);
	}
	return NULL;
}

/* gprof adds up the records of one call. */
static void put_arcs(const struct gmon *gmon, const op_sample_rows *samples)
{
	const struct op_profile *profile = gmon->addresses.profile;
	const struct op_named_frame *frames = profile->frames.items;
	u32 image = gmon->addresses.rows.items[0]->key.image;

	op_array_for_each(sample, samples) {
		op_for_each_frame(frame, profile, sample) {
			u32 caller = frames[frame].caller;

			if (caller == OP_NONE ||
			    op_frame_function(profile, frame)->symbol.image != image ||
			    op_frame_function(profile, caller)->symbol.image != image)
				continue;
			put(gmon, GMON_TAG_CG_ARC, 1);
			put(gmon, address_of(gmon, frames[caller].site), gmon->pointer_size);
			put(gmon, address_of(gmon, frames[frame].site), gmon->pointer_size);
			put(gmon, MIN(op_sample_weight(sample), UINT32_MAX), 4);
		}
	}
}

static struct op_error *check(struct gmon *gmon)
{
	const struct op_tally *tally = &gmon->addresses;
	const struct op_binary *binary;

	if (!tally->rows.count)
		return op_error_new("there are no samples");
	if (tally->columns.count > 1)
		return op_error_hint(op_error_new("gmon.out holds one event"),
				     "choose one with event:NAME");
	op_array_for_each(row, &tally->rows) {
		if ((*row)->key.image != tally->rows.items[0]->key.image)
			return op_error_hint(
				op_error_new(
					"gmon.out holds one image, and these samples are of several"),
				"name one; opreport lists them");
	}
	binary = op_image_binary(tally->profile, tally->rows.items[0]->key.image, true);
	if (!binary || !binary->files.code.elf.elf)
		return op_error_hint(
			op_error_new("the file of %s cannot be found",
				     tally->profile->images.items[tally->rows.items[0]->key.image]
					     .long_name),
			"say where it is with --image-path");
	gmon->pointer_size = gelf_getclass(binary->files.code.elf.elf) == ELFCLASS32 ? 4 : 8;
	return NULL;
}

static struct op_error *write_gmon(struct gmon *gmon)
{
	const struct op_selection *selection = &gmon->addresses.profile->selection;
	struct op_output output;
	struct op_error *err = check(gmon);

	err = err ?: op_protect_from_report(gmon->addresses.profile, gmon->request->output);
	err = err ?: op_output_open(&output, gmon->request->output);
	if (err)
		return err;
	gmon->out = output.file;
	fputs(GMON_MAGIC, gmon->out);
	put(gmon, GMON_VERSION, 4);
	put(gmon, 0, 12);
	err = put_histogram(gmon);
	put_arcs(gmon, &selection->samples);
	put_arcs(gmon, &selection->arcs);
	return op_output_close(&output, err);
}

static struct op_error *convert(struct request *request)
{
	_cleanup_(op_profile_deinit) struct op_profile profile;
	struct op_error *err;
	struct gmon gmon = {
		.addresses = { .profile = &profile,
			       .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(ADDRESS),
			       .column_axes = OP_AXIS(EVENT) },
		.functions = { .profile = &profile, .row_axes = OP_AXIS(SYMBOL) },
		.request = request,
	};

	/* Naming a program means that program, not the libraries that it used. */
	request->query.merge |= request->query.exclude_dependent ? 0 : OP_MERGE_LIB;
	err = op_profile_init(&profile, &request->query);
	if (err)
		return err;
	op_header_print(&profile, "", stderr);
	err = op_tally_fill(&gmon.addresses) ?: op_tally_fill(&gmon.functions);
	err = err ?: write_gmon(&gmon);
	op_warnings_print(&profile, "", stderr);
	op_tally_deinit(&gmon.addresses);
	op_tally_deinit(&gmon.functions);
	return err;
}

int main(int argc, char **argv)
{
	struct request request = { .query = { .notices = stderr, .traits = OP_REPORT_NO_STAND_INS },
				   .output = "gmon.out" };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	op_output_handle_signals();
	if (!err && !parsed.done)
		err = convert(&request);
	op_query_deinit(&request.query);
	return op_error_exit_status(err, program.name);
}
