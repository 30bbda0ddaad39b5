// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: name-addresses [--table] [--root PID] [--as PATH] FILE < ADDRESSES
 *
 * For each hexadecimal link-time address, prints a line of fields separated by tabs: the address,
 * and then the function and FILE:LINE of each source, innermost first.
 */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "symbols/resolver.h"

int main(int argc, char **argv)
{
	static const struct option flags[] = { { "table", no_argument, NULL, 't' },
					       { "root", required_argument, NULL, 'r' },
					       { "as", required_argument, NULL, 'a' },
					       { 0 } };
	struct resolver_options options = { .search.opener = &opener_direct };
	const char *path = NULL;
	uint32_t pid = 0;

	for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
		if (flag == 't')
			options.tables_only = true;
		else if (flag == 'r')
			pid = (uint32_t)strtoul(optarg, NULL, 10);
		else if (flag == 'a')
			path = optarg;
		else
			return 2;
	}
	if (optind + 1 != argc)
		return 2;

	int fd = open(argv[optind], O_RDONLY);
	struct resolver *resolver = resolver_create(fd, path ? path : argv[optind], pid, &options);
	struct resolved resolved;
	char line[256];

	if (!resolver) {
		fprintf(stderr, "%s is not a readable ELF file\n", argv[optind]);
		return 1;
	}
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t address = strtoull(line, NULL, 16);

		resolver_name(resolver, address, &resolved);
		printf("%" PRIx64, address);
		for (uint32_t i = 0; i < resolved.count; i++)
			printf("\t%s\t%s:%u", resolved.locations[i].function,
			       resolved.locations[i].file, resolved.locations[i].line);
		putchar('\n');
	}
	resolver_destroy(resolver);
	return 0;
}
