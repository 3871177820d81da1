// SPDX-License-Identifier: GPL-2.0-or-later
#include <libxml/xmlwriter.h>

#include "lib/base/text.h"
#include "lib/render/xml_writer.h"

/* The stream remembers a failure, and our caller reports it better than libxml2 would. */
static int write_out(void *out, const char *bytes, int size)
{
	fwrite(bytes, 1, size, out);
	return size;
}

void op_xml_begin(struct op_xml *xml, FILE *out, const char *root)
{
	xmlOutputBuffer *buffer = xmlOutputBufferCreateIO(write_out, NULL, out, NULL);

	*xml = (struct op_xml){ .writer = buffer ? xmlNewTextWriter(buffer) : NULL };
	xmlTextWriterSetIndent(xml->writer, true);
	xmlTextWriterSetIndentString(xml->writer, BAD_CAST "");
	xml->failed = xmlTextWriterWriteRaw(xml->writer, BAD_CAST "<?xml version=\"1.0\" ?>\n") < 0;
	op_xml_open(xml, root);
}

struct op_error *op_xml_end(struct op_xml *xml)
{
	op_xml_close(xml);
	xmlFreeTextWriter(xml->writer);
	return xml->failed ? op_error_no_memory() : NULL;
}

void op_xml_open(struct op_xml *xml, const char *element)
{
	xml->failed |= xmlTextWriterStartElement(xml->writer, BAD_CAST element) < 0;
}

void op_xml_close(struct op_xml *xml)
{
	xml->failed |= xmlTextWriterEndElement(xml->writer) < 0;
}

void op_xml_text(struct op_xml *xml, const char *name, const char *text)
{
	_cleanup_free_ char *escaped = op_escape(text);

	xml->failed |= !escaped ||
		xmlTextWriterWriteAttribute(xml->writer, BAD_CAST name, BAD_CAST escaped) < 0;
}

void op_xml_number(struct op_xml *xml, const char *name, u64 number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	xml->failed |= xmlTextWriterWriteAttribute(xml->writer, BAD_CAST name, BAD_CAST text) < 0;
}

void op_xml_content(struct op_xml *xml, const char *format, ...)
{
	_cleanup_free_ char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = op_vformat(format, arguments);
	va_end(arguments);
	xml->failed |= !text || xmlTextWriterWriteString(xml->writer, BAD_CAST text) < 0;
}
