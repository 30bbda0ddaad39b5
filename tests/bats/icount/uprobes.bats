#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Every fork on the machine waits while a uprobe is armed.

# bats test_tags=core
@test "arming a uprobe takes no longer for each process when there are more of them" {
	local empty=/sys/fs/cgroup/empty few_cgroup few_list many_cgroup many_list
	mkdir $empty
	read -r few_cgroup few_list many_cgroup many_list \
		<<<"$("$PROGRAMS/entering" crowd 200 arm $empty crowd 600 arm $empty)"
	rmdir $empty
	echo "microseconds for 200 and 800: cgroup $few_cgroup, $many_cgroup; list $few_list, $many_list"
	((few_list > 0 && many_cgroup < 5 * few_cgroup && many_list < 5 * few_list))
}
