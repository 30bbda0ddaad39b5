// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/marker_list.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "privsep/drop.h"
#include "privsep/procfs.h"
#include "privsep/sdk_memfd.h"
#include "sdk_reader/board.h"

/* Returns how many boards there were. */
static size_t read_boards(char *maps, int memory, struct interner *markers)
{
	struct ringprof_board *board = alloc_zeroed(1, sizeof(*board));
	struct proc_mapping mapping;
	size_t count = 0;

	while (proc_next_mapping(&maps, &mapping)) {
		if (!sdk_memfd_has_path(mapping.path) ||
		    mapping.end - mapping.start != sizeof(*board) ||
		    pread(memory, board, sizeof(*board), (off_t)mapping.start) != sizeof(*board) ||
		    board->preamble.magic != RINGPROF_BOARD_MAGIC ||
		    board->preamble.version != RINGPROF_SDK_VERSION)
			continue;
		board_list_markers(board, markers);
		count++;
	}
	free(board);
	return count;
}

bool marker_list_read(uint32_t pid, struct interner *markers, struct error *error)
{
	int memory = open(text_format("/proc/%u/mem", pid).text, O_RDONLY | O_CLOEXEC);
	bool is_gone = memory < 0 && (errno == ENOENT || errno == ESRCH);

	if (memory < 0) {
		error_set(error, "cannot list the markers of process %u: %s", pid,
			  is_gone ? "there is no such program" : strerror(errno));
		return error_advise(error, is_gone ? "Look its pid up with ps or pgrep." :
						     "Run ringprof with sudo.");
	}

	char *maps = proc_read_maps(&opener_direct, pid);
	bool dropped = privilege_drop(error), found = dropped && read_boards(maps, memory, markers);

	free(maps);
	close(memory);
	if (found || !dropped)
		return found;
	error_set(error, "cannot list the markers of process %u: it does not use the SDK", pid);
	return error_advise(error, "Build it with <ringprof/sdk.h>: see 'man ringprof-sdk'.");
}

const char *marker_type_name(char letter)
{
	switch (letter) {
	case 's':
		return "span";
	case 'c':
		return "counter";
	case 'e':
		return "event";
	default:
		return "marker";
	}
}
