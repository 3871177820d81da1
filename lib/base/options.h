/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One table gives a program its options and its --help. getopt_long() does the parsing. */
#ifndef OP_BASE_OPTIONS_H
#define OP_BASE_OPTIONS_H

#include "lib/base/error.h"

/* The key of an option is its short form, or a number from here up if it has none. */
#define OP_FIRST_LONG_OPTION 256
/* The key of an argument that is no option. */
#define OP_OPERAND 1

struct op_option {
	int key; /* 0 for a heading, which is the @help */
	const char *name;
	const char *value; /* its name in the help, in [brackets] if optional; NULL for none */
	const char *help; /* NULL hides the option */
};

struct op_program {
	const char *name;
	const char *usage;
	const char *examples;
	const struct op_option *options; /* ends with an empty entry */
	bool runs_command; /* the first operand and all after it are a command */
	bool help_on_stderr;
};

struct op_argument {
	int key;
	const char *name;
	char *value;
};

struct op_parsed {
	bool done; /* --help or --version has been answered */
	char **command; /* NULL if there is none */
};

typedef struct op_error *op_option_handler(void *context, const struct op_argument *argument);

/* Every program also gets --help, --usage and --version. */
struct op_error *op_options_parse(const struct op_program *program, int argc, char **argv,
				  op_option_handler *handler, void *context, struct op_parsed *ret);
void op_options_print_help(const struct op_program *program, FILE *out);

struct op_error *op_argument_number(const struct op_argument *argument, u64 min, u64 max, u64 *ret);
struct op_error *op_argument_decimal(const struct op_argument *argument, double min, double max,
				     double *ret);
/* The index of the value among @names. */
struct op_error *op_argument_choice(const struct op_argument *argument, const char *const *names,
				    size_t count, int *ret);
/* A list of @names with commas between them, as bits and, with @order, as indexes ending in -1. */
struct op_error *op_argument_set(const struct op_argument *argument, const char *const *names,
				 size_t count, unsigned int *bits, int *order);
_error_ struct op_error *op_argument_unexpected(const struct op_program *program,
						const struct op_argument *argument);

#endif
