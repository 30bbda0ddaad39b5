// SPDX-License-Identifier: GPL-2.0-only
#include "report/annotation.h"

#include <inttypes.h>

#include "base/text.h"
#include "binary/elf_file.h"
#include "report/columns.h"
#include "report/header.h"

enum { HOTTEST_SHOWN = 5, CONTEXT_LINES = 4, LONGEST_COLD_RUN = 30 };

/* Lines count from 1. Empty if there is no such line. */
static const char *line_text(const struct annotation *annotation, const char *path, uint32_t line)
{
	const struct source_file *file = source_texts_find(annotation->texts, path);

	return line && line <= file->lines.count ? file->lines.items[line - 1] : "";
}

static int compare_places(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->line, b->line);
}

/* The caller frees the result. */
static struct spots lines_in_order(const struct heat *heat)
{
	struct spots lines = { 0 };

	vec_append(&lines, heat->lines.items, heat->lines.count);
	vec_sort(&lines, compare_places);
	return lines;
}

static double share(const struct heat *heat, uint64_t weight)
{
	return heat->total ? 100.0 * (double)weight / (double)heat->total : 0;
}

/* Builds a table of shares, a place and a text. */
struct listing {
	const struct annotation *annotation;
	struct table *table;
	struct spot hottest;
	size_t hottest_row;
};

static void add_columns(struct table *table, const char *place, const char *text)
{
	table_add_number_column(table, "Self");
	table_add_number_column(table, "Total");
	table_add_number_column(table, place);
	table_add_text_column(table, text, FIT_START);
}

static enum style add_shares(struct listing *listing, const struct spot *spot)
{
	const struct heat *heat = listing->annotation->heat;
	enum style style = style_for_percent(share(heat, spot->self));

	if (spot->total && spot_compare(spot, &listing->hottest) < 0) {
		listing->hottest = *spot;
		listing->hottest_row = table_row_count(listing->table);
	}
	table_add_percent(listing->table, style, share(heat, spot->self));
	table_add_percent(listing->table, STYLE_PLAIN, share(heat, spot->total));
	return style;
}

static void add_remark(struct listing *listing, enum style style, const char *text)
{
	add_shares(listing, &(struct spot){ 0 });
	table_add(listing->table, style, "");
	table_add(listing->table, style, text);
}

static void add_line(struct listing *listing, const struct spot *line)
{
	enum style style = add_shares(listing, line);

	table_addf(listing->table, STYLE_DIM, "%u", line->line);
	table_add(listing->table, style, line_text(listing->annotation, line->file, line->line));
}

static void add_instruction(struct listing *listing, const struct spot *instruction)
{
	enum style style = add_shares(listing, instruction);

	table_addf(listing->table, STYLE_DIM, "%" PRIx64, instruction->address);
	table_add(listing->table, style, instruction->text);
}

static void add_cold_lines(struct listing *listing, const char *path, uint64_t first, uint64_t end)
{
	const struct source_file *file = source_texts_find(listing->annotation->texts, path);

	for (uint64_t line = first; line < end && line <= file->lines.count; line++)
		add_line(listing, &(struct spot){ .file = path, .line = (uint32_t)line });
}

/* A file is listed whole; a function from a little before its first sample to just after. */
static void list_source(struct listing *listing)
{
	uint64_t context = listing->annotation->heat->file ? UINT32_MAX : CONTEXT_LINES;
	struct spots lines = lines_in_order(listing->annotation->heat);
	uint64_t next = 1; /* the first line not yet listed */

	add_columns(listing->table, "Line", "Source");
	vec_for_each(line, &lines) {
		bool opens = line == lines.items || line[-1].file != line->file;
		bool closes = line == lines.items + lines.count - 1 || line[1].file != line->file;

		if (opens) {
			add_remark(listing, STYLE_CYAN, line->file);
			next = line->line > context ? line->line - context : 1;
		} else if (line->line - next > LONGEST_COLD_RUN + 2 * context) {
			add_cold_lines(listing, line->file, next, next + context);
			add_remark(listing, STYLE_DIM, "..");
			next = line->line - context;
		}
		add_cold_lines(listing, line->file, next, line->line);
		add_line(listing, line);
		next = (uint64_t)line->line + 1;
		if (closes)
			add_cold_lines(listing, line->file, next, next + context);
	}
	vec_free(&lines);
}

static void add_place(struct listing *listing, enum style style, const char *file, uint32_t line)
{
	const char *text = line_text(listing->annotation, file, line);

	table_addf(listing->table, STYLE_CYAN, "%s:%u", text_base_name(file), line);
	table_add(listing->table, style, text + strspn(text, " "));
}

static void list_instructions(struct listing *listing)
{
	const struct spot *previous = NULL;

	add_columns(listing->table, "Where", "Source and instructions");
	vec_for_each(spot, &listing->annotation->disassembly->instructions) {
		if (previous && spot->after_gap)
			add_remark(listing, STYLE_DIM, "..");
		if (spot->line && (!previous || previous->line != spot->line ||
				   strcmp(previous->file, spot->file) != 0)) {
			add_shares(listing, &(struct spot){ 0 });
			add_place(listing, STYLE_CYAN, spot->file, spot->line);
		}
		add_instruction(listing, spot);
		table_set_lead(listing->table, "    ");
		previous = spot;
	}
}

size_t annotation_fill_table(const struct annotation *annotation, struct table *table)
{
	struct listing listing = { .annotation = annotation, .table = table };

	if (annotation->disassembly) {
		list_instructions(&listing);
	} else if (annotation->heat->lines.count) {
		list_source(&listing);
	} else {
		add_columns(table, "Address", "");
		vec_for_each(spot, &annotation->heat->addresses)
			add_instruction(&listing, spot);
	}
	return listing.hottest_row;
}

/* Lines need no binary, but a rebuild is the surest sign that the source has changed. */
static void warn_of_rebuild(const struct heat *heat, struct word_list *warnings)
{
	const struct profile *profile = heat->view->profile;
	const struct module *module = &profile->modules.items[heat->lines.items[0].entry->module];
	const char *path = profile_string(profile, module->path);
	struct elf_file *binary = elf_file_adopt(open_regular_file(path));

	if (!binary)
		return;
	if (strcmp(binary->build_id, profile_string(profile, module->build_id)) != 0)
		vec_push(warnings,
			 alloc_printf("%s was rebuilt since the recording: lines may have moved.",
				      text_base_name(path)));
	elf_file_destroy(binary);
}

void annotation_find_warnings(const struct annotation *annotation, struct word_list *warnings)
{
	const struct heat *heat = annotation->heat;
	struct spots lines = lines_in_order(heat);

	if (!lines.count)
		vec_push(warnings,
			 alloc_string("No lines were recorded for it: build it with -g or "
				      "install its debug package, and record again."));
	else
		warn_of_rebuild(heat, warnings);
	vec_for_each(line, &lines) {
		const struct source_file *file = source_texts_find(annotation->texts, line->file);

		if (line > lines.items && line[-1].file == line->file)
			continue;
		if (!file->lines.count)
			vec_push(warnings, alloc_printf("Cannot read %s: say where it is now with "
							"--source-dir.",
							line->file));
		else if (file->modified > profile_end(heat->view->profile))
			vec_push(warnings,
				 alloc_printf(
					 "%s is newer than the recording: lines may have moved.",
					 text_base_name(line->file)));
	}
	vec_free(&lines);
}

/* A line that only calls something slow has no time of its own, and may be the one to change. */
static int compare_totals(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return a->total != b->total ? COMPARE(b->total, a->total) : spot_compare(a, b);
}

static void print_hottest(const struct annotation *annotation, const struct spots *spots,
			  const struct terminal *terminal)
{
	bool of_lines = spots == &annotation->heat->lines;
	struct table table = { 0 };
	struct listing listing = { .annotation = annotation, .table = &table };
	struct spots sorted = { 0 };

	if (!spots->count)
		return;
	vec_append(&sorted, spots->items, spots->count);
	vec_sort(&sorted, compare_totals);
	add_columns(&table, of_lines ? "Line" : "Address",
		    of_lines ? "Hottest lines" : "Hottest instructions");
	for (size_t i = 0; i < spots->count && i < HOTTEST_SHOWN; i++) {
		const struct spot *spot = &sorted.items[i];

		if (of_lines)
			add_place(&listing, add_shares(&listing, spot), spot->file, spot->line);
		else
			add_instruction(&listing, spot);
	}
	table_print(&table, terminal);
	fputc('\n', terminal->out);
	table_deinit(&table);
	vec_free(&sorted);
}

void annotation_print(const struct annotation *annotation, const struct terminal *terminal)
{
	const struct heat *heat = annotation->heat;
	char *amount = header_amount(heat->view, heat->total);
	struct word_list warnings = { 0 };
	struct table table = { 0 };

	terminal_say(terminal, STYLE_BOLD, "%s", heat->function ? heat->function : heat->file);
	terminal_say(terminal, STYLE_PLAIN, "%s, %.2f%% of all; the shares below are of this.",
		     amount, view_percent(heat->view, heat->total));
	header_find_warnings(heat->view, &warnings);
	annotation_find_warnings(annotation, &warnings);
	vec_for_each(warning, &warnings)
		terminal_say(terminal, STYLE_YELLOW, "%s", *warning);
	fputc('\n', terminal->out);
	print_hottest(annotation, &heat->lines, terminal);
	if (annotation->disassembly)
		print_hottest(annotation, &annotation->disassembly->hottest, terminal);
	annotation_fill_table(annotation, &table);
	table_print(&table, terminal);
	table_deinit(&table);
	word_list_deinit(&warnings);
	free(amount);
}

static void write_spots(const struct annotation *annotation, const struct spots *spots,
			struct json *json)
{
	const struct heat *heat = annotation->heat;
	bool of_lines = spots == &heat->lines;

	json_array(json, of_lines ? "lines" : "instructions");
	json_lines(json);
	vec_for_each(spot, spots) {
		json_object(json, NULL);
		if (!of_lines)
			json_string(json, "address", text_format("0x%" PRIx64, spot->address).text);
		json_string(json, "file", spot->file);
		json_uint(json, "line", spot->line);
		json_string(json, "text",
			    of_lines ? line_text(annotation, spot->file, spot->line) : spot->text);
		json_uint(json, "self", view_count(heat->view, spot->self));
		json_number(json, "self_percent", "%.4f", share(heat, spot->self));
		json_uint(json, "total", view_count(heat->view, spot->total));
		json_number(json, "total_percent", "%.4f", share(heat, spot->total));
		json_end(json);
	}
	json_end(json);
}

void annotation_print_json(const struct annotation *annotation, FILE *out)
{
	const struct heat *heat = annotation->heat;
	struct json json = { .out = out, .readable = true };
	struct word_list warnings = { 0 };

	annotation_find_warnings(annotation, &warnings);
	json_object(&json, NULL);
	json_lines(&json);
	header_write_json(heat->view, &json);
	json_object(&json, "target");
	json_string(&json, heat->function ? "function" : "file",
		    heat->function ? heat->function : heat->file);
	weight_write_json(heat->view, "self", heat->self, &json);
	weight_write_json(heat->view, "total", heat->total, &json);
	json_strings(&json, "warnings", warnings.items, warnings.count);
	json_end(&json);
	write_spots(annotation, &heat->lines, &json);
	write_spots(annotation,
		    annotation->disassembly ? &annotation->disassembly->hottest : &heat->addresses,
		    &json);
	json_end(&json);
	word_list_deinit(&warnings);
}
