// SPDX-License-Identifier: GPL-2.0-only
/* The Common Trace Format 1.8: a text that declares each class of event, and one binary stream. */
#include <ctype.h>
#include <endian.h>

#include "export/export.h"
#include "export/paths.h"
#include "profile/fields.h"

#define CTF_MAGIC 0xc1fc1fc1

/*
 * A class is a kind with one set of fields' names and types. Both files number them in the order
 * in which the events bring them.
 */
static uint32_t add_class(struct interner *classes, const struct profile *profile,
			  const struct event *event)
{
	uint32_t key[1 + 2 * PROFILE_MAX_FIELDS];
	size_t count = 0;

	key[count++] = event->kind;
	event_for_each_field(field, profile, event) {
		key[count++] = field->name;
		key[count++] = field->type;
	}
	return interner_add(classes, key, count * sizeof(*key));
}

/* Writes an identifier that is not in `taken`. Readers drop the underscore that avoids keywords. */
static void write_identifier(FILE *out, const char *text, struct interner *taken)
{
	struct bytes name = { 0 };
	uint32_t id;

	for (; *text; text++)
		vec_push(&name, isalnum((unsigned char)*text) ? *text : '_');
	while (!name.count || interner_find(taken, name.items, name.count, &id))
		vec_push(&name, '_');
	interner_add(taken, name.items, name.count);
	fprintf(out, "_%.*s", (int)name.count, (char *)name.items);
	vec_free(&name);
}

static void write_class(FILE *out, uint32_t id, const struct profile *profile,
			const struct event *event)
{
	static const char *const types[FIELD_STRING] = { [FIELD_SIGNED] = "s64",
							 [FIELD_UNSIGNED] = "u64",
							 [FIELD_HEX] = "x64",
							 [FIELD_REAL] = "f64" };
	struct interner taken = { 0 };

	fprintf(out, "\nevent {\n\tid = %u;\n\tname = \"", id);
	for (const char *at = event_kind_name(profile, event); *at; at++)
		fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	fputs("\";\n\tfields := struct {\n", out);
	event_for_each_field(field, profile, event) {
		fprintf(out, "\t\t%s ", field->type < FIELD_STRING ? types[field->type] : "string");
		write_identifier(out, profile_string(profile, field->name), &taken);
		fputs(";\n", out);
	}
	fputs("\t};\n};\n", out);
	interner_deinit(&taken);
}

static void write_metadata(const struct view *view, FILE *out)
{
	struct interner classes = { 0 };

	fputs("/* CTF 1.8 */\n"
	      "\n"
	      "typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
	      "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
	      "typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
	      "typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
	      "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
	      "\n"
	      "trace {\n"
	      "\tmajor = 1;\n"
	      "\tminor = 8;\n"
	      "\tbyte_order = le;\n"
	      "\tpacket.header := struct { u32 magic; };\n"
	      "};\n"
	      "\n"
	      "env { tracer_name = \"ringprof\"; };\n"
	      "\n"
	      "clock { name = realtime; freq = 1000000000; offset_s = 0; absolute = true; };\n"
	      "typealias integer { size = 64; align = 8; map = clock.realtime.value; } := moment;\n"
	      "\n"
	      "stream {\n"
	      "\tevent.header := struct { u32 id; moment timestamp; };\n"
	      "\tevent.context := struct {\n"
	      "\t\tu32 cpu_id;\n"
	      "\t\tu32 pid;\n"
	      "\t\tu32 tid;\n"
	      "\t\tstring comm;\n"
	      "\t\tu64 weight;\n"
	      "\t\tu32 depth;\n"
	      "\t\tstring stack[depth];\n"
	      "\t};\n"
	      "};\n",
	      out);
	vec_for_each(event, &view->events) {
		size_t known = classes.entries.count;
		uint32_t id = add_class(&classes, view->profile, *event);

		if (id == known)
			write_class(out, id, view->profile, *event);
	}
	interner_deinit(&classes);
}

static void put_u32(FILE *out, uint32_t value)
{
	value = htole32(value);
	fwrite_unlocked(&value, sizeof(value), 1, out);
}

static void put_u64(FILE *out, uint64_t value)
{
	value = htole64(value);
	fwrite_unlocked(&value, sizeof(value), 1, out);
}

static void put_string(FILE *out, const char *text)
{
	fwrite_unlocked(text, strlen(text) + 1, 1, out);
}

static void put_fields(FILE *out, const struct profile *profile, const struct event *event)
{
	event_for_each_field(field, profile, event) {
		if (field->type < FIELD_STRING) {
			put_u64(out, field->value);
			continue;
		}

		char *text = field_text(profile, field);

		put_string(out, text);
		free(text);
	}
}

static void write_stream(const struct view *view, FILE *out)
{
	const struct profile *profile = view->profile;
	struct interner classes = { 0 };
	struct path path = { 0 };

	put_u32(out, CTF_MAGIC);
	vec_for_each(item, &view->events) {
		const struct event *event = *item;
		const struct thread *thread = &profile->threads.items[event->thread];

		put_u32(out, add_class(&classes, profile, event));
		put_u64(out, event->time);
		put_u32(out, event->cpu);
		put_u32(out, profile->processes.items[thread->process].pid);
		put_u32(out, thread->tid);
		put_string(out, thread_name(profile, event->thread));
		put_u64(out, event->weight);
		view_expand(view, event->stack, &path);
		put_u32(out, (uint32_t)path.count);
		while (path.count)
			put_string(out, view_function(view, path.items[--path.count])->name);
		put_fields(out, profile, event);
	}
	interner_deinit(&classes);
	vec_free(&path);
}

const struct export_format ctf_format = {
	.name = "ctf",
	.patterns = { "*.ctf", "*.ctf/" },
	.files = { { "metadata", write_metadata }, { "stream", write_stream } },
	.binary = true,
	.in_order = true,
	.many_kinds = true,
};
