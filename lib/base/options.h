/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One table gives a program its options and its --help. getopt_long() does the parsing. */
#ifndef OP_BASE_OPTIONS_H
#define OP_BASE_OPTIONS_H

#include "lib/base/error.h"

/* The key of an option is its short form, or a number from here up if it has none. */
#define OP_FIRST_LONG_OPTION 256
/* The key of an argument that is no option. */
#define OP_OPERAND 1

/* The options under a heading with this key are left to --help=classic. */
#define OP_CLASSIC 2

struct op_option {
	int key; /* for a heading, which is the @help: 0 or OP_CLASSIC */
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

/*
 * Calls @handler for each option and operand, and stops at its first error. It answers --help,
 * --usage and --version itself. The values of arguments point into @argv.
 */
struct op_error *op_options_parse(const struct op_program *program, int argc, char **argv,
				  op_option_handler *handler, void *context, struct op_parsed *ret);
/* @topic is NULL for the everyday options, or "classic", or "all". */
void op_options_print_help(const struct op_program *program, const char *topic, FILE *out);

/* These two parse the argument's value, and fail unless it is from @min to @max. */
struct op_error *op_argument_number(const struct op_argument *argument, u64 min, u64 max, u64 *ret);
struct op_error *op_argument_decimal(const struct op_argument *argument, double min, double max,
				     double *ret);
/* Sets *@ret to the index of the value among @names, or fails with a list of them. */
struct op_error *op_argument_choice(const struct op_argument *argument, const char *const *names,
				    size_t count, int *ret);
/*
 * Parses a list of @names with commas between them. *@bits gets a bit for each name's index.
 * @order, unless NULL, gets the indexes in the order given and then -1, so it needs @count + 1
 * items.
 */
struct op_error *op_argument_set(const struct op_argument *argument, const char *const *names,
				 size_t count, unsigned int *bits, int *order);
/* Returns the error for an operand that the program does not take. */
_error_ struct op_error *op_argument_unexpected(const struct op_program *program,
						const struct op_argument *argument);
/*
 * Fails if @was_given. This is for an option that chooses one thing, where a second one would
 * otherwise replace the first in silence. @cure says how to have several.
 */
struct op_error *op_argument_once(const struct op_argument *argument, bool was_given,
				  const char *cure);
/* The same for an option whose value goes to *@text, which starts as NULL. */
struct op_error *op_argument_text_once(const struct op_argument *argument, const char **text,
				       const char *cure);

#endif
