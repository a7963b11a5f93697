sonde(1) "sonde @version@"

# NAME

sonde - show what every thread is doing, and why it is stuck

# SYNOPSIS

*sonde* [_COMMAND_] [_OPTION_...] _TARGET_ [_ARG_...]

# DESCRIPTION

sonde prints the stacks of a live process or a core file, finds deadlocks and
the causes of crashes, and profiles time on and off the CPU. Frames of Java,
JavaScript, Python, Go, PHP, Ruby and Perl stand in one stack with the native
ones. A _look_ is one reading of all the threads. A _task_ is a goroutine, an
asyncio task, a greenlet or a virtual thread.

It never writes to a process's memory or runs code in it. It stops a thread for a
moment only where nothing gentler will do, and warns if that cuts a call short.
See *--stop*.

_TARGET_ is a pid, a thread's id, a core file (compressed or not), or *-* for a
core on standard input. Write *./123* for a file of that name. As in gdb, the
program may stand before its core. With no _COMMAND_ it is *stacks*, and with no
arguments at all, on a terminal, *shell*.

Options may stand before or after _TARGET_. Results go to standard output, and
warnings to standard error. A _DURATION_ reads *250ms*, *5s* or *2m*.

# COMMANDS

## Stacks and verdicts

*stacks* _TARGET_...
	The stack of every thread and task. Identical stacks are grouped, across
	processes too, the crashed or rarest first, and recursion is folded.

	*--each*
		One stack per thread and task, with addresses, and nothing folded.

	*--locals*, *--source*
		Also each frame's variables, or its line of source.

	*--max-frames* _N_
		Stop each stack at _N_ frames. The default is 4096, and 0 means all.

*threads* _TARGET_...
	A line per thread: its state, CPU time, function and wait.

	*--every* _DURATION_, *--count* _N_
		Poll at this interval, by default 1s, and stop after _N_ polls or when the
		process ends. *--timeout* bounds each poll.

*why* _TARGET_...
	The verdict, then the stacks that prove it. It is *crash*, *deadlock*,
	*blocked*, *busy*, *unknown* or *idle*. Waits are followed into other processes.
	Several processes get one answer, which tells each root cause once, the
	gravest first, with a tree of who waits behind it.

	*--fail-on* _VERDICT_,...
		Exit with 3 on these verdicts. The default is *deadlock*.

	*--for* _DURATION_
		Count only what has lasted this long, watching for up to as long if need be.

*top* [_PID_...]
	A live screen of where each process's and thread's time goes, with what is
	held up first. With no target it shows every process. *?* lists the keys,
	and *q* quits. It takes *--backend* as *sample* does.

	*--every* _DURATION_, *--count* _N_
		Refresh at this interval, by default 1s, and stop after _N_ refreshes.

	*--batch*
		Print plain text, as when not on a terminal.

	*--sort* trouble|cpu|age|pid|name
		The order of the rows. The default is *trouble*.

*dump* _TARGET_
	Save a live process as a small ELF core, which gdb opens too. The process
	runs on.

	*-o*, *--output* _FILE_
		A file, a folder, or *-* for standard output. The default is
		_NAME_._PID_.core.

	*--full*
		Save all of its memory, not only what *stacks* and *why* read.

*symbolize* _FILE_
	Name the frames of saved *stacks --json* output, from files with the same
	build ids, and print them as *stacks* does. It takes *--each* and
	*--source*.

## Profiles

*sample* _PID_... | *--* _PROGRAM_ [_ARG_...]
	Record where each thread's time goes, and print the report. A _PROGRAM_ gets
	sonde's standard streams, and is sampled with its descendants. They are sent
	SIGTERM if they outlast the sampling. If it fails, sonde warns and still exits
	with 0. If sonde is refused every stack, it exits with 1.

	*--duration* _DURATION_
		The default is until Ctrl-C, or until the process ends. *--timeout* does
		the same but exits with 4, and has no default here.

	*--rate* _HZ_
		Ticks a second, from 1 to 10000. The default is 100.

	*-o*, *--output* _FILE_
		Keep the recording, and print no report. *-* is standard output.

	*--view* _VIEW_, *--top* _N_
		As for *report*.

	*--backend* auto|poll|perf
		*perf* never stops a running thread; *poll* needs only ptrace.

	*--tasks*
		Profile one process's tasks by the clock, in place of its threads.

*watch* _PID_...
	Sample until stopped, and tell of each stall with the stacks from inside it.
	A stall is a thread that stays blocked, or an event loop that stays away
	from its poll. A repeat is counted, and not printed again. It takes
	*--duration*, *--rate* and *--backend* as *sample* does.

	*--for* _DURATION_
		How long a stall must last. The default is 1s, and the least is three
		ticks.

	*--count* _N_
		Stop when so many stalls have ended.

	*-o*, *--output* _DIR_
		Save a dump of each stall there, as _NAME_._PID_._N_.core. _DIR_ is made
		if it is missing.

	*--max-dumps* _N_, *--max-dump-mib* _N_
		The most that _DIR_ may hold. The defaults are 20 and 1024.

	*--exec* _COMMAND_
		Run this with /bin/sh at each start and end, with the event's JSON on
		standard input. Nothing from the process is in its command line, and its
		output goes to standard error. sonde does not wait for it, and skips it
		while eight are running.

*report* _FILE_
	Show where the time went in a recording or a perf.data, which may be
	compressed with zstd. The longest stalls and the contended locks come first.
	_FILE_ may be *-* for standard input. In the shell it may be left out, and
	means what *sample* last took.

	*--view* wall|on|off|ready|idle|blocked
		Which time to count. Off-CPU is ready + idle + blocked, and wall is on +
		off.

	*--format* text|json|folded|pprof|html
		The default goes by the ending of *-o* (.json, .folded, .pprof, .pb.gz or
		.html), and is otherwise *text*.

	*-o*, *--output* _FILE_
		Write to this file, which appears whole or not at all.

	*--from* _DURATION_, *--to* _DURATION_
		Only this stretch, counted from the start.

	*--idle* _FUNCTION_, *--blocked* _FUNCTION_
		Count all waiting inside this function as idle, or as blocked. Each may be
		a glob, and be repeated. In one stack, the innermost match decides.

	*--event* _NAME_
		Which of a perf.data's events to show. The default is the first that
		measures time.

	*--top* _N_
		The rows in each list of the text; 0 means every row and every frame.

*diff* _BEFORE_ _AFTER_
	Say what changed between two recordings or perf.data files, by function and
	for each second of a file. A change within the sampling noise is marked. It
	takes *--view*, *--format*, *--output*, *--from*, *--to*, *--idle*,
	*--blocked*, *--event* and *--top* as *report* does, but writes no pprof.

*annotate* _FILE_ _FUNCTION_
	A function's cost by source line and instruction. It takes *--view*,
	*--from*, *--to*, *--idle*, *--blocked* and *--event* as *report* does.

	*--self*
		Leave out the time in the functions that it calls.

	*--module* _NAME_
		The file that holds the function, if several do.

	*--raw-jumps*
		Show jumps inside the function as addresses.

## Inside a frame

*regs* _TARGET_ [_NAME_...]
	The registers that are known in the frame.

*locals* _TARGET_
	The frame's arguments and variables, or with *--arguments* only the former.

*print* _TARGET_ [/_FORMAT_] _EXPRESSION_
	The value of a variable or a C expression. _FORMAT_ is as in gdb. C++'s
	strings, vectors, maps, sets and optionals, and Rust's Vec, String and
	enums, are shown by their contents.

	*--limit* _N_
		The elements of an array or a container (200) and bytes of a string
		(1024); 0 means all.

	*--depth* _N_
		The levels of nested structs and arrays (8); 0 means all.

	*--raw*
		A container's members, not its contents.

*ptype* _TARGET_ _TYPE_ | _EXPRESSION_
	The definition of a type, or of an expression's type, with its typedefs
	resolved. *--json* adds the members' offsets and sizes.

*x* _TARGET_ [/_FORMAT_] _ADDRESS_
	Memory as numbers, strings or instructions. _FORMAT_ is as in gdb.

*list* _TARGET_ [_FUNCTION_ | [_FILE_:]_LINE_[,_LAST_]]
	The source around the frame's line: 11 lines, or *--lines* _N_.

*disasm* _TARGET_ [_FUNCTION_ | _ADDRESS_]
	A function's instructions, among its source lines. It takes *--raw-jumps* as
	*annotate* does.

*maps* _TARGET_
	The memory mappings.

*modules* _TARGET_
	The loaded files, their build ids, and where their symbols come from.

## The shell

*shell* [_TARGET_]
	Run commands on one target, with its symbols kept loaded. They are those
	above, less _TARGET_, and those below. A live process is never held stopped
	between commands. Standard input that is no terminal is read as a script.

	*-c*, *--command* _COMMAND_
		Run this and exit; may be repeated. It stops at the first error.

	*--blamed*
		With *-c* or a script, open a core at the frame that *why* blames, as the
		prompt always does.

*open* _TARGET_
	Change to another process or core. Also spelt *attach*.

*close*
	Let go of the target. Also spelt *detach*.

*thread* [_TID_ | _NAME_]
	Select a thread, or show which is selected.

*task* [_ID_ | _NAME_]
	Select a task.

*backtrace*
	The selected thread's stack, as *stacks* shows it, with *--locals* or
	*--source*. Also spelt *bt*.

*frame* [_N_ | _FUNCTION_]
	Select a frame, or show which is selected.

*up* [_N_]
	Select the caller's frame.

*down* [_N_]
	Select the frame that this one called.

*help* [_COMMAND_]
	The list of commands, or how to use one.

*quit*
	Leave the shell.

# OPTIONS

Each applies to the commands that have a use for it. *sonde* _COMMAND_ *--help*
lists those of one command.

*-p*, *--pid* _PID_
	The process to inspect, in place of _TARGET_.

*--children*
	Also the descendants of each process.

*--name* _GLOB_
	The processes with this name. It may be repeated, and adds to any pids.

*--cgroup* _PATH_
	The processes in this cgroup and below it. _PATH_ may also be a folder under
	/sys/fs/cgroup, or a systemd unit's name. It may be repeated.

*--all*
	Every process. No thread is stopped unless *--stop* asks for it.

*--thread* _TID_|_NAME_
	Only this thread. _NAME_ may be a glob. Where a command shows several
	threads, it may be repeated.

*--task* _ID_|_NAME_
	Likewise, only this task.

*--no-tasks*
	In *stacks* and *why*, read only the threads.

*--frame* _N_|_FUNCTION_
	The frame to look inside. The default is the innermost.

*--json*
	Print JSON, one document to a line. Later versions only add fields and
	values.

*--symbols* none|basic|full
	Name frames by module and offset; by function too; or, the default, by file,
	line and inlined calls too.

*--exe* _FILE_
	The executable, where it is not at its recorded path.

*--sysroot* _DIR_
	Look for the target's files under _DIR_.

*--debug-dir* _DIR_
	Also look for debug files under _DIR_; may be repeated.

*--source-map* _OLD_=_NEW_
	Find the sources that were under _OLD_ under _NEW_; may be repeated.

*--debuginfod*
	Fetch missing files from the servers in *DEBUGINFOD_URLS*.

*--stop* auto|all|never
	*auto*, the default, stops a running thread that can't be sampled with a perf
	event, and a sleeping one whose registers are needed, as by *dump* and the
	shell, if its call resumes by itself.

	*all* holds every thread for one consistent instant. That cuts short a partly
	done read or write, and restarts the timeout of calls such as *epoll_wait*.
	It can kill a process whose seccomp filter lacks *restart_syscall*. If sonde
	is killed meanwhile, the threads run on, but those calls may fail with EINTR.
	While sampling, it only lets sonde stop the threads that *auto* would spare.

	*never* uses no ptrace. A running thread then has a stack only where perf
	events are allowed, or if it goes to sleep during the look.

*--timeout* _DURATION_
	Give up after this long, and print what was gathered. The default is 30s for
	a look at a live process, and 0 means never.

*--unwinder* auto|libunwind
	*libunwind* gives a second opinion on the native frames.

*-h*, *--help*
	List the commands, or one command's options.

*-V*, *--version*
	Print the version.

# EXIT STATUS

*0*
	Done, perhaps with warnings.

*1*
	Failed, as when sonde runs out of memory or descriptors. One line names the
	cause.

*2*
	Wrong usage.

*3*
	*why* reached a verdict that *--fail-on* lists.

*4*
	Cut short by *--timeout*, SIGINT or SIGTERM. What was gathered is printed.

With several targets the highest status counts. A reader that leaves early, as
*head* does, is no error. SIGINT is the normal end of *sample*, *watch*, *top*
and *threads --every*, which then exit with 0.

# ENVIRONMENT

*DEBUGINFOD_URLS*, *DEBUGINFOD_TIMEOUT*
	The servers for *--debuginfod*, and how long one may stay silent (5 seconds).
	Without that option no server is asked.

*NO_COLOR*
	Turns colour off. It is only ever used on a terminal.

*TMPDIR*
	Where a compressed or piped core is unpacked, and where *sample* records
	without *-o*.

# FILES

_~/.local/state/sonde/history_
	The shell's history, or _sonde/history_ under *XDG_STATE_HOME*.

_/usr/lib/debug_, _~/.debug_
	Searched for debug files, by build id.

# EXAMPLES

Say why a service is stuck:

	sonde why $(pgrep nginx)

Explain its last crash:

	coredumpctl dump nginx | sonde why -

Save a process now, and look at it later:

	sonde dump -o hung.core 1234++
sonde shell hung.core

Profile a command, and write a page with its flame graph and timeline:

	sonde sample -o build.rec -- make++
sonde report build.rec -o build.html

# NOTES

Reading a live process takes the right to trace it: the same user where
kernel.yama.ptrace_scope is 0, and otherwise CAP_SYS_PTRACE. *sample --*
_PROGRAM_ also works where it is 1.

# SEE ALSO

*gdb*(1), *eu-stack*(1), *perf*(1), *core*(5), *debuginfod*(8)

The guide starts at _share/doc/sonde/doc/start.md_ under the installation's
prefix.
