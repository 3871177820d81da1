// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/profile/query.h"

struct op_error *op_query_append(struct op_query *query, const char **list, const char *items)
{
	*list = *list ? op_strings_format(&query->spec.strings, "%s,%s", *list, items) : items;
	return *list ? NULL : op_error_no_memory();
}

static struct op_error *add_bits(unsigned int *bits, const struct op_argument *argument,
				 const char *const *names, size_t count)
{
	unsigned int more = 0;
	struct op_error *err = op_argument_set(argument, names, count, &more, NULL);

	*bits |= more;
	return err;
}

static struct op_error *set_merge(struct op_query *query, const struct op_argument *argument)
{
	static const char *const names[] = { "cpu", "lib", "tid", "tgid", "unitmask", "all" };
	unsigned int bits = 0;
	struct op_error *err = add_bits(&bits, argument, names, ARRAY_SIZE(names));

	query->merges_lib_by_name |= bits & OP_MERGE_LIB;
	query->merge |= MIN(bits, OP_MERGE_ALL);
	return err;
}

static struct op_error *check_dirs(const struct op_argument *argument)
{
	_cleanup_free_ char *copy = strdup(argument->value);
	char *rest = copy, *dir;
	struct stat status;

	while ((dir = strsep(&rest, argument->key == 'p' ? "," : ""))) {
		if (stat(dir, &status) < 0 || !S_ISDIR(status.st_mode))
			return op_error_new("--%s needs a folder, and '%s' is none", argument->name,
					    dir);
	}
	return NULL;
}

struct op_error *op_parse_last(const char *text, struct op_slice *ret)
{
	s64 ns;

	if (!op_parse_seconds(text, &ns) || !ns)
		return op_error_hint(op_error_new("--last needs a time, not '%s'", text),
				     "give seconds, as in --last=2 or --last=500ms");
	*ret = (struct op_slice){ -ns, OP_FOR_EVER };
	return NULL;
}

struct op_error *op_parse_slice(const char *text, struct op_slice *ret)
{
	_cleanup_free_ char *from = strdup(text);
	char *to = from ? strchr(from, '-') : NULL;

	*ret = (struct op_slice){ 0, OP_FOR_EVER };
	if (to)
		*to++ = '\0';
	if (!to || (from[0] && !op_parse_seconds(from, &ret->from)) ||
	    (to[0] && !op_parse_seconds(to, &ret->to)))
		return op_error_hint(
			op_error_new("--time needs FROM-TO, not '%s'", text),
			"give seconds from the start, as in --time=1.5-2, --time=3- or --time=-0.5");
	if (ret->from >= ret->to)
		return op_error_hint(op_error_new("--time=%s does not end after it starts", text),
				     "write the earlier time first");
	return NULL;
}

static struct op_error *set_field(struct op_query *query, const struct op_argument *argument)
{
	const char *values = strchrnul(argument->value, '=');
	struct op_error *err =
		op_argument_once(argument, query->field, "give one, as in --field=order=0,1");

	query->field = op_strings_format(&query->spec.strings, "%.*s",
					 (int)(values - argument->value), argument->value);
	query->field_values = *values ? values + 1 : NULL;
	return err ?: query->field ? NULL : op_error_no_memory();
}

struct op_error *op_query_option(struct op_query *query, const struct op_argument *argument)
{
	static const char *const contexts[] = { "task", "softirq", "hardirq", "idle", "irqs-off" };
	static const char *const demanglings[] = { "normal", "none", "smart" };
	struct op_error *err = NULL;
	int choice;

	switch (argument->key) {
	case OP_QUERY_SESSION_DIR:
		query->session_dir = argument->value;
		break;
	case 'p':
		return check_dirs(argument) ?:
			op_query_append(query, &query->search.image_path, argument->value);
	case 'R':
		query->search.root = argument->value;
		return check_dirs(argument);
	case OP_QUERY_VMLINUX:
		query->search.vmlinux = argument->value;
		break;
	case OP_QUERY_KALLSYMS:
		query->search.kallsyms = argument->value;
		return access(argument->value, R_OK) < 0 ?
			op_error_os(errno, "cannot read %s", argument->value) :
			NULL;
	case OP_QUERY_TREAT_AS_SOURCE:
		return op_query_append(query, &query->treat_as_source, argument->value);
	case 'V':
		query->verbose = true;
		break;
	case OP_QUERY_CONTEXT:
		return add_bits(&query->contexts, argument, contexts, ARRAY_SIZE(contexts));
	case OP_QUERY_STATE:
		return add_bits(&query->states, argument, op_state_names, OP_NR_STATES);
	case OP_QUERY_TIME:
		return op_argument_once(argument, op_query_has_slice(query), "give one slice") ?:
			op_parse_slice(argument->value, &query->slice);
	case OP_QUERY_LAST:
		return op_argument_once(argument, op_query_has_slice(query), "give one slice") ?:
			op_parse_last(argument->value, &query->slice);
	case OP_QUERY_DURING:
		return op_query_append(query, &query->during, argument->value);
	case OP_QUERY_SLOWER_THAN:
		if (op_parse_seconds(argument->value, &query->slower_than) && query->slower_than)
			return NULL;
		return op_error_hint(
			op_error_new("--slower-than needs a time, not '%s'", argument->value),
			"give one with its unit, as in --slower-than=5ms or 200us");
	case OP_QUERY_FIELD:
		return set_field(query, argument);
	case OP_QUERY_WEIGHT:
		return op_argument_text_once(argument, &query->weight, "give one");
	case OP_QUERY_COMM:
		return op_query_append(query, &query->commands, argument->value);
	case OP_QUERY_CGROUP:
		return op_query_append(query, &query->cgroups, argument->value);
	case OP_QUERY_UNDER:
		query->under = op_strings_format(&query->spec.strings, "%s%s\n", query->under ?: "",
						 argument->value);
		return query->under ? NULL : op_error_no_memory();
	case 'i':
		return op_query_append(query, &query->include_symbols, argument->value);
	case 'e':
		return op_query_append(query, &query->exclude_symbols, argument->value);
	case 'm':
		return set_merge(query, argument);
	case 'D':
		err = op_argument_choice(argument, demanglings, ARRAY_SIZE(demanglings), &choice);
		query->demangling = choice;
		break;
	case OP_OPERAND:
		return op_spec_add(&query->spec, argument->value);
	default:
		query->exclude_dependent |= argument->key == 'x';
		query->kernel_only |= argument->key == OP_QUERY_KERNEL_ONLY;
		query->no_idle |= argument->key == OP_QUERY_NO_IDLE;
		query->workload_only |= argument->key == OP_QUERY_WORKLOAD;
		query->inline_frames |= argument->key == OP_QUERY_INLINE;
		query->fold_locks |= argument->key == OP_QUERY_FOLD_LOCKS;
	}
	return err;
}

void op_query_deinit(struct op_query *query)
{
	op_spec_deinit(&query->spec);
}
