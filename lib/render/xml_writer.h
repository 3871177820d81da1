/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libxml2's writer, for text that may be anyone's. The first failure sticks until the end. */
#ifndef OP_RENDER_XML_WRITER_H
#define OP_RENDER_XML_WRITER_H

#include "lib/base/error.h"

struct op_xml {
	void *writer;
	bool failed;
};

void op_xml_begin(struct op_xml *xml, FILE *out, const char *root);
struct op_error *op_xml_end(struct op_xml *xml);
void op_xml_open(struct op_xml *xml, const char *element);
void op_xml_close(struct op_xml *xml);
/* Attributes. */
void op_xml_text(struct op_xml *xml, const char *name, const char *text);
void op_xml_number(struct op_xml *xml, const char *name, u64 number);
/* Content, which must be our own. */
_printf_(2, 3) void op_xml_content(struct op_xml *xml, const char *format, ...);

#endif
