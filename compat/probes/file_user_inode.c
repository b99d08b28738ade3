// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static_assert(__same_type(&file_user_inode, &file_user_inode));
