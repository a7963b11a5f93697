// Sleeps under C++ functions of each kind that is named differently.
#include "frames.h"

#include <cstdio>
#include <unistd.h>

static volatile int forever = 1;

namespace shop
{

namespace
{

struct Till {
	INLINED void ring(int)
	{
		while (forever)
			pause(); // @ring
	}
};

FRAME void count(long coins)
{
	Till().ring(coins); // @count
	NO_TAIL_CALL();
}

} // namespace

template <typename T> struct Basket {
	T total;

	INLINED void weigh(const T &extra) const
	{
		count(total + extra); // @weigh
		NO_TAIL_CALL();
	}

	FRAME void operator+=(T extra)
	{
		weigh(extra); // @add
		NO_TAIL_CALL();
	}
};

} // namespace shop

extern "C" FRAME void enter(int items)
{
	shop::Basket<int> basket = { items };

	basket += items; // @enter
	NO_TAIL_CALL();
}

int main(int argc, char **)
{
	std::puts("ready");
	std::fflush(stdout);
	enter(argc); // @main
	NO_TAIL_CALL();
}
