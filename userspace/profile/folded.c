// SPDX-License-Identifier: GPL-2.0-only
#include "profile/folded.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/decoder.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define INLINED "_[i]"
#define FORMAT_ADVICE "Each line of those is like 'main;parse;read 12'."
/* The file has no rate, so a sample gets the period of a profile that states none. */
#define PERIOD NS_PER_MS
#define MAX_SAMPLES 5e12

struct folded_reader {
	struct profile *profile;
	const char *name;
	uint64_t line, stacks, with_two_counts, first_mangled;
	double samples;
	struct event next;
	struct stack *stack;
	struct interner frame_texts;
	VEC(uint32_t) frames; /* for each of those texts */
};

static bool cut_suffix(char *name, const char *suffix)
{
	size_t length = strlen(name), size = strlen(suffix);
	bool found = length > size && !strcmp(name + length - size, suffix);

	if (found)
		name[length - size] = '\0';
	return found;
}

static uint32_t add_module(struct profile *profile, char *function)
{
	static const struct {
		const char *suffix, *path;
		enum module_kind kind;
	} sorts[] = { { "_[k]", "[kernel]", MODULE_KERNEL },
		      { "_[j]", "[jit]", MODULE_JIT },
		      { "_[l]", "", MODULE_LABEL },
		      { "", "", MODULE_ELF } };
	size_t i = 0;

	while (*sorts[i].suffix && !cut_suffix(function, sorts[i].suffix))
		i++;
	return profile_add_module(
		profile, (struct module){ .path = profile_add_string(profile, sorts[i].path),
					  .kind = sorts[i].kind });
}

/* The text is a function, and then those that were inlined into it. */
static uint32_t add_frame(struct folded_reader *reader, char *text)
{
	struct profile *profile = reader->profile;
	uint32_t id = interner_add(&reader->frame_texts, text, strlen(text));

	if (id < reader->frames.count)
		return reader->frames.items[id];

	struct location locations[PROFILE_MAX_LOCATIONS], *end = locations + ARRAY_SIZE(locations);
	struct location *innermost = end;
	char *function = strsep(&text, ";");
	uint32_t frame = profile_add_frame(profile, add_module(profile, function), 0);

	*--innermost = (struct location){ .function = profile_add_string(profile, function) };
	while ((function = strsep(&text, ";"))) {
		cut_suffix(function, INLINED);
		*--innermost =
			(struct location){ .function = profile_add_string(profile, function) };
	}
	profile_name_frame(profile, frame, 0, innermost, (size_t)(end - innermost));
	vec_push(&reader->frames, frame);
	return frame;
}

/* Cuts the next such text from a stack. */
static char *next_frame_text(char **rest)
{
	char *start = *rest + strspn(*rest, ";" BLANKS), *end = strchrnul(start, ';');

	for (size_t count = 1; *end && count < PROFILE_MAX_LOCATIONS; count++) {
		char *next = strchrnul(end + 1, ';');

		if ((size_t)(next - end - 1) <= strlen(INLINED) ||
		    !text_starts_with(next - strlen(INLINED), INLINED))
			break;
		end = next;
	}
	*rest = end + (*end != '\0');
	*end = '\0';
	return start;
}

/* Cuts the last word from a text, if that is a number with a blank before it. */
static bool cut_count(char *text, double *count)
{
	char *word = text + strlen(text), *end;

	while (word > text && !strchr(BLANKS, word[-1]))
		word--;
	*count = strtod(word, &end);
	if (word == text || end == word || *end || !strchr("0123456789.", *word) ||
	    strchr(word, 'x'))
		return false;
	while (word > text && strchr(BLANKS, word[-1]))
		word--;
	*word = '\0';
	return true;
}

static bool refuse_line(const struct folded_reader *reader, const char *problem,
			struct error *error)
{
	error_set(error,
		  "cannot read %s: it is not a ringprof profile, and as folded stacks, line %s %s",
		  reader->name, text_count(reader->line).text, problem);
	return error_advise(
		error,
		"Name a file that 'ringprof record' wrote, or folded stacks. " FORMAT_ADVICE);
}

static void add_event(struct folded_reader *reader, double count)
{
	struct profile *profile = reader->profile;
	struct stack *stack = reader->stack;
	bool in_kernel =
		stack->depth &&
		profile->modules.items[profile->frames.items[stack->frames[stack->depth - 1]]
					       .module]
				.kind == MODULE_KERNEL;

	stack->end = STACK_END_COMPLETE;
	stack->context = in_kernel ? CONTEXT_KERNEL : CONTEXT_USER;
	reader->next.stack = profile_add_stack(profile, stack);
	reader->next.weight = (uint64_t)llroundl((long double)count * PERIOD);
	if (!reader->next.weight)
		return;
	while (profile->event_counts.count < profile->events.count)
		vec_push(&profile->event_counts, 1);
	vec_push(&profile->events, reader->next);
	vec_push(&profile->event_counts, (uint64_t)fmax(1, round(count)));
	/* The formats that need times show the stacks one after another. */
	reader->next.time += reader->next.weight;
}

static bool take_line(struct folded_reader *reader, char *line, struct error *error)
{
	double count, other;

	reader->line++;
	line += text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	line += strspn(line, BLANKS);
	for (char *end = line + strlen(line); end > line && strchr(BLANKS, end[-1]);)
		*--end = '\0';
	if (!*line || text_starts_with(line, "# "))
		return true;
	if (!cut_count(line, &count))
		return *line == '#' ||
		       refuse_line(reader, "does not end in a blank and a count", error);
	reader->samples += count;
	if (reader->samples > MAX_SAMPLES || reader->profile->events.count >= LIMIT_EVENTS)
		return refuse_line(reader,
				   "passes the limit of 5 trillion samples or 200 million lines",
				   error);

	char *copy = alloc_string(line);

	text_sanitize(copy);
	if (!reader->first_mangled && strcmp(copy, line) != 0)
		reader->first_mangled = reader->line;
	reader->with_two_counts += cut_count(copy, &other);
	reader->stacks++;
	free(copy);
	reader->stack->depth = 0;
	for (char *text; *(text = next_frame_text(&line));) {
		if (reader->stack->depth == PROFILE_MAX_DEPTH)
			return refuse_line(reader, "passes the limit of 8,192 frames", error);
		reader->stack->frames[reader->stack->depth++] = add_frame(reader, text);
	}
	add_event(reader, count);
	return true;
}

/* A line ends with LF, CR LF or CR. */
static bool take_lines(struct folded_reader *reader, struct bytes *bytes, struct error *error)
{
	vec_push(bytes, '\0');
	for (char *line = (char *)bytes->items, *end = line + bytes->count - 1; line < end;) {
		size_t length = strcspn(line, "\r\n");
		char *next = line + length + (text_starts_with(line + length, "\r\n") ? 2 : 1);

		if (!line[length] && line + length < end) {
			reader->line++;
			return refuse_line(reader, "is not text", error);
		}
		line[length] = '\0';
		if (!take_line(reader, line, error))
			return false;
		line = next;
	}
	bytes->count = 0;
	return true;
}

static bool starts_with(const struct bytes *start, const char *magic)
{
	return start->count >= strlen(magic) && !memcmp(start->items, magic, strlen(magic));
}

/* What people are likely to try. */
static bool check_format(const struct bytes *start, const char *name, struct error *error)
{
	if (starts_with(start, "PERFILE2")) {
		error_set(error, "cannot read %s: it was recorded by perf", name);
		return error_advise(
			error,
			"Fold its stacks, and name the result: perf script -i '%s' -F ip,sym | awk "
			"'{ chain = /^\\t/; k = $1 ~ /^ffff......../ && length($1) > 8 ? \"_[k]\" : \"\" } "
			"NF { $1 = \"\"; s = substr($0, 2) k (s ? \";\" s : \"\") } "
			"s && !chain { print s, 1; s = \"\" }' >perf.folded",
			strchr(name, '\'') ? "perf.data" : name);
	}
	if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff")) {
		error_set(error, "cannot read %s: it is text in UTF-16", name);
		return error_advise(
			error, "Save it as UTF-8, or convert it with 'iconv -f UTF-16 -t UTF-8'.");
	}
	if (starts_with(start, "\x1f\x8b")) {
		error_set(error, "cannot read %s: it is compressed with gzip", name);
		return error_advise(
			error, "If it holds a profile or folded stacks, unpack it with gunzip.");
	}
	if (!memchr(start->items, '\0', MIN(start->count, 32)))
		return true;
	error_set(error, "cannot read %s: it is not a ringprof profile, nor text in UTF-8", name);
	return error_advise(error, "Name a file that 'ringprof record' wrote, or folded stacks.");
}

static bool check_stacks(const struct folded_reader *reader, struct error *error)
{
	if (!reader->stacks) {
		error_set(error,
			  "cannot read %s: it is not a ringprof profile, and has no folded stacks",
			  reader->name);
		return error_advise(error, FORMAT_ADVICE);
	}
	if (reader->with_two_counts == reader->stacks) {
		error_set(error,
			  "cannot read %s: each line has two counts, as difffolded.pl writes them",
			  reader->name);
		return error_advise(error, "Give its two inputs to 'ringprof diff' instead.");
	}
	if (reader->first_mangled)
		warning_print("%s, line %s: bytes that are not printable UTF-8 are replaced",
			      reader->name, text_count(reader->first_mangled).text);
	return true;
}

bool folded_read(struct profile *profile, const struct bytes *start, FILE *in, const char *name,
		 struct error *error)
{
	if (!check_format(start, name, error))
		return false;

	uint32_t origin = profile_add_origin(
		profile, (struct origin){ .source = profile_add_string(profile, SOURCE_FOLDED) });
	uint32_t process = profile_add_process(profile, (struct process){ .origin = origin });
	uint32_t thread = profile_add_thread(profile, (struct thread){ .process = process });
	struct kind cpu = { profile_add_string(profile, KIND_CPU), MEASURE_SAMPLED };
	struct folded_reader reader = {
		.profile = profile,
		.name = name,
		.stack = stack_create(),
		.next = { .thread = thread, .kind = profile_add_kind(profile, cpu) },
	};
	struct bytes bytes = { 0 };
	char *line = NULL;
	size_t room = 0;
	bool is_read = true;

	vec_append(&bytes, start->items, start->count);
	for (ssize_t length = 0; is_read && length >= 0;) {
		length = getline(&line, &room, in);
		vec_append(&bytes, line, (size_t)MAX(length, 0));
		is_read = take_lines(&reader, &bytes, error);
	}
	vec_push(&profile->intervals, (struct interval){ 0, reader.next.time, origin });
	is_read = is_read && check_stacks(&reader, error);
	free(line);
	vec_free(&bytes);
	free(reader.stack);
	interner_deinit(&reader.frame_texts);
	vec_free(&reader.frames);
	return is_read;
}
