// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/kallsyms.h"

#include <stdio.h>

#include "names.h"

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000000 T _text\n"
			      "ffffffff81000080 t schedule.cold\n"
			      "ffffffff810000f0 T __pfx_schedule\n"
			      "ffffffff81000100 T schedule\n"
			      "ffffffff81003000 t __do_sys_getpid\n"
			      "ffffffff81003000 T __ia32_sys_getpid\n"
			      "ffffffff81003000 T __x64_sys_getpid\n"
			      "ffffffff81003100 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffffc0202100 t last\t[ext4]\n"
			      "ffffffffc0200000 t first\t[ext4]\n"
			      "ffffffffc0300000 d table\t[ext4]\n"
			      "ffffffffc0100f80 t bpf_prog_0123456789abcdef_count\t[bpf]\n"
			      "not a symbol\n"
			      "ffffffffc0400000 t cut_sho";

static struct kallsyms *load(const char *text)
{
	int fd = memfd_create("kallsyms", 0);

	append_text(fd, text);
	lseek(fd, 0, SEEK_SET);

	struct kallsyms *kallsyms = kallsyms_create(fd);

	close(fd);
	return kallsyms;
}

static const char *describe(uint64_t address)
{
	static char text[100];
	struct kallsyms *kallsyms = load(listing);
	const char *name, *module;
	uint32_t offset;
	bool found = kallsyms_find(kallsyms, address, &name, &module, &offset);

	if (found)
		snprintf(text, sizeof(text), "%s+%x %s", name, offset, module ? module : "-");
	kallsyms_destroy(kallsyms);
	return found ? text : NULL;
}

TEST(functions_are_found_in_the_kernel_modules_and_bpf)
{
	CHECK_STR(describe(0xffffffff81002fff), "schedule+2eff -");
	CHECK_STR(describe(0xffffffff81000081), "schedule+1 -");
	CHECK_STR(describe(0xffffffffc0202000), "first+2000 ext4");
	CHECK_STR(describe(0xffffffffc0202180), "last+80 ext4");
	CHECK_STR(describe(0xffffffffc0101010), "bpf_prog_0123456789abcdef_count+90 bpf");
}

TEST(the_fittest_alias_wins)
{
	CHECK_STR(describe(0xffffffff81000000), "startup_64+0 -");
	CHECK_STR(describe(0xffffffff81003000), "__x64_sys_getpid+0 -");
}

TEST(no_address_takes_a_far_neighbours_name)
{
	CHECK_STR(describe(0x1000), NULL);
	CHECK_STR(describe(0xffffffff81003100), NULL);
	CHECK_STR(describe(0xffffffff82000008), NULL);
	CHECK_STR(describe(0xffffffffc0180000), NULL);
	CHECK_STR(describe(0xffffffffc0203000), NULL);
	CHECK_STR(describe(0xffffffffc0400000), NULL);
}

TEST(a_name_leads_to_the_function_and_not_its_clone)
{
	struct kallsyms *kallsyms = load(listing);

	CHECK_INT(kallsyms_address(kallsyms, "schedule"), 0xffffffff81000100);
	CHECK_INT(kallsyms_address(kallsyms, "first"), 0);
	kallsyms_destroy(kallsyms);
}

TEST(hidden_addresses_give_no_list)
{
	CHECK(!load("0000000000000000 T _stext\n0000000000000000 T schedule\n"));
	CHECK(!load(""));
}
