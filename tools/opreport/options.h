/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opreport's command line. */
#ifndef OP_OPREPORT_OPTIONS_H
#define OP_OPREPORT_OPTIONS_H

#include "lib/profile/query.h"
#include "lib/render/view.h"

enum op_format {
	OP_FORMAT_TEXT,
	OP_FORMAT_JSON,
	OP_FORMAT_CSV,
	OP_FORMAT_FOLDED,
	OP_FORMAT_CALLGRIND,
	OP_FORMAT_PPROF,
	OP_FORMAT_SVG,
	OP_FORMAT_HTML,
	OP_FORMAT_XML,
	OP_FORMAT_FIREFOX,
	OP_NR_FORMATS
};

extern const char *const op_format_names[OP_NR_FORMATS];

enum op_layout_choice {
	OP_LAYOUT_IMAGES,
	OP_LAYOUT_SYMBOLS,
	OP_LAYOUT_CALLGRAPH,
	OP_LAYOUT_TABLE,
	OP_LAYOUT_TREES,
	OP_LAYOUT_WAITS,
	OP_LAYOUT_LOCKS,
	OP_LAYOUT_STALLS,
	OP_LAYOUT_EXPORT,
	OP_LAYOUT_CLASSIC_DIFF,
	OP_LAYOUT_DIFF
};

struct op_report_options {
	struct op_query query; /* its specification stays empty: see op_report_query() */
	struct op_view view;
	const char *axes; /* these two are the lists as they were given */
	const char *sort_keys;
	op_words words;
	OP_ARRAY(struct op_argument) given;
	enum op_format format;
	enum op_layout_choice layout;
	const char *output;
	bool symbols;
	bool waits;
	bool holders;
	bool stalls;
	struct op_slice slices[2];
	size_t nr_slices;
	bool diff;
	double operations[2]; /* 0 unless given */
	double fail_above; /* negative unless given */
	int status; /* to exit with, unless there is an error */
	bool done;
};

/* Parses and checks the command line, and chooses the layout. Deinit must follow in any case. */
struct op_error *op_report_options_init(struct op_report_options *options, int argc, char **argv);
void op_report_options_deinit(struct op_report_options *options);
/* Whether the option @name, which may be NULL, is one of the filters that all report tools have. */
bool op_report_option_is_filter(const char *name);
/*
 * Makes the query for the report, or for @side 0 or 1 of a comparison. It points into @options.
 * op_query_deinit() must follow in any case.
 */
struct op_error *op_report_query(const struct op_report_options *options, int side,
				 struct op_query *ret);

#endif
