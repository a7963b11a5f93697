// Dies of an exception whose type has a short mangled name, and 2^35 parts when written out.
#include <cstdlib>
#include <cxxabi.h>
#include <exception>
#include <string>
#include <typeinfo>

// A compiler might never finish such a type, so it is made by hand.
struct Named : std::type_info {
	explicit Named(const char *name) : std::type_info(name)
	{
	}
};

int main()
{
	// P<P<int, int>, P<int, int>> is 1PIS_IiiES0_E: the second argument refers to the first.
	const int depth = 35;
	std::string name = "1PI";

	for (int i = 1; i < depth; i++)
		name += "S_I";
	name += "iiE";
	for (int i = 1; i < depth; i++)
		name += std::string("S") + "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i - 1] + "_E";
	// The usual handler would write the name out.
	std::set_terminate(std::abort);
	abi::__cxa_throw(abi::__cxa_allocate_exception(1), new Named(name.c_str()), nullptr);
}
