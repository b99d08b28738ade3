// SPDX-License-Identifier: GPL-2.0
/* /dev/lbr: moves requests and records between user space and a session. */
#include <linux/compat.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "hw.h"
#include "session.h"

/* An ioctl number without its size, which says how much of the structure the caller knows. */
#define ANY_SIZE(command) ((command) & ~IOCSIZE_MASK)

/* The sizes of ABI version 1. When a structure grows, put its old size here. */
#define MIN_CONFIG	sizeof(struct lbr_config)
#define MIN_ATTACH	sizeof(struct lbr_attach)
#define MIN_SNAPSHOT	sizeof(struct lbr_snapshot)

static int copy_in(void *to, size_t size, size_t min, const void __user *from, size_t user_size)
{
	return user_size < min ? -EINVAL : copy_struct_from_user(to, size, from, user_size);
}

static int copy_out(void __user *to, size_t user_size, const void *from, size_t size)
{
	if (copy_to_user(to, from, min(size, user_size)) ||
	    (user_size > size && clear_user(to + size, user_size - size)))
		return -EFAULT;
	return 0;
}

static noinline_for_stack int start(struct lbr_session *session, void __user *arg, size_t size)
{
	struct lbr_config config;

	return copy_in(&config, sizeof(config), MIN_CONFIG, arg, size) ?:
	       lbr_session_start(session, &config, true);
}

static int attach(struct lbr_session *session, void __user *arg, size_t size)
{
	struct lbr_attach request;

	if (!lbr_session_started(session))
		return -ENOTCONN;
	return copy_in(&request, sizeof(request), MIN_ATTACH, arg, size) ?:
	       lbr_session_attach(session, &request);
}

static noinline_for_stack int snapshot(struct lbr_session *session, void __user *arg, size_t size)
{
	struct lbr_snapshot_record answer;
	struct lbr_snapshot request;
	int err;

	if (!lbr_session_started(session))
		return -ENOTCONN;
	err = copy_in(&request, sizeof(request), MIN_SNAPSHOT, arg, size);
	if (err)
		return err;
	if (request.size < sizeof(struct lbr_record))
		return -EMSGSIZE;
	err = lbr_session_snapshot(session, request.tid, request.size, &answer);
	if (!err && copy_to_user(u64_to_user_ptr(request.record), &answer, answer.full.record.size))
		return -EFAULT;
	return err;
}

static int status(struct lbr_session *session, void __user *arg, size_t size)
{
	struct lbr_status answer;

	lbr_session_status(session, &answer);
	return copy_out(arg, size, &answer, sizeof(answer));
}

static long lbr_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct lbr_session *session = file->private_data;
	void __user *arg = (void __user *)address;
	size_t size = _IOC_SIZE(command);

	switch (ANY_SIZE(command)) {
	case ANY_SIZE(LBR_IOC_INFO):
		return copy_out(arg, size, &lbr_hw.about, sizeof(lbr_hw.about));
	case ANY_SIZE(LBR_IOC_START):
		return start(session, arg, size);
	case ANY_SIZE(LBR_IOC_ATTACH):
		return attach(session, arg, size);
	case ANY_SIZE(LBR_IOC_SNAPSHOT):
		return snapshot(session, arg, size);
	case ANY_SIZE(LBR_IOC_STATUS):
		return status(session, arg, size);
	default:
		return -ENOTTY;
	}
}

static ssize_t lbr_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct lbr_session *session = file->private_data;

	if (!lbr_session_started(session))
		return -ENOTCONN;
	for (;;) {
		ssize_t done = lbr_session_read(session, buffer, size);

		if (done != -EAGAIN || file->f_flags & O_NONBLOCK)
			return done;
		if (wait_event_interruptible(session->wait, lbr_session_poll(session)))
			return -ERESTARTSYS;
	}
}

static __poll_t lbr_poll(struct file *file, poll_table *table)
{
	struct lbr_session *session = file->private_data;

	poll_wait(file, &session->wait, table);
	return lbr_session_started(session) ? lbr_session_poll(session) : 0;
}

static int lbr_open(struct inode *inode, struct file *file)
{
	file->private_data = lbr_session_alloc();
	return file->private_data ? stream_open(inode, file) : -ENOMEM;
}

static int lbr_release(struct inode *inode, struct file *file)
{
	lbr_session_free(file->private_data);
	return 0;
}

static const struct file_operations lbr_fops = {
	.owner = THIS_MODULE,
	.open = lbr_open,
	.release = lbr_release,
	.read = lbr_read,
	.poll = lbr_poll,
	.unlocked_ioctl = lbr_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice lbr_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lbr",
	.fops = &lbr_fops,
};

int lbr_dev_register(void)
{
	return misc_register(&lbr_device);
}

void lbr_dev_unregister(void)
{
	misc_deregister(&lbr_device);
}
