/* C++ data: inheritance, namespaces, references and the standard library. Prints "ready". */
#include "frames.h"

#include <array>
#include <cstdio>
#include <dirent.h>
#include <memory>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

namespace shapes
{
enum class Kind : unsigned char { Round = 1, Square = 200 };

int made = 12;

struct Counted {
	int id = 7;
};

struct Named : virtual Counted {
	std::string name = "short";
};

struct Sized : virtual Counted {
	double width = 2.5;
};

class Box : public Named, public Sized
{
      public:
	static int instances;
	FRAME void wait(const std::string &reason, int &tries);

      private:
	Kind kind = Kind::Square;
	std::vector<int> sides{ 3, 4, 5 };
};

int Box::instances = 1;

void Box::wait(const std::string &reason, int &tries)
{
	auto sleep = [&](int turns) FRAME {
		std::puts("ready");
		std::fflush(stdout);
		while (turns + tries)
			pause();
	};

	sleep(made);
	std::printf("%s %d %d\n", reason.c_str(), tries, (int)kind);
}
} // namespace shapes

template <typename T> struct Pair {
	T first, second;
};

shapes::Box box;
shapes::Sized *as_sized = &box;
std::string long_text = "a string that is too long to be kept in place";
std::string with_nul("a\0b", 3), empty;
std::string_view view = std::string_view(long_text).substr(2, 6);
std::vector<std::string> words{ "one", "two" };
std::unique_ptr<Pair<int>> owned(new Pair<int>{ 8, 9 });
std::shared_ptr<Pair<int>> shared = std::make_shared<Pair<int>>(Pair<int>{ 10, 11 });
std::array<short, 3> triple{ 4, 5, 6 };

/* Only the C library defines the first of these types, and nothing does the second. */
DIR *listing = opendir("/");
struct Undefined *undefined = reinterpret_cast<Undefined *>(&box);

int main()
{
	int tries = 3;
	std::string reason = "because";

	box.wait(reason, tries);
}
