// Maps, sets and optionals for `print` to show, some of them damaged on purpose.
#include <cstdio>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <unordered_set>

struct Point {
	int x, y;
};
struct alignas(64) Wide {
	int n;
};

// A comparer with a state, which is itself a set.
struct OddFirst {
	std::set<long> unused{ 1 };
	bool operator()(int a, int b) const
	{
		return a % 2 != b % 2 ? a % 2 : a < b;
	}
};

std::map<std::string, int> ages{ { "bo", 7 }, { "al", 31 }, { "cy", 5 } };
std::map<int, int> none, squares;
std::multimap<int, char> twice{ { 1, 'a' }, { 1, 'b' } };
std::map<int, std::set<int>> nested{ { 1, { 3, 2 } }, { 4, {} } };
std::set<int, OddFirst> sorted{ 1, 2, 3, 4 };
std::multiset<int> bag{ 2, 1, 2 };
std::unordered_map<int, Wide> wide{ { 8, { 9 } } };
std::unordered_multimap<int, int> hashed_twice{ { 5, 6 }, { 5, 6 } };
std::unordered_set<int> hashed, ring{ 1 };
std::unordered_multiset<int> hashed_bag{ 7, 7 };
std::set<int> looped{ 1, 2, 3 }, wild{ 1, 2, 3 };
std::optional<Point> corner = Point{ 3, 4 };
std::optional<char> letter = 'x';
std::optional<std::string> nothing;

// An iterator is a pointer to its node. A list's node starts with its link.
template <typename Iterator> void **node_of(Iterator iterator)
{
	return *reinterpret_cast<void ***>(&iterator);
}

#ifdef _LIBCPP_VERSION
enum { RIGHT = 1 };
#else
enum { RIGHT = 3 };
#endif

int main()
{
	std::map<int, std::string> local{ { 2, "two" }, { 1, "one" } };

	for (int i = 0; i < 1000; i++)
		squares[i * 7 % 1000] = (i * 7 % 1000) * (i * 7 % 1000);
	for (int i = 0; i < 50; i++)
		hashed.insert(i * 37);
	node_of(ring.begin())[0] = node_of(ring.begin());
	node_of(looped.find(3))[RIGHT] = node_of(looped.find(2));
	node_of(wild.find(2))[RIGHT] = reinterpret_cast<void *>(0x1000);
	printf("ready");
	for (int each : hashed)
		printf(" %d", each);
	printf("\n");
	fflush(stdout);
	pause();
	_exit(0);
}
