// SPDX-License-Identifier: GPL-2.0-only
#include "cli/option.h"

#include <getopt.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/habits.h"

/* getopt_long() returns an option's letter, or else this plus its place in `uses`. */
enum { FIRST_LONG_ONLY = 256 };

struct parser {
	const char *command;
	VEC(struct option_use) uses;
	VEC(struct option) names;
	VEC(char) letters;
};

int option_ignore(const struct option_use *use)
{
	(void)use;
	return 0;
}

int option_set_flag(const struct option_use *use)
{
	*(bool *)use->target = true;
	return 0;
}

int option_set_text(const struct option_use *use)
{
	*(const char **)use->target = use->value;
	return 0;
}

int option_add_text(const struct option_use *use)
{
	vec_push((struct word_list *)use->target, alloc_string(use->value));
	return 0;
}

int option_add_words(const struct option_use *use)
{
	word_list_split(use->target, use->value);
	return 0;
}

int option_set_number(const struct option_use *use)
{
	uint64_t number;

	if (!parse_number(use->value, &number) || number < use->row->least ||
	    number > use->row->most)
		return option_refuse(use, use->row->advice);
	*(uint32_t *)use->target = (uint32_t)number;
	return 0;
}

int option_set_time(const struct option_use *use)
{
	uint64_t *nanoseconds = use->target;

	if (parse_duration(use->value, nanoseconds) && *nanoseconds >= use->row->least)
		return 0;
	return option_refuse(use, use->row->advice);
}

int option_refuse(const struct option_use *use, const char *advice)
{
	if (use->row->letter)
		return command_misused("bad -%c '%s': %s", use->row->letter, use->value, advice);
	return command_misused("bad --%s '%s': %s", use->row->name, use->value, advice);
}

static void add_row(struct parser *parser, const struct option_row *row, char *settings)
{
	struct option name = { .name = row->name, .val = row->letter };

	if (row->argument)
		name.has_arg = *row->argument == '[' ? optional_argument : required_argument;
	if (row->letter)
		vec_append(&parser->letters, ((char[]){ row->letter, ':', ':' }), 1 + name.has_arg);
	else
		name.val = FIRST_LONG_ONLY + (int)parser->uses.count;
	if (row->name)
		vec_push(&parser->names, name);
	vec_push(&parser->uses, (struct option_use){ row, NULL, settings + row->offset });
}

static int reject_option(const struct parser *parser, const char *word)
{
	char typed[64] = { '-', (char)optopt };
	struct suggestion suggestion = { .typed = typed + 2 };
	bool is_long = !strncmp(word, "--", 2);

	if (is_long)
		snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);

	const char *advice = habit_advice(parser->command, typed);

	if (advice)
		return command_misused("unknown option '%s': %s", typed, advice);
	for (const struct option *name = parser->names.items; is_long && name->name; name++)
		suggestion_offer(&suggestion, name->name);
	if (!suggestion.best)
		return command_misused("unknown option '%s'", typed);
	if (!strcmp(suggestion.best, suggestion.typed))
		return command_misused("option '%s' takes no value", typed);
	return command_misused("unknown option '%s': did you mean '--%s'?", typed, suggestion.best);
}

static int take_option(struct parser *parser, int code, const char *word)
{
	vec_for_each(use, &parser->uses) {
		use->value = optarg;
		if (code == use->row->letter ||
		    code == FIRST_LONG_ONLY + (use - parser->uses.items))
			return use->row->take(use);
	}
	if (code == 'h' || !strcmp(word, "--help"))
		return OPTIONS_WANT_HELP;
	return reject_option(parser, word);
}

int options_parse(const struct command *command, int argc, char **argv)
{
	/* With the colon, getopt_long() is silent and reports a missing value as such. */
	const char *mode = command->runs_program ? "+:h" : ":h";
	/* Only this word can lack a value, and musl then leaves optind beyond it. */
	const char *last = argv[argc - 1];
	struct parser parser = { .command = command->name };
	int status = 0;

	vec_append(&parser.letters, mode, strlen(mode));
	for (const struct option_group *group = command->groups; group->rows; group++)
		for (const struct option_row *row = group->rows; row->take; row++)
			add_row(&parser, row, (char *)command->request + group->offset);
	vec_push(&parser.letters, '\0');
	vec_push(&parser.names, (struct option){ 0 });
	while (!status) {
		int before = optind;
		int code = getopt_long(argc, argv, parser.letters.items, parser.names.items, NULL);

		if (code < 0)
			break;
		status = code == ':' ? command_misused("option '%s' needs a value", last) :
				       take_option(&parser, code,
						   optind > before ? argv[optind - 1] : "");
	}
	vec_free(&parser.uses);
	vec_free(&parser.names);
	vec_free(&parser.letters);
	return status;
}
