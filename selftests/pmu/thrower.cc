// SPDX-License-Identifier: GPL-2.0
/* For the profiler, built by Clang, which calls no hook for the functions that an exception leaves. */

namespace deep {
__attribute__((noinline)) void dive(int depth)
{
	if (!depth)
		throw 1;
	dive(depth - 1);
}
}

__attribute__((noinline)) void after()
{
	asm volatile("");
}

int main()
{
	for (int i = 0; i < 5; i++) {
		try {
			deep::dive(2);
		} catch (int) {
		}
		after();
	}
}
