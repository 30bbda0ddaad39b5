// SPDX-License-Identifier: GPL-2.0-only
#include "report/top.h"

#include <curses.h>
#include <unistd.h>

enum { KEY_ESCAPE = 27, KEY_RUBOUT = 127 };

static struct page *current(const struct top *top)
{
	return top->pages.items[top->pages.count - 1];
}

static void make_view(struct top *top, struct subject subject)
{
	struct filter filter = *top->filter;

	if (subject.pid)
		filter.pids = (struct number_list){ &subject.pid, 1, 1 };
	if (subject.tid)
		filter.tids = (struct number_list){ &subject.tid, 1, 1 };
	view_deinit(&top->view);
	view_init(&top->view, top->profile, &filter, &top->problem);
	top->viewed = subject;
}

static void refill(struct top *top)
{
	struct page *page = current(top);

	if (!top->view.profile || top->viewed.pid != page->subject.pid ||
	    top->viewed.tid != page->subject.tid)
		make_view(top, page->subject);
	if (top->view.profile)
		page_fill(page, &top->view, &top->files);
	top->stale = true;
}

void top_show(struct top *top, const struct profile *profile)
{
	top->profile = profile;
	view_deinit(&top->view);
	refill(top);
}

void top_set_state(struct top *top, const char *state)
{
	top->stale |= strcmp(top->state, state) != 0;
	top->state = state;
}

bool top_init(struct top *top, struct error *error)
{
	if (!screen_init(&top->terminal, error))
		return false;
	vec_push(&top->pages, page_create(PAGE_LIST, (struct subject){ "", "", 0, 0 }));
	return true;
}

static void search_changed(struct top *top)
{
	struct page *page = current(top);

	if (page->type != PAGE_LIST) {
		page_find(page, page->selected);
		return;
	}
	page->moved = false;
	refill(top);
}

static void type_key(struct top *top, int key)
{
	struct page *page = current(top);
	size_t length = strlen(page->search);

	if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == '\b') {
		while (length && (page->search[--length] & 0xc0) == 0x80)
			continue;
	} else if (key == KEY_ESCAPE) {
		length = 0;
		top->typing = false;
	} else if (key < ' ' || key > UINT8_MAX) {
		top->typing = key == KEY_RESIZE;
	} else if (length + 1 < sizeof(page->search)) {
		page->search[length++] = (char)key;
	}
	page->search[length] = '\0';
	search_changed(top);
}

static void move_selection(struct page *page, int key)
{
	ptrdiff_t last = (ptrdiff_t)table_row_count(&page->table) - 1;
	ptrdiff_t row = (ptrdiff_t)page->selected;

	if (key == KEY_UP || key == 'k')
		row--;
	else if (key == KEY_DOWN || key == 'j')
		row++;
	else if (key == KEY_PPAGE)
		row -= (ptrdiff_t)screen_rows();
	else if (key == KEY_NPAGE)
		row += (ptrdiff_t)screen_rows();
	else if (key == KEY_HOME || key == 'g')
		row = 0;
	else if (key == KEY_END || key == 'G')
		row = last;
	else
		return;
	row = MIN(row, last);
	page->selected = row < 0 ? 0 : (size_t)row;
	page->moved = page->selected || page->type != PAGE_LIST;
}

static void open_page(struct top *top, enum page_type type, struct subject subject)
{
	vec_push(&top->pages, page_create(type, subject));
	refill(top);
}

/* A row that is not a function opens as a list of its functions. */
static void open_selected(struct top *top, enum page_type type)
{
	struct page *page = current(top);

	if (type != PAGE_CALLS && (page->type == PAGE_SOURCE || page->type == PAGE_INSTRUCTIONS)) {
		page->type = type;
		page->moved = false;
		refill(top);
	} else if (page->selected < page->rows.count) {
		struct subject subject = page->rows.items[page->selected];

		open_page(top, *subject.function ? type : PAGE_LIST, subject);
	}
}

static void go_back(struct top *top)
{
	struct page *page = current(top);

	if (page->type == PAGE_LIST && *page->search) {
		page->search[0] = '\0';
	} else if (top->pages.count > 1) {
		page_destroy(page);
		top->pages.count--;
	}
	refill(top);
}

static void change_list(struct top *top, int key)
{
	struct page *page = current(top);

	if (page->type != PAGE_LIST)
		return;
	if (key == 's')
		page->order = page->order == ORDER_SELF ? ORDER_TOTAL : ORDER_SELF;
	else
		page->key = (page->key + 1) % LIST_KEY_COUNT;
	page->moved = false;
	refill(top);
}

static void handle_key(struct top *top, int key)
{
	struct page *page = current(top);

	switch (key) {
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		open_selected(top, PAGE_CALLS);
		break;
	case 'a':
	case 'd':
		open_selected(top, key == 'a' ? PAGE_SOURCE : PAGE_INSTRUCTIONS);
		break;
	case KEY_ESCAPE:
	case KEY_LEFT:
	case KEY_BACKSPACE:
	case KEY_RUBOUT:
		go_back(top);
		break;
	case '/':
		page->search[0] = '\0';
		top->typing = true;
		search_changed(top);
		break;
	case 'n':
		page_find(page, page->selected + 1);
		break;
	case 's':
	case 'b':
	case '\t':
		change_list(top, key);
		break;
	case 'p':
	case ' ':
		top->paused = !top->paused && *top->state;
		break;
	case '?':
	case 'h':
		if (page->type != PAGE_HELP)
			open_page(top, PAGE_HELP, page->subject);
		break;
	default:
		move_selection(page, key);
	}
}

bool top_step(struct top *top)
{
	if (top->stale)
		screen_draw(top, current(top));
	top->stale = false;

	int key = getch();

	/* A terminal that has hung up stops being one, and would give no key for ever. */
	if (key == ERR)
		return isatty(STDIN_FILENO);
	if (!top->typing && key == 'q')
		return false;
	(top->typing ? type_key : handle_key)(top, key);
	top->stale = true;
	return true;
}
