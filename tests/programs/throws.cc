// Dies of an uncaught exception of the sort that its argument names.
#include "frames.h"

#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace app
{
struct Tagged {
	virtual ~Tagged() = default;
	long tag = 7;
};

struct ParseError : Tagged, std::exception {
	std::string text = "unexpected token at the end of line 3";
	const char *what() const noexcept override
	{
		return text.c_str();
	}
};

struct Timeout : std::runtime_error {
	Timeout() : std::runtime_error("not this text")
	{
	}
	const char *what() const noexcept override
	{
		return "the peer is slow";
	}
};

struct Shared : virtual Tagged, virtual std::logic_error {
	Shared() : std::logic_error("through a virtual base")
	{
	}
};

FRAME void load_config()
{
	throw std::runtime_error("no such key: port"); // standard throw
}

FRAME void promise_nothing() noexcept
{
	load_config();
}

FRAME void rethrow_later()
{
	std::exception_ptr saved;

	try {
		load_config();
	} catch (...) {
		saved = std::current_exception();
	}
	std::rethrow_exception(saved);
}

// An exception that was handled must not be blamed for what follows.
FRAME void recover_and(void (*end)(), bool inside)
{
	try {
		load_config();
	} catch (const std::exception &) {
		if (inside)
			end();
	}
	end();
}
} // namespace app

int main(int argc, char **argv)
{
	std::string scene = argc > 1 ? argv[1] : "";

	if (scene == "standard")
		app::load_config();
	if (scene == "thread")
		std::thread(app::load_config).join();
	if (scene == "noexcept")
		app::promise_nothing();
	if (scene == "rethrown")
		app::rethrow_later();
	if (scene == "member")
		throw app::ParseError();
	if (scene == "override")
		throw app::Timeout();
	if (scene == "library")
		return std::vector<int>(1).at(argc);
	if (scene == "virtual")
		throw app::Shared();
	if (scene == "text")
		throw "a bare string";
	if (scene == "int")
		throw 42;
	if (scene == "terminate")
		app::recover_and(std::terminate, false);
	if (scene == "abort-in-catch")
		app::recover_and(std::abort, true);
	return 1;
}
