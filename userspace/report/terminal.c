// SPDX-License-Identifier: GPL-2.0-only
#include "report/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>

#include "base/text.h"

void terminal_init(struct terminal *terminal, FILE *out)
{
	enum { USUAL_WIDTH = 80 };
	const char *no_colour = getenv("NO_COLOR"), *name = getenv("TERM");
	struct winsize size;

	setlocale(LC_CTYPE, "");
	*terminal = (struct terminal){ .out = out };
	if (ioctl(fileno(out), TIOCGWINSZ, &size))
		return;
	terminal->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
	terminal->colour = !(no_colour && *no_colour) && name && strcmp(name, "dumb") != 0;
	terminal->unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
}

void terminal_write(const struct terminal *terminal, enum style style, const char *text)
{
	static const int codes[STYLE_COUNT] = { 0, 1, 2, 31, 32, 33, 36 };

	if (terminal->draw)
		terminal->draw(terminal, style, text);
	else if (terminal->colour && style != STYLE_PLAIN && *text)
		fprintf(terminal->out, "\033[%dm%s\033[0m", codes[style], text);
	else
		fputs(text, terminal->out);
}

void terminal_say(const struct terminal *terminal, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = alloc_vprintf(format, args);
	va_end(args);
	text_sanitize(text);
	for (char *line = text, *rest; line; line = rest) {
		rest = NULL;
		if (terminal->width && strlen(line) > terminal->width) {
			rest = memrchr(line, ' ', terminal->width + 1);
			rest = rest ? rest : strchr(line, ' ');
		}
		if (rest)
			*rest++ = '\0';
		terminal_write(terminal, style, line);
		terminal_write(terminal, STYLE_PLAIN, "\n");
	}
	free(text);
}

enum style style_for_percent(double percent)
{
	return percent >= 10 ? STYLE_RED : percent >= 2 ? STYLE_YELLOW : STYLE_PLAIN;
}
