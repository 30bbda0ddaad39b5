// SPDX-License-Identifier: GPL-2.0-only
/*
 * The vdso of 32-bit programs. A reader has the 64-bit one in its own memory, but could read this
 * one only from a program that is still running.
 */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/vdso.h>

#include "vdso.h"

/* Not exported, so it is learnt from the first such program. It is the kernel's static data. */
static const struct vdso_image *image_32;

/* Context: the exec tracepoint. */
void ringprof_vdso_note_exec(void)
{
	if (!user_64bit_mode(task_pt_regs(current)) && current->mm->context.vdso_image)
		WRITE_ONCE(image_32, current->mm->context.vdso_image);
}

/* RINGPROF_IOC_VDSO. */
int ringprof_vdso_read(struct ringprof_vdso *request)
{
	const struct vdso_image *image = READ_ONCE(image_32);

	if (request->reserved)
		return -EINVAL;
	if (!image)
		return -ENOENT;
	if (request->size < image->size)
		return -ENOSPC;
	request->size = image->size;
	if (copy_to_user(u64_to_user_ptr(request->buffer), image->data, image->size))
		return -EFAULT;
	return 0;
}
