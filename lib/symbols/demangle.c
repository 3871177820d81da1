// SPDX-License-Identifier: GPL-2.0-or-later
#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#include <setjmp.h>
#undef ARRAY_SIZE

#include "lib/base/text.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/plt.h"

/* A name of 241 bytes can unfold to gigabytes. One that would be longer than this stays mangled. */
#define MAX_NAME_BYTES 16384

struct unfolding {
	jmp_buf too_long;
	size_t length;
	char name[MAX_NAME_BYTES];
};

/* The demanglers cannot be told to stop. With a callback, they keep their state on the stack. */
static void add_part(const char *part, size_t length, void *context)
{
	struct unfolding *unfolding = context;

	if (length > MAX_NAME_BYTES - unfolding->length)
		longjmp(unfolding->too_long, 1);
	memcpy(unfolding->name + unfolding->length, part, length);
	unfolding->length += length;
}

/* Rust's older names would also pass for C++, so it comes first. */
static char *unfold(const char *symbol)
{
	const int options = DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI;
	struct unfolding unfolding;

	if (setjmp(unfolding.too_long))
		return NULL;
	unfolding.length = 0;
	if (!rust_demangle_callback(symbol, options, add_part, &unfolding)) {
		unfolding.length = 0;
		if (!cplus_demangle_v3_callback(symbol, options, add_part, &unfolding))
			return NULL;
	}
	return strndup(unfolding.name, unfolding.length);
}

/* No replacement is longer than what it replaces. */
static void shorten(char *name)
{
	static const char *const replacements[][2] = {
		{ "std::__cxx11::", "std::" },
		{ "std::__1::", "std::" },
		{ "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
		  "string" },
		{ "std::basic_ostream<char, std::char_traits<char> >", "ostream" },
		{ "std::basic_istream<char, std::char_traits<char> >", "istream" },
		{ "std::", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(replacements); i++) {
		size_t old = strlen(replacements[i][0]), new = strlen(replacements[i][1]);

		for (char *at = name; (at = strstr(at, replacements[i][0])); at += new) {
			memmove(at + new, at + old, strlen(at + old) + 1);
			memcpy(at, replacements[i][1], new);
		}
	}
}

char *op_demangle(const char *symbol, enum op_demangling how)
{
	_cleanup_free_ char *function = NULL, *plain = NULL;
	char *name;

	if (how == OP_DEMANGLE_NONE ||
	    !(op_starts_with(symbol, "_Z") || op_starts_with(symbol, "_R")))
		return NULL;
	if (op_ends_with(symbol, OP_PLT_SUFFIX)) {
		function = strndup(symbol, strlen(symbol) - strlen(OP_PLT_SUFFIX));
		plain = function ? op_demangle(function, how) : NULL;
		return plain ? op_format("%s" OP_PLT_SUFFIX, plain) : NULL;
	}
	name = unfold(symbol);
	if (name && how == OP_DEMANGLE_SMART)
		shorten(name);
	return name;
}

size_t op_name_stem_length(const char *name)
{
	static const char *const marks[] = { ".isra", ".constprop", ".part",	   ".cold",
					     ".llvm", ".lto_priv",  ".localalias", " [clone " };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *at = strstr(name, marks[i]);

		if (at && (marks[i][0] == ' ' || strchr(".", at[strlen(marks[i])])))
			length = MIN(length, (size_t)(at - name));
	}
	return length;
}
