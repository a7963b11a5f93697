/* A second unit of main.c's program. */

struct secret {
	int code;
};

static struct secret the_secret = { 4242 };
struct secret *handle = &the_secret;
static volatile int twin = 2;
static volatile short only_here = -12;

int other_touch(void)
{
	return twin + only_here + 20;
}
