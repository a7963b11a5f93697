/* A library of main.c's program. With -DLATE, one for it to load while it runs. */

#ifdef LATE
__thread int late_per_thread = 6;

int late_touch(int value)
{
	return late_per_thread = value;
}
#else
int library_counter = 100;
const char library_name[] = "helper";
__thread int library_per_thread = 5;

int library_touch(int value)
{
	library_per_thread = value;
	return ++library_counter;
}
#endif
