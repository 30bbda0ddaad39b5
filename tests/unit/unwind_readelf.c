// SPDX-License-Identifier: GPL-2.0-only
/* Our cached rules against binutils' reading of the same CFI, which shares no code with libdw. */
#include "binary/elf_file.h"
#include "check.h"
#include "tests/tools/tracee.h"
#include "unwind/site_cache.h"

enum { ADDRESSES = 12000, CELL_SIZE = 24, LINE_SIZE = 512 };

static const char *const names[USER_REGISTER_COUNT] = {
	"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
	"r9",  "r10", "r11", "r12", "r13", "r14", "r15", "ra",
};

/* One line of the table, as "cfa register=rule..", without the registers that are not saved. */
struct row {
	uint64_t start, end;
	const char *text;
};

struct table {
	VEC(struct row) rows;
	struct arena texts;
	struct map first_rows; /* of each CIE, by its offset */
	char heading[LINE_SIZE];
};

static const char *describe_row(struct table *table, char *cells)
{
	char heading[LINE_SIZE], text[LINE_SIZE], *columns = heading, *column;
	const char *cell = strtok_r(cells, " \n", &cells);
	int length = snprintf(text, sizeof(text), "%s", cell);

	memcpy(heading, table->heading, sizeof(heading));
	while ((column = strtok_r(columns, " \n", &columns))) {
		do
			cell = strtok_r(cells, " \n", &cells);
		while (cell[0] == '('); /* a register's name, after its number */
		if (!strcmp(column, "ra") && !strcmp(cell, "u"))
			return "outermost";
		if (strcmp(cell, "u") != 0 && strcmp(cell, "s") != 0)
			length += snprintf(text + length, sizeof(text) - (size_t)length, " %s=%s",
					   column, cell);
	}
	return arena_copy(&table->texts, text, (size_t)length);
}

static void add_row(struct table *table, uint64_t start, const char *text)
{
	struct row *last = &table->rows.items[table->rows.count - 1];
	struct row row = { start, last->end, text };

	last->end = start;
	vec_push(&table->rows, row);
}

static void read_table(const char *path, struct table *table)
{
	char *command = alloc_printf("readelf -wNF %s", path), line[LINE_SIZE], *rest;
	FILE *readelf = popen(command, "r"); // NOLINT(cert-env33-c)
	uint64_t cie = 0;
	bool in_cie = false;

	while (fgets(line, sizeof(line), readelf)) {
		uint64_t number = strtoull(line, &rest, 16);
		const char *found;

		if (strstr(line, " CIE ")) {
			in_cie = true;
			cie = number;
		} else if ((found = strstr(line, " FDE cie="))) {
			struct row row;

			in_cie = false;
			cie = strtoull(found + strlen(" FDE cie="), &rest, 16);
			row.text = map_get_pointer(&table->first_rows, cie);
			row.start = strtoull(rest + strlen(" pc="), &rest, 16);
			row.end = strtoull(rest + strlen(".."), NULL, 16);
			vec_push(&table->rows, row);
		} else if ((found = strstr(line, " CFA "))) {
			snprintf(table->heading, sizeof(table->heading), "%s",
				 found + strlen(" CFA "));
		} else if (rest == line + 16 && in_cie) {
			map_put_pointer(&table->first_rows, cie, (void *)describe_row(table, rest));
		} else if (rest == line + 16) {
			add_row(table, number, describe_row(table, rest));
		}
	}
	CHECK_INT(pclose(readelf), 0);
	free(command);
}

static void describe_place(const struct place *place, char *cell)
{
	if (place->kind == PLACE_AT_CFA || place->kind == PLACE_CFA)
		snprintf(cell, CELL_SIZE, "%c%+d", place->kind == PLACE_CFA ? 'v' : 'c',
			 place->offset);
	else if (place->kind == PLACE_REGISTER)
		snprintf(cell, CELL_SIZE, "r%d", place->base);
	else
		snprintf(cell, CELL_SIZE, "%s", place->kind == PLACE_EXPRESSION ? "vexp" : "exp");
}

/* Where the rule has a simple form, describes that. */
static void describe_rule(const struct unwind_file *unwind_file, uint64_t site, char *text)
{
	const struct rule *rule = site_rule(unwind_file, site);
	struct simple_rule simple = rule_simplify(rule);
	struct place cfa = rule->cfa;
	char cell[CELL_SIZE];

	if (rule->kind != RULE_STEP) {
		sprintf(text, "%s", rule->end == STACK_END_COMPLETE ? "outermost" : "no step");
		return;
	}
	if (simple.cfa_offset)
		cfa = (struct place){ .kind = PLACE_REGISTER,
				      .offset = abs(simple.cfa_offset),
				      .base = simple.cfa_offset > 0 ? REGISTER_SP : REGISTER_FP };
	text += cfa.kind == PLACE_REGISTER ? sprintf(text, "%s%+d", names[cfa.base], cfa.offset) :
					     sprintf(text, "exp");
	for (int number = 0; number < USER_REGISTER_COUNT; number++) {
		const struct place *place = rule_find(rule, (uint8_t)number);
		struct place slot = { .offset = number == REGISTER_IP ? -8 : simple.fp_offset };

		if (simple.cfa_offset && REGISTER_BIT(number) & FRAME_REGISTERS)
			place = number != REGISTER_SP && slot.offset ? &slot : NULL;
		if (!place)
			continue;
		describe_place(place, cell);
		text += sprintf(text, " %s=%s", names[number], cell);
	}
}

/* The second pass asks about the same addresses, and must find them all in the cache. */
static void compare_rules(const struct table *table, struct tracee_file *file, bool is_cached)
{
	struct tracee tracee = { .host = TRACEE_HOST };
	struct elf_file *elf = elf_file_create(file->fd);
	unsigned short seed[3] = { 3, 1, 4 };
	char ours[LINE_SIZE];

	for (int done = 0; done < ADDRESSES;) {
		const struct row *row =
			&table->rows.items[(size_t)nrand48(seed) % table->rows.count];
		uint64_t address, offset;
		uint8_t bytes[2];

		if (row->end <= row->start)
			continue;
		address = row->start + (uint64_t)nrand48(seed) % (row->end - row->start);
		CHECK(elf_file_offset_of(elf, address, &offset));
		/* The address may lie inside an instruction, and a return has its own rule. */
		if (elf_file_read(elf, address, bytes, sizeof(bytes)) == sizeof(bytes) &&
		    bytes[bytes[0] == 0xf3] == 0xc3)
			continue;

		uint64_t site = map_get(&file->unwind.sites, site_key(offset, true));

		CHECK(site || !is_cached);
		if (!site)
			site = site_cache_add(&tracee.host, &file->unwind, offset, true);
		describe_rule(&file->unwind, site, ours);
		if (strcmp(ours, row->text) != 0)
			printf("# at %#" PRIx64 "\n", address);
		CHECK_STR(ours, row->text);
		done++;
	}
	elf_file_destroy(elf);
	vec_free(&tracee.frames);
}

static void compare_file(char *path)
{
	struct tracee_file file = { .fd = open(path, O_RDONLY | O_CLOEXEC), .path = path };
	struct table table = { 0 };

	CHECK(file.fd >= 0);
	read_table(path, &table);
	CHECK(table.rows.count > ADDRESSES);
	compare_rules(&table, &file, false);
	unwind_file_close(&file.unwind);
	compare_rules(&table, &file, true);
	unwind_file_deinit(&file.unwind);
	close(file.fd);
	vec_free(&table.rows);
	arena_deinit(&table.texts);
	map_deinit(&table.first_rows);
}

TEST(libc)
{
	compare_file("/usr/lib/x86_64-linux-gnu/libc.so.6");
}

TEST(libstdcxx)
{
	compare_file("/usr/lib/x86_64-linux-gnu/libstdc++.so.6");
}

TEST(python)
{
	compare_file("/usr/bin/python3");
}
