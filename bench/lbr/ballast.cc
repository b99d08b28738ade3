// SPDX-License-Identifier: GPL-2.0
/* Half a megabyte of debug information and no global symbol, so it can be linked in many times. */
#include <bits/stdc++.h>

namespace {

template <int N> __attribute__((used, noinline)) int step(int value)
{
	if constexpr (N == 0)
		return value;
	else
		return step<N - 1>(value * N) + 1;
}

__attribute__((used)) int (*const first)(int) = step<500>;

}
