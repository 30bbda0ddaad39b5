// SPDX-License-Identifier: GPL-2.0-only
/*
 * CPython 3.11 to 3.14. Each thread's state leads to a list of frames, and each frame to a code
 * object that has its names and lines. The offsets are those of each version's Include/internal.
 * Patch releases keep them, as CPython checks its ABI, the exported _PyRuntime included.
 */
#include <errno.h>

#include "arch/machine.h"
#include "binary/symbol_table.h"
#include "runtimes/runtime.h"
#include "unwind/memory.h"

struct layout {
	uint8_t minor;
	uint8_t header; /* sizeof(PyObject), which is larger in a build without the GIL */
	uint8_t code;	/* where a code object's instructions start, after the header */
	uint16_t key;	/* in _PyRuntime: the pthread key of a thread's state */
	uint8_t state;	/* in that state: the current frame, or the _PyCFrame that has it */
	int8_t cframe;	/* in a _PyCFrame: the current frame; -1 without one */
	uint8_t previous, executable, position; /* in a frame */
	uint8_t tag;	     /* in a frame: is_entry in 3.11, and later its owner */
	uint8_t first_line;  /* in a code object, after the header */
	uint8_t ascii, wide; /* in a string, after the header: where its characters start */
	uint8_t kind_shift;  /* in a string's state */
};

static const struct layout layouts[] = {
	{ 11, 16, 168, 596, 56, 8, 48, 32, 56, 68, 56, 32, 56, 2 },
	{ 12, 16, 176, 1548, 56, 0, 8, 0, 56, 70, 52, 24, 40, 2 },
	{ 13, 16, 184, 2164, 72, -1, 8, 0, 56, 70, 52, 24, 40, 2 },
	{ 13, 32, 184, 2164, 72, -1, 8, 0, 56, 70, 52, 24, 40, 2 },
	{ 14, 16, 192, 2340, 72, -1, 8, 0, 56, 74, 52, 24, 40, 2 },
	{ 14, 32, 200, 2340, 72, -1, 8, 0, 56, 78, 52, 24, 40, 8 },
};

/* These are the same in every version. Those in an object count from the end of its header. */
enum {
	OBJECT_TYPE = -8,
	OBJECT_SIZE = 0,
	TYPE_BASIC_SIZE = 16,
	STRING_STATE = 16,
	BYTES_DATA = 16,
	CODE_VERSION = 76,
	CODE_FILE = 96,
	CODE_QUALIFIED_NAME = 112,
	CODE_LINES = 120,
	CFRAME_PREVIOUS = 16,
	INSTRUCTION_SIZE = 2,
	OWNED_BY_C_STACK = 3, /* from 3.12: the frame that each evaluation loop starts with */
	NO_TAG = 256,
	USUAL_MUTEX_SIZE = 40,
	STRING_COMPACT = 8, /* these two lie above the kind, which is the size of a character */
	STRING_ASCII = 16,
};

enum { WORD_SIZE, WORD_FIRST_LINE, WORD_VERSION };
enum { TEXT_NAME, TEXT_FILE, TEXT_LINES };
enum { LONGEST_STRING = 1024 };

/* Keyed words come first: the size and the line in 3.11, and later the unique version. */
static size_t word_index(const struct layout *layout, size_t word)
{
	return layout->minor == 11 ? word : (word + 1) % RINGPROF_RECIPE_WORDS;
}

/* Bytes that stand for undecodable ones in a path are not valid characters, and become '?'. */
static void decode_string(const struct defined_text *text, char *out, size_t room)
{
	static const uint8_t first_bytes[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t count =
		text->unit && text->unit <= 4 ? MIN(text->size / text->unit, LONGEST_STRING) : 0;
	size_t i = 0;

	/* ASCII is the same in both, and nearly all there is. */
	for (; text->unit == 1 && i + 8 <= count && room > 8; i += 8, room -= 8) {
		if (load_word(text->bytes + i) & UINT64_C(0x8080808080808080))
			break;
		out = mempcpy(out, text->bytes + i, 8);
	}
	for (; i < count; i++) {
		uint32_t character = 0;

		memcpy(&character, text->bytes + i * text->unit, text->unit);
		if ((character >= 0xd800 && character < 0xe000) || character > 0x10ffff)
			character = '?';

		/* In UTF-8, each byte after the first has six bits. */
		size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

		if (room <= more + 1)
			break;
		room -= more + 1;
		*out++ = (char)(first_bytes[more] | character >> 6 * more);
		while (more--)
			*out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	}
	*out = '\0';
}

/*
 * See Objects/locations.md. Each entry covers some instructions, and only its first byte has the
 * high bit. Returns 0 for an instruction without a line, and past the part of the table that was
 * copied.
 */
static uint32_t find_line(const struct defined_text *table, uint32_t line, int64_t instruction)
{
	enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM, NO_LINE };

	for (const uint8_t *at = table->bytes, *end = at + table->size; at < end;) {
		unsigned first = *at++, form = first >> 3 & 15;
		uint32_t number = 0;

		if (!(first & 0x80))
			continue;
		if (form < ONE_LINE) {
			at += at < end; /* the columns */
		} else if (form < NO_COLUMNS) {
			line += form - ONE_LINE;
			at += end - at >= 2 ? 2 : 0;
		} else if (form != NO_LINE) {
			for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
				number |= (uint32_t)(*at & 63) << shift;
				if (!(*at++ & 64))
					break;
			}
			line += number & 1 ? -(number >> 1) : number >> 1;
			at += form == LONG_FORM && end - at >= 3 ? 3 : 0;
		}
		instruction -= (first & 7) + 1;
		if (instruction < 0)
			return form == NO_LINE ? 0 : line;
	}
	return 0;
}

static uint32_t name_frame(const void *given, struct segment *segment,
			   const struct definition *definition, int32_t position)
{
	const struct layout *layout = given;
	int64_t instruction =
		((int64_t)position - layout->header - layout->code) / INSTRUCTION_SIZE;
	int64_t size = (int64_t)definition->words[word_index(layout, WORD_SIZE)];
	uint32_t line = (uint32_t)(definition->words[word_index(layout, WORD_FIRST_LINE)] >>
				   layout->first_line % 8 * 8);
	/* Without the GIL, each thread of 3.14 runs its own copy of the instructions. */
	bool has_copies = layout->minor >= 14 && layout->header > 16;
	bool is_inside = instruction >= -1 && instruction <= size;
	char function[4 * LONGEST_STRING + 1], file[sizeof(function)];

	decode_string(&definition->texts[TEXT_NAME], function, sizeof(function));
	decode_string(&definition->texts[TEXT_FILE], file, sizeof(file));
	if (!*function || (!is_inside && !has_copies))
		return CHAIN_INVALID;
	/* From 3.13, this frame stands between a constructor's caller and the class's __init__. */
	if (!strcmp(function, "__init__") && !strcmp(file, function))
		return CHAIN_HIDDEN;
	if (instruction >= 0 || !is_inside)
		line = is_inside ? find_line(&definition->texts[TEXT_LINES], line, instruction) : 0;

	struct resolved names;

	names.count = 1;
	names.symbol_offset = 0;
	names.locations[0] = (struct source_location){ function, file, line };
	return runtime_frame(segment, *file ? file : "[python]", &names);
}

/*
 * In 3.11 each evaluation loop has a _PyCFrame on the stack, which points to its innermost frame
 * and to the previous loop's _PyCFrame. The first of all is not on the stack. A loop's outermost
 * frame is tagged, but so is a generator's that throw() has put on the list without running it.
 */
static void place_by_cframes(const struct layout *layout, uint64_t cframe,
			     const struct user_stack *stack, struct chain_entry *entries,
			     size_t count)
{
	struct stack_memory memory;

	stack_memory_init(&memory, stack);
	for (struct chain_entry *entry = entries; count--; entry++) {
		uint64_t previous = UINT64_MAX / 2, caller;
		/* Beyond the copy, there are no C frames left to place them among. */
		bool is_beyond =
			!stack_memory_read(&memory, cframe + CFRAME_PREVIOUS, 8, &previous) ||
			(previous >= stack->copy_end && (!stack->top || previous < stack->top));

		if (!stack_memory_read(&memory, previous + (uint64_t)layout->cframe, 8, &caller))
			caller = is_beyond ? entry->caller : 0;
		if (caller != entry->caller)
			continue;
		entry->on_stack = cframe;
		cframe = previous;
	}
}

static void place_entries(const void *given, const struct ringprof_chain *chain,
			  const struct user_stack *stack, struct chain_entry *entries, size_t count)
{
	const struct layout *layout = given;

	if (layout->minor == 11)
		place_by_cframes(layout, chain->head - (uint64_t)layout->cframe, stack, entries,
				 count);
	for (size_t i = 0; layout->minor > 11 && i < count; i++)
		entries[i].on_stack = entries[i].address;
}

static struct ringprof_tag tag_at(unsigned offset, unsigned shift, uint8_t mask)
{
	return (struct ringprof_tag){ (uint16_t)(offset / 8 * 8), (uint8_t)(offset % 8 * 8 + shift),
				      mask };
}

static struct ringprof_text_layout string_layout(const struct layout *layout, unsigned pointer)
{
	uint16_t wide = layout->header + layout->wide;

	return (struct ringprof_text_layout){
		.pointer = (uint16_t)(layout->header + pointer),
		.length = layout->header + OBJECT_SIZE,
		.tag = tag_at(layout->header + STRING_STATE, layout->kind_shift, 31),
		.forms = { { STRING_ASCII | STRING_COMPACT | 1, 1, layout->header + layout->ascii },
			   { STRING_COMPACT | 1, 1, wide },
			   { STRING_COMPACT | 2, 2, wide },
			   { STRING_COMPACT | 4, 4, wide } },
		.most = LONGEST_STRING,
	};
}

/* A thread keeps its state under a pthread key even while it does not hold the GIL. */
static void add_steps(const struct layout *layout, bool is_glibc, struct ringprof_recipe *recipe)
{
	struct ringprof_step *step = recipe->steps;

	if (is_glibc) {
		*step++ = (struct ringprof_step){ GLIBC_KEY_VALUES, GLIBC_KEY_SIZE };
	} else {
		*step++ = (struct ringprof_step){ MUSL_KEY_VALUES, 0 };
		*step++ = (struct ringprof_step){ 0, sizeof(uint64_t) };
	}
	*step++ = (struct ringprof_step){ layout->state, 0 };
	if (layout->cframe >= 0)
		*step++ = (struct ringprof_step){ layout->cframe, 0 };
	recipe->nr_steps = (uint32_t)(step - recipe->steps);
	recipe->index_limit = is_glibc ? GLIBC_INLINE_KEYS : MUSL_KEYS;
}

/* Before 3.12 only its names tell a code object from an earlier one that had its address. */
static void describe_frames(const struct layout *layout, struct ringprof_recipe *recipe)
{
	bool has_versions = layout->minor > 11;

	recipe->node_size = (uint16_t)(layout->tag / 8 * 8 + 8);
	recipe->next = layout->previous;
	recipe->object = layout->executable;
	recipe->position = layout->position;
	recipe->tag = tag_at(layout->tag, 0, UINT8_MAX);
	recipe->bare_tag = has_versions ? OWNED_BY_C_STACK : NO_TAG;
	/* Not by the type's address, since a program that uses libpython may have its own copy. */
	recipe->type = (uint16_t)(layout->header + OBJECT_TYPE);
	recipe->mark_offset = layout->header + TYPE_BASIC_SIZE;
	recipe->mark = (uint32_t)layout->header + layout->code;
	recipe->words[word_index(layout, WORD_SIZE)] = layout->header + OBJECT_SIZE;
	recipe->words[word_index(layout, WORD_FIRST_LINE)] =
		layout->header + layout->first_line / 8 * 8;
	recipe->words[word_index(layout, WORD_VERSION)] = layout->header + CODE_VERSION / 8 * 8;
	recipe->nr_keyed_words = has_versions ? 1 : 2;
	recipe->nr_keyed_texts = has_versions ? 0 : 2;
	recipe->texts[TEXT_NAME] = string_layout(layout, CODE_QUALIFIED_NAME);
	recipe->texts[TEXT_FILE] = string_layout(layout, CODE_FILE);
	recipe->texts[TEXT_LINES] = (struct ringprof_text_layout){
		.pointer = layout->header + CODE_LINES,
		.length = layout->header + OBJECT_SIZE,
		.forms = { { 0, 1, layout->header + BYTES_DATA } },
		.most = RINGPROF_MAX_TEXT,
	};
}

static uint64_t read_exported(const struct elf_file *elf, const char *symbol, uint64_t offset)
{
	uint64_t address = dynamic_symbol_find(elf, symbol, NULL), value = 0;

	if (address)
		elf_file_read(elf, address + offset, &value, sizeof(value));
	return value;
}

/* The size of a code object, which its type states, tells the builds of one version apart. */
static const struct layout *find_layout(const struct elf_file *elf)
{
	uint64_t version = read_exported(elf, "Py_Version", 0);

	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts);
	     layout++)
		if (version >> 16 == (3U << 8 | layout->minor) &&
		    read_exported(elf, "PyCode_Type", layout->header + TYPE_BASIC_SIZE) ==
			    (uint64_t)layout->header + layout->code)
			return layout;
	return NULL;
}

static const char *explain(int result)
{
	switch (result) {
	case -ENODEV:
		return "Python frames need the ringprof module: 'ringprof doctor' says how to load it";
	case -ENOTTY:
		return "Python frames need a newer ringprof module: reload it, or reboot";
	case -ENOSPC:
		return "some Python frames are missing, as over 256 different interpreters have run: "
		       "restart the recording";
	default:
		return "Python frames are missing, as the module had no memory for them";
	}
}

static bool examine(struct runtimes *runtimes, struct mapped_file *file, const struct elf_file *elf)
{
	struct interpreter interpreter = { find_layout(elf), .name = name_frame,
					   .place = place_entries };
	const struct layout *layout = interpreter.layout;
	uint64_t globals = dynamic_symbol_find(elf, "_PyRuntime", NULL), anchor;
	struct ringprof_recipe recipe = { 0 };
	bool is_glibc =
		elf_file_dynamic_value(elf, DT_VERNEED); /* musl has no versions of symbols */

	interpreter.loop_start =
		dynamic_symbol_find(elf, "_PyEval_EvalFrameDefault", &interpreter.loop_size);
	if (!layout || !globals || !elf_file_offset_of(elf, interpreter.loop_start, &anchor))
		return false;
	interpreter.entry_tag = layout->minor == 11 ? true : OWNED_BY_C_STACK;
	recipe.anchor = anchor;
	recipe.index = (int64_t)(globals + layout->key - interpreter.loop_start);
	/* In 3.11 the GIL's two mutexes come before the key. */
	if (layout->minor == 11 && is_glibc)
		recipe.index += 2 * (int64_t)(GLIBC_MUTEX_SIZE - USUAL_MUTEX_SIZE);
	add_steps(layout, is_glibc, &recipe);
	describe_frames(layout, &recipe);

	int result = chains_add_recipe(&runtimes->chains, file, elf, &recipe, interpreter);

	file->runtime->advice = result ? explain(result) : NULL;
	return !result;
}

const struct runtime_type cpython_runtime = {
	.file_names = (const char *const[]){ "python*", "libpython*", NULL },
	.symbol = "PyEval_EvalCode",
	.is_embedded = true,
	.advice =
		"this Python shows only its C frames: ringprof reads those of CPython 3.11 to 3.14; "
		"a later one may name its functions when run with -X perf",
	.has_chain = true,
	.examine = examine,
};
