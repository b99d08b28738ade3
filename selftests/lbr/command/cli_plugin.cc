// SPDX-License-Identifier: GPL-2.0
/* A C++ library for cli_victim to load. It calls a handler that nobody has set, or throws. */

namespace shop {

template <typename Item> struct Basket {
	void (*volatile on_add)(Item);
	volatile int count;

	__attribute__((noipa)) void add(Item item)
	{
		on_add(item);				/* at: plugin */
		count = count + 1;
	}
};

}

extern "C" void plugin_entry()
{
	static shop::Basket<int> basket;

	basket.add(1);
	basket.count = 0;
}

extern "C" void plugin_throw()
{
	throw shop::Basket<char>();			/* at: throws */
}
