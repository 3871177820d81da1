/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libxml2's writer, for text that may be anyone's. The first failure sticks until the end. */
#ifndef OP_RENDER_XML_WRITER_H
#define OP_RENDER_XML_WRITER_H

#include "lib/base/error.h"

struct op_xml {
	void *writer;
	bool failed;
};

/* Starts a document on @out, and opens its @root element. op_xml_end() must follow. */
void op_xml_begin(struct op_xml *xml, FILE *out, const char *root);
/* Closes the root, and frees the writer. Fails if memory ran out at any step. */
struct op_error *op_xml_end(struct op_xml *xml);
/* These two open an element, and close the innermost open one. */
void op_xml_open(struct op_xml *xml, const char *element);
void op_xml_close(struct op_xml *xml);
/* These two add an attribute to the element that was just opened. @text may be anyone's. */
void op_xml_text(struct op_xml *xml, const char *name, const char *text);
void op_xml_number(struct op_xml *xml, const char *name, u64 number);
/*
 * Adds content. It must be our own text or escaped already, as control characters are not replaced.
 */
_printf_(2, 3) void op_xml_content(struct op_xml *xml, const char *format, ...);

#endif
