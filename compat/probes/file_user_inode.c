// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static_assert(sizeof(&file_user_inode));
