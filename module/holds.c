// SPDX-License-Identifier: GPL-2.0-only
/*
 * File hand-over.
 *
 * A hold is a reference to a path. It is never the struct file for long, because that would keep
 * the file's locks and write access alive. Where the probe may not take the dentry's lock, it takes
 * the file instead, and a worker at once settles the hold by swapping the one for the other.
 */
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/path.h>
#include <linux/sched.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "holds.h"
#include "resources.h"

#define HOLD_LIFETIME		msecs_to_jiffies(RINGPROF_HOLD_MS)
#define LONGEST_SILENCE		msecs_to_jiffies(RINGPROF_BUSY_HOLD_MS)
#define EXPIRY_INTERVAL		(HZ / 2)
/* So many new holds wake the reader, which will decline most of them. */
#define HOLDS_WATERMARK		(RINGPROF_MAX_HOLDS / 16)

struct ringprof_hold {
	u64 id;				/* a serial number times the slots, plus this slot */
	unsigned long made;		/* jiffies */
	enum ringprof_reach reach;	/* into the process that mapped it */
	bool settled;			/* `path` is valid, and the lock guards the hold */
	union {
		struct path path;
		struct {
			struct file *file;
			struct llist_node node;
		};
	};
};

static void hold_set_path(struct ringprof_hold *hold, struct file *file)
{
	hold->path = *file_user_path(file);
	path_get(&hold->path);
	/* Pairs with hold_is_settled(). */
	smp_store_release(&hold->settled, true);
}

static bool hold_is_settled(struct ringprof_hold *hold)
{
	/* Pairs with hold_set_path(), which a probe calls without the lock. */
	return smp_load_acquire(&hold->settled);
}

/*
 * Whether a program has made this file in order to share it with readers. Only a memfd can have the
 * seal, and a memfd is never renamed.
 *
 * Context: any.
 */
bool ringprof_holds_is_shared(const struct path *path)
{
	struct inode *inode = d_inode(path->dentry);

	return IS_ENABLED(CONFIG_SHMEM) && inode->i_sb->s_magic == TMPFS_MAGIC &&
	       S_ISREG(inode->i_mode) && READ_ONCE(SHMEM_I(inode)->seals) & F_SEAL_SHRINK &&
	       !strcmp(path->dentry->d_name.name, "memfd:" RINGPROF_SHARED_NAME);
}

/*
 * Has the reader woken, as it would be after many new holds.
 *
 * Context: any.
 */
void ringprof_holds_hurry(struct ringprof_holds *holds)
{
	atomic_set(&holds->unseen, HOLDS_WATERMARK);
	irq_work_queue(&holds->kick);
}

/*
 * Returns the new hold's id, or 0 if every slot is taken.
 *
 * Context: any. `may_lock` says whether it is safe to take a spinlock_t.
 */
u64 ringprof_holds_add(struct ringprof_holds *holds, struct file *file, enum ringprof_reach reach,
		       bool may_lock)
{
	bool kick = atomic_inc_return(&holds->unseen) == HOLDS_WATERMARK;
	struct ringprof_hold *hold;
	unsigned int slot = 0;
	u64 id;

	do {
		slot = find_next_zero_bit(holds->taken, RINGPROF_MAX_HOLDS, slot);
		if (slot >= RINGPROF_MAX_HOLDS)
			return 0;
	} while (test_and_set_bit_lock(slot, holds->taken));

	id = atomic64_inc_return(&holds->serial) * RINGPROF_MAX_HOLDS + slot;
	hold = &holds->slots[slot];
	hold->id = id;
	hold->made = jiffies;
	hold->reach = reach;
	if (may_lock) {
		hold_set_path(hold, file);
	} else {
		hold->file = get_file(file);
		kick |= llist_add(&hold->node, &holds->unsettled);
	}
	if (kick)
		irq_work_queue(&holds->kick);
	return id;
}

/* Context: hard interrupt. */
static void holds_kick(struct irq_work *work)
{
	queue_work(ringprof_workqueue, &container_of(work, struct ringprof_holds, kick)->settle);
}

static void holds_lock(struct ringprof_holds *holds)
{
	struct ringprof_hold *hold, *next;

	mutex_lock(&holds->lock);
	llist_for_each_entry_safe(hold, next, llist_del_all(&holds->unsettled), node) {
		struct file *file = hold->file;

		hold_set_path(hold, file);
		fput(file);
	}
}

static void holds_settle(struct work_struct *work)
{
	struct ringprof_holds *holds = container_of(work, struct ringprof_holds, settle);

	holds_lock(holds);
	mutex_unlock(&holds->lock);
	if (ringprof_holds_want_reader(holds))
		wake_up_interruptible(holds->readers);
}

static void holds_end(struct ringprof_holds *holds, struct ringprof_hold *hold)
{
	lockdep_assert_held(&holds->lock);
	path_put(&hold->path);
	hold->settled = false;
	clear_bit_unlock(hold - holds->slots, holds->taken);
}

static void holds_end_older_than(struct ringprof_holds *holds, unsigned long age)
{
	unsigned int slot;

	holds_lock(holds);
	for_each_set_bit(slot, holds->taken, RINGPROF_MAX_HOLDS) {
		struct ringprof_hold *hold = &holds->slots[slot];

		if (hold_is_settled(hold) && jiffies - hold->made >= age)
			holds_end(holds, hold);
		cond_resched();
	}
	mutex_unlock(&holds->lock);
}

/* Whether it has run since the last check, or now waits for a CPU or a disk. */
static bool holds_reader_is_busy(struct ringprof_holds *holds)
{
	struct task_struct *reader;
	bool busy = false;

	rcu_read_lock();
	reader = pid_task(holds->reader, PIDTYPE_PID);
	if (reader) {
		unsigned long sleeps = READ_ONCE(reader->nvcsw);

		busy = task_is_running(reader) || reader->in_iowait ||
		       sleeps != holds->reader_sleeps;
		holds->reader_sleeps = sleeps;
	}
	rcu_read_unlock();
	return busy;
}

/*
 * A reader that has stopped must not keep filesystems from being unmounted, but one that is only
 * slow needs its holds most. Idleness is counted in checks, not in jiffies, so that it does not
 * grow while a whole virtual machine stands still. For a suspend the checks freeze with the reader,
 * which also keeps them from letting go of a file while its disk sleeps.
 */
static void holds_expire(struct work_struct *work)
{
	struct ringprof_holds *holds = container_of(work, struct ringprof_holds, expire.work);
	unsigned long seen = READ_ONCE(holds->reader_seen), patience = LONGEST_SILENCE;

	if (holds_reader_is_busy(holds))
		holds->idle_checks = 0;
	else if (++holds->idle_checks >= HOLD_LIFETIME / EXPIRY_INTERVAL)
		patience = HOLD_LIFETIME;
	if (time_after_eq(jiffies, seen + patience))
		holds_end_older_than(holds, HOLD_LIFETIME);
	queue_delayed_work(ringprof_workqueue, &holds->expire, EXPIRY_INTERVAL);
}

int ringprof_holds_init(struct ringprof_holds *holds, wait_queue_head_t *readers)
{
	holds->slots = kvcalloc(RINGPROF_MAX_HOLDS, sizeof(*holds->slots), RINGPROF_GFP);
	if (!holds->slots)
		return -ENOMEM;
	holds->readers = readers;
	holds->reader = get_pid(task_pid(current));
	holds->kick = IRQ_WORK_INIT_HARD(holds_kick);
	mutex_init(&holds->lock);
	init_llist_head(&holds->unsettled);
	INIT_WORK(&holds->settle, holds_settle);
	INIT_DELAYED_WORK(&holds->expire, holds_expire);
	ringprof_holds_note_reader(holds);
	queue_delayed_work(ringprof_workqueue, &holds->expire, EXPIRY_INTERVAL);
	return 0;
}

/* Nothing may add holds any more. The irq_work goes first, because it queues the work. */
void ringprof_holds_deinit(struct ringprof_holds *holds)
{
	irq_work_sync(&holds->kick);
	cancel_work_sync(&holds->settle);
	cancel_delayed_work_sync(&holds->expire);
	holds_end_older_than(holds, 0);
	put_pid(holds->reader);
	mutex_destroy(&holds->lock);
	kvfree(holds->slots);
}

void ringprof_holds_note_reader(struct ringprof_holds *holds)
{
	WRITE_ONCE(holds->reader_seen, jiffies);
	atomic_set(&holds->unseen, 0);
}

bool ringprof_holds_want_reader(struct ringprof_holds *holds)
{
	return atomic_read(&holds->unseen) >= HOLDS_WATERMARK;
}

static struct ringprof_hold *holds_find(struct ringprof_holds *holds, u64 id)
{
	struct ringprof_hold *hold = &holds->slots[id % RINGPROF_MAX_HOLDS];

	lockdep_assert_held(&holds->lock);
	return hold_is_settled(hold) && hold->id == id ? hold : NULL;
}

int ringprof_holds_drop(struct ringprof_holds *holds, u64 id)
{
	struct ringprof_hold *hold;

	holds_lock(holds);
	hold = holds_find(holds, id);
	if (hold)
		holds_end(holds, hold);
	mutex_unlock(&holds->lock);
	return hold ? 0 : -ENOENT;
}

static int holds_get_path(struct ringprof_holds *holds, u64 id, struct path *path,
			  enum ringprof_reach *reach)
{
	struct ringprof_hold *hold;

	holds_lock(holds);
	hold = holds_find(holds, id);
	if (hold) {
		*path = hold->path;
		path_get(path);
		*reach = hold->reach;
	}
	mutex_unlock(&holds->lock);
	return hold ? 0 : -ENOENT;
}

/*
 * Tells the reader the file's path, and then whether it may have the file, for which `path` may be
 * swapped. A path that is too long comes out empty: the file is still worth having.
 */
static int path_check(struct path *path, enum ringprof_reach reach,
		      const struct ringprof_file *request, const struct cred *cred)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *name, *told;
	int err;

	if (!buffer)
		return -ENOMEM;
	name = d_path(path, buffer, PATH_MAX);
	if (IS_ERR(name))
		name = "";
	told = strlen(name) < request->path_size ? name : "";
	if (request->path && copy_to_user(u64_to_user_ptr(request->path), told, strlen(told) + 1))
		err = -EFAULT;
	else
		err = ringprof_access_check(reach, request->action, cred, name, path);
	kfree(buffer);
	return err;
}

static int path_to_descriptor(const struct path *path, int flags, const struct cred *cred)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;

	if (fd < 0)
		return fd;
	file = dentry_open(path, flags, cred);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

/* RINGPROF_IOC_FILE. It opens with the opener's credentials, and under no lock: that may hang. */
int ringprof_holds_request(struct ringprof_holds *holds, const struct ringprof_file *request,
			   const struct cred *cred)
{
	static const int flags[] = {
		[RINGPROF_FILE_OPEN] = O_RDONLY | O_NONBLOCK | O_LARGEFILE,
		[RINGPROF_FILE_LOCATE] = O_PATH,
		[RINGPROF_FILE_SHARE] = O_RDWR | O_LARGEFILE,
	};
	enum ringprof_reach reach;
	struct path path;
	int ret;

	WRITE_ONCE(holds->reader_seen, jiffies);
	if (request->action >= ARRAY_SIZE(flags) || (request->path && !request->path_size))
		return -EINVAL;
	if (request->action == RINGPROF_FILE_DROP)
		return ringprof_holds_drop(holds, request->hold);

	ret = holds_get_path(holds, request->hold, &path, &reach);
	if (ret)
		return ret;
	if (request->action == RINGPROF_FILE_SHARE && !ringprof_holds_is_shared(&path))
		ret = -EPERM;
	else
		ret = path_check(&path, reach, request, cred);
	if (!ret)
		ret = path_to_descriptor(&path, flags[request->action], cred);
	path_put(&path);
	return ret;
}
