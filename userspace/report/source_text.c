// SPDX-License-Identifier: GPL-2.0-only
#include "report/source_text.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "binary/opener.h"

enum { TAB_WIDTH = 4, MAX_SOURCE_BYTES = 64 * 1024 * 1024 };

int open_regular_file(const char *path)
{
	return opener_direct.open(&opener_direct, 0, path);
}

static int open_source(const struct source_texts *texts, const char *path)
{
	for (const char *end = path; end; end = strchr(end + 1, '/')) {
		vec_for_each(directory, &texts->directories) {
			char *moved = alloc_printf("%s/%s", *directory, end);
			int fd = open_regular_file(moved);

			free(moved);
			if (fd >= 0)
				return fd;
		}
	}
	return open_regular_file(path);
}

static void split_lines(struct source_texts *texts, const char *data, size_t size,
			struct source_file *file)
{
	VEC(char) line = { 0 };

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\t')
			vec_append(&line, "        ", TAB_WIDTH - line.count % TAB_WIDTH);
		else if (data[i] != '\n' && data[i] != '\r')
			vec_push(&line, data[i] ? data[i] : '?');
		if (data[i] != '\n' && i < size - 1)
			continue;

		char *text = arena_copy(&texts->arena, line.items, line.count);

		text_sanitize(text);
		vec_push(&file->lines, text);
		line.count = 0;
	}
	vec_free(&line);
}

const struct source_file *source_texts_find(struct source_texts *texts, const char *path)
{
	uint32_t id = interner_add(&texts->paths, path, strlen(path));

	if (id < texts->files.count)
		return texts->files.items[id];

	struct source_file *file = alloc_zeroed(1, sizeof(*file));
	int fd = *path ? open_source(texts, path) : -1;
	struct stat status;

	vec_push(&texts->files, file);
	if (fd < 0)
		return file;
	if (!fstat(fd, &status) && status.st_size <= MAX_SOURCE_BYTES) {
		char *data = alloc_zeroed((size_t)status.st_size, 1);
		ssize_t size = read(fd, data, (size_t)status.st_size);

		split_lines(texts, data, size > 0 ? (size_t)size : 0, file);
		file->modified = (uint64_t)status.st_mtime * NS_PER_S;
		free(data);
	}
	close(fd);
	return file;
}
