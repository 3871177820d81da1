// SPDX-License-Identifier: GPL-2.0-or-later
#include <getopt.h>

#include "lib/base/options.h"
#include "lib/base/text.h"

#define MAX_OPTIONS 96
#define HELP_COLUMN 30
#define HELP_WIDTH 70

enum {
	KEY_HELP = 0x10000,
	KEY_VERSION
};

struct getopt_tables {
	struct option longs[MAX_OPTIONS];
	char shorts[3 * MAX_OPTIONS];
};

static bool is_end(const struct op_option *option)
{
	return !option->name && !option->help;
}

static const struct op_option *find_option(const struct op_program *program, int key)
{
	for (const struct op_option *option = program->options; !is_end(option); option++) {
		if (option->name && option->key == key)
			return option;
	}
	return NULL;
}

static void build_tables(const struct op_program *program, struct getopt_tables *tables)
{
	char *shorts = stpcpy(tables->shorts, program->runs_command ? "+:" : "-:");
	struct option *next = tables->longs;

	for (const struct op_option *option = program->options; !is_end(option); option++) {
		int has_value = !option->value	? no_argument :
			option->value[0] == '[' ? optional_argument :
						  required_argument;

		if (!option->name)
			continue;
		*next++ = (struct option){ option->name, has_value, NULL, option->key };
		if (option->key < OP_FIRST_LONG_OPTION)
			shorts += sprintf(shorts, "%c%.*s", option->key, has_value, "::");
	}
	*next++ = (struct option){ "help", optional_argument, NULL, KEY_HELP };
	*next++ = (struct option){ "usage", no_argument, NULL, KEY_HELP };
	*next++ = (struct option){ "version", no_argument, NULL, KEY_VERSION };
	*next = (struct option){};
}

/* The first line already has @width characters. */
static void print_wrapped(const char *help, int width, FILE *out)
{
	const char *space;

	for (; strlen(help) > HELP_WIDTH && (space = memrchr(help, ' ', HELP_WIDTH + 1));
	     width = 0) {
		fprintf(out, "%*s%.*s\n", HELP_COLUMN - width, "", (int)(space - help), help);
		help = space + 1;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", help);
}

static void print_option(const struct op_option *option, FILE *out)
{
	int width = option->key < OP_FIRST_LONG_OPTION ? fprintf(out, "  -%c, ", option->key) :
							 fprintf(out, "      ");

	width += fprintf(out, "--%s", option->name);
	if (option->value && option->value[0] == '[')
		width += fprintf(out, "[=%s", option->value + 1);
	else if (option->value)
		width += fprintf(out, "=%s", option->value);
	if (width >= HELP_COLUMN - 1) {
		fputc('\n', out);
		width = 0;
	}
	print_wrapped(option->help, width, out);
}

void op_options_print_help(const struct op_program *program, const char *topic, FILE *out)
{
	bool is_shown = !topic || strcmp(topic, "classic") != 0, has_classic = false;

	fprintf(out, "Usage: %s %s\n%s", program->name, program->usage,
		program->options[0].name && is_shown ? "\n" : "");
	for (const struct op_option *option = program->options; !is_end(option); option++) {
		if (!option->name) {
			has_classic |= option->key == OP_CLASSIC;
			is_shown = option->key == OP_CLASSIC ? topic != NULL :
							       !topic || !strcmp(topic, "all");
		}
		if (is_shown && !option->name)
			fprintf(out, "\n%s:\n", option->help);
		else if (is_shown && option->help)
			print_option(option, out);
	}
	print_option(
		has_classic ?
			&(struct op_option){ '?', "help", "[classic|all]",
					     "show this text, OProfile's own options, or both" } :
			&(struct op_option){ '?', "help", NULL, "show this text" },
		out);
	print_option(&(struct op_option){ 'v', "version", NULL, "show the version" }, out);
	fprintf(out, "\nExamples:\n%s\n", program->examples);
}

static struct op_error *give_help(const struct op_program *program, const char *topic)
{
	if (topic && !op_list_has("classic,all", topic))
		return op_error_new("--help does not know '%s'; choose from classic, all", topic);
	op_options_print_help(program, topic, program->help_on_stderr ? stderr : stdout);
	return NULL;
}

/* The short forms that a program has not taken for something else. */
static int standard_key(int key)
{
	if (key == '?' && (optopt == '?' || optopt == 'h' || optopt == 'u'))
		return KEY_HELP;
	return key == '?' && optopt == 'v' ? KEY_VERSION : key;
}

static struct op_error *unknown_option(const struct op_program *program, const char *word)
{
	if (optopt > 0 && optopt < OP_FIRST_LONG_OPTION && !op_starts_with(word, "--"))
		return op_error_verbatim("Unknown option \"-%c\". See %s --help", optopt,
					 program->name);
	return op_error_verbatim("Unknown option \"%s\". See %s --help", word, program->name);
}

struct op_error *op_options_parse(const struct op_program *program, int argc, char **argv,
				  op_option_handler *handler, void *context, struct op_parsed *ret)
{
	struct getopt_tables tables;
	struct op_error *err = NULL;
	int key;

	*ret = (struct op_parsed){};
	build_tables(program, &tables);
	optind = 0;
	while (!err &&
	       (key = standard_key(getopt_long(argc, argv, tables.shorts, tables.longs, NULL))) !=
		       -1) {
		const struct op_option *option = find_option(program, key);

		ret->done = key == KEY_HELP || key == KEY_VERSION;
		if (key == KEY_HELP)
			err = give_help(program, optarg);
		else if (key == KEY_VERSION)
			printf("%s: oprofile " OP_VERSION " (oprofile-ng)\n", program->name);
		else if (key == '?')
			err = unknown_option(program, argv[optind - 1]);
		else if (key == ':')
			err = op_error_hint(op_error_new("%s needs a value", argv[optind - 1]),
					    "see %s --help", program->name);
		else
			err = handler(
				context,
				&(struct op_argument){ key, option ? option->name : NULL, optarg });
		if (ret->done)
			return err;
	}
	if (program->runs_command && optind < argc)
		ret->command = argv + optind;
	for (; !err && !program->runs_command && optind < argc; optind++)
		err = handler(context, &(struct op_argument){ OP_OPERAND, NULL, argv[optind] });
	return err;
}

struct op_error *op_argument_number(const struct op_argument *argument, u64 min, u64 max, u64 *ret)
{
	if (!op_parse_number(argument->value, ret))
		return op_error_verbatim("Argument for --%s, %s, is not a valid number.",
					 argument->name, argument->value);
	if (*ret < min || *ret > max)
		return op_error_new("--%s must be from %" PRIu64 " to %" PRIu64 ", not %s",
				    argument->name, min, max, argument->value);
	return NULL;
}

struct op_error *op_argument_decimal(const struct op_argument *argument, double min, double max,
				     double *ret)
{
	if (!op_parse_decimal(argument->value, ret) || *ret < min || *ret > max)
		return op_error_new("--%s must be a number from %.10g to %.10g, not '%s'",
				    argument->name, min, max, argument->value);
	return NULL;
}

struct op_error *op_argument_choice(const struct op_argument *argument, const char *const *names,
				    size_t count, int *ret)
{
	char list[256] = "";

	*ret = op_name_index(names, count, argument->value);
	if (*ret >= 0)
		return NULL;
	for (size_t i = 0, length = 0; i < count && length < sizeof(list); i++)
		length += snprintf(list + length, sizeof(list) - length, "%s%s", i ? ", " : "",
				   names[i]);
	return op_error_new("--%s does not know '%s'; choose from %s", argument->name,
			    argument->value, list);
}

struct op_error *op_argument_set(const struct op_argument *argument, const char *const *names,
				 size_t count, unsigned int *bits, int *order)
{
	_cleanup_free_ char *copy = strdup(argument->value);
	struct op_argument item = *argument;
	char *rest = copy;
	int index;

	if (!copy)
		return op_error_no_memory();
	*bits = 0;
	while ((item.value = strsep(&rest, ","))) {
		struct op_error *err = op_argument_choice(&item, names, count, &index);

		if (err)
			return err;
		if (order && !(*bits & 1U << index)) {
			*order++ = index;
			*order = -1;
		}
		*bits |= 1U << index;
	}
	return NULL;
}

struct op_error *op_argument_unexpected(const struct op_program *program,
					const struct op_argument *argument)
{
	return op_error_hint(op_error_new("unexpected argument '%s'", argument->value),
			     "see %s --help", program->name);
}

struct op_error *op_argument_once(const struct op_argument *argument, bool was_given,
				  const char *cure)
{
	if (!was_given)
		return NULL;
	return op_error_hint(op_error_new("--%s can be given only once", argument->name), "%s",
			     cure);
}

struct op_error *op_argument_text_once(const struct op_argument *argument, const char **text,
				       const char *cure)
{
	struct op_error *err = op_argument_once(argument, *text, cure);

	*text = argument->value;
	return err;
}
