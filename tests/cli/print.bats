#!/usr/bin/env bats
# `print` and `x`. Expected values come from tests/programs/variables and classes.cc.

load helpers
load variables

check_data() {
	prints "$1" 'frame outer' <<-'EOF'
		config.name = ADDRESS "primary"
		config.tag = "abc"
		config.color = BLUE
		config.corners = {{x = 1, y = 2}, {x = 3, y = 4}}
		config.ready = 1
		config.level = -7
		config.wide = 78187493530
		config.word = 67305985
		config.bytes[2] = 3 '\003'
		config.ratio = 0.25
		config.handler = (int (*)(int)) ADDRESS <twice>
		*head->next->next = {value = 30, next = ADDRESS <ring>}
		&ring[1] = (struct node *) ADDRESS <ring+0x10>
		nowhere = (struct node *) 0x0
		grid = {{1, 2, 3}, {4, 5, 6}}
		&grid[1] = (int (*)[3]) ADDRESS <grid+0xc>
		zeros = {0 <repeats 1000 times>}
		rights = (CAN_READ | CAN_RUN)
		enabled = true
		letter = 113 'q'
		least = -9223372036854775808
		most = 18446744073709551615
		single = 1.5
		extended = -2.75
		wave = {1, 2}
		wild = (const char *) 0x10 <unreadable memory>
		*handle = {code = 4242}
		only_here = -12
		twin = 1400
		::twin = 1
		'other.c'::twin = 2
		leaf::calls = 42
		library_name = "helper"
		library_counter = 107
		per_thread = 33
		per_thread_aligned = "xy"
		library_per_thread = 11
		late_per_thread = 66
	EOF
	prints "$1" "thread $WORKER" <<-'EOF'
		per_thread = 44
		library_per_thread = 55
		late_per_thread = <not allocated yet>
	EOF
}

@test "every kind of C data, live and in a core, from gcc" {
	start_variables -O2
	check_data "$PID"
	lacks "$(<"$LOG")" disturbed
	kernel_core core.1
	check_data core.1
}

@test "every kind of C data from clang" {
	need clang
	COMPILER=clang start_variables -O2
	check_data "$PID"
}

@test "every kind of C data with DWARF 4 and type units" {
	start_variables -O0 -gdwarf-4 -fdebug-types-section
	check_data "$PID"
}

@test "operators and casts follow C" {
	start_variables -O0
	prints "$PID" 'frame outer' <<-'EOF'
		1 + 2 * 3 - -4 = 11
		-kept / 3 % 100 = -33
		-1 < 1u = false
		-8 >> 1 | 1 << 4 = -4
		0x10 + 010 + 0b11 + 'a' = 124
		single * 2 + 0.5 = 3.5
		(int)-2.75 = -2
		(unsigned char)300 = 44 ','
		(enum color)5 = GREEN
		config.color == BLUE = true
		nowhere && nowhere->value = false
		zeros[0] && 1 / zeros[0] = false
		enabled || grid[9][0] = true
		zeros[0] ? 1 % zeros[0] : !zeros[0] ? 2 : 1 / 0 = 2
		0.1 = 0.1
		0.1 + 0.2 = 0.30000000000000004
		(float)1 / 3 = 0.33333334
		environ != 0 && *environ != 0 = true
		!head ? 1 : head->value = 10
		&ring[2] - head = 2
		(head + 1)->value = 20
		*grid[1] = 4
		counting[5]@3 = {5, 6, 7}
		settings->corners[1].y = 4
		((struct point *)grid)[1] = {x = 3, y = 4}
		((config_t *)&config)->tag[1] = 98 'b'
		*(int (*)[2])&counting[7] = {7, 8}
		*(const unsigned short *)&config.word = 513
		sizeof(struct node) + sizeof grid = 40
		"a  # b" = "a  # b"
		buffer + 7 = ADDRESS "stack"
		*(int *)((char *)&split + 4) = 9
		$sp <= &split = true
		~5 ^ +3 = -7
		7u / 2u + 7u % 2u = 4
		.5 - 2 < 1.0 = true
		1 + head == &ring[1] = true
		nowhere == NULL && true && !false = true
		'\n' + '\x41' + '\101' = 140
		(size_t)-1 = 18446744073709551615
		twice = (int (int)) ADDRESS <twice>
	EOF
}

@test "formats" {
	start_variables -O0
	run -0 sonde shell "$PID" -c 'p/x config.corners' -c 'p/t 10' -c 'p/c 65' -c 'p/d config.bytes' -c 'p /u -1' -c 'p/o 8'
	equal "$output" "config.corners = {{x = 0x1, y = 0x2}, {x = 0x3, y = 0x4}}
10 = 1010
65 = 65 'A'
config.bytes = {1, 2, 3, 4}
-1 = 4294967295
8 = 010"
}

check_classes() {
	start_asleep "$(compile classes.cc -std=c++17 -O0 "$@")"
	prints "$PID" 'frame shapes::Box::wait' <<-'EOF'
		reason = "because"
		tries = 3
		kind = Square
		this->width = 2.5
		id = 7
		name = "short"
		sides = {3, 4, 5}
		sides[2] = 5
		made = 12
		instances = 1
		shapes::Box::instances = 1
		(int)shapes::Kind::Square = 200
		long_text = "a string that is too long to be kept in place"
		with_nul = "a\000b"
		empty = ""
		view = "string"
		words = {"one", "two"}
		words[1][0] = 116 't'
		owned->second = 9
		*shared = {first = 10, second = 11}
		(shapes::Box *)as_sized == &box = true
		((shapes::Counted *)as_sized)->id = 7
		sizeof('Pair<int>') = 8
		triple = {4, 5, 6}
		triple[1] = 5
		*undefined = <incomplete type>
	EOF
	run -0 sonde print "$PID" box
	contains "$output" '<shapes::Counted> = {id = 7}'
	contains "$output" '<vtable for shapes::Box+'
}

@test "C++ classes, strings and vectors from g++" {
	need g++
	check_classes
}

@test "C++ classes, strings and vectors from clang++" {
	need clang++
	COMPILER=clang++ check_classes
}

@test "C++ strings of libstdc++'s older ABI" {
	need g++
	check_classes -D_GLIBCXX_USE_CXX11_ABI=0
}

@test "C++ strings, vectors and smart pointers of libc++" {
	need clang++
	home=$RUNTIMES/libcxx-14
	[[ -d $home ]] || skip "libc++ is not installed"
	COMPILER=clang++ check_classes -nostdinc++ -isystem "$home/include/c++/v1" \
		-nostdlib++ -L"$home/lib" -Wl,-rpath,"$home/lib" -lc++ -lc++abi
}

@test "a type that only another module defines is found there" {
	[[ -d /usr/lib/debug/.build-id ]] || skip "libc's debug package is not installed"
	start_asleep "$(compile classes.cc -std=c++17 -O0)"
	fd=$(find "/proc/$PID/fd" -lname / -printf %f)
	equal "$(sonde print "$PID" 'listing->fd')" "listing->fd = $fd"
	run -1 sonde print "$PID" 'undefined->x'
	contains "$output" 'no debug information defines Undefined'
	run -1 sonde print "$PID" 'undefined + 1'
	contains "$output" 'the size of Undefined is unknown'
}

@test "every kind of C data after dwz has moved the types into shared units" {
	need dwz
	from=$(variables_program -O2)
	cp "$from" "${from%/*}"/lib*.so .
	dwz -m shared.debug -M "$PWD/shared.debug" variables libhelper.so liblate.so
	start_asleep env "LD_LIBRARY_PATH=$PWD" ./variables sleep "$PWD/liblate.so"
	WORKER=$(tid_of worker)
	check_data "$PID"
}

@test "length and depth are bounded" {
	start_variables -O0
	run -0 sonde print "$PID" counting
	contains "$output" '198, 199, ...}'
	run -0 sonde print "$PID" counting --limit 0
	contains "$output" '998, 999}'
	run -0 sonde print "$PID" --limit 3 config.name
	contains "$output" '"pri"...'
	run -0 sonde print "$PID" --depth 1 config.corners
	equal "$output" 'config.corners = {{...}, {...}}'
	sonde print "$PID" --json '*(int (*)[99999][99999][99999])counting' | holds '.truncated'
}

@test "text from the target stays text" {
	start_variables -O0
	run -0 sonde print "$PID" hostile
	contains "$output" '"a\"b\n\033[31m'
	contains "$output" 'café"'
	sonde print "$PID" hostile --json | holds '.string == "a\"b\n\u001b[31m\ufffd café"'
}

@test "JSON gives typed values" {
	start_variables -O0
	sonde print "$PID" config --json | holds '.format == "sonde.print/1" and .type == "config_t"
		and (.members | map({ key: (.name // "union"), value: . }) | from_entries
			| .name.string == "primary" and .tag.value == "abc" and .level.value == -7
			and .color.enumerator == "BLUE" and .corners.elements[1].members[0].value == 3
			and .ratio.value == 0.25 and .handler.symbol == "twice")'
	sonde print "$PID" most --json | holds '.value == "18446744073709551615"'
	sonde print "$PID" per_thread --thread worker --json | holds ".value == 44 and .tid == $(tid_of worker)"
}

@test "--frame takes a number or a function" {
	start_variables -O2
	equal "$(sonde print "$PID" --frame outer kept)" 'kept = 7000'
	equal "$(sonde print "$PID" --frame 2 product)" 'product = 42'
	run -1 sonde print "$PID" --frame worker mine
	contains "$output" "nor its function in thread $PID"
}

@test "a symbol without debug information needs a cast" {
	start_variables -O0 -g0
	run -1 sonde print "$PID" letter
	contains "$output" 'cast it'
	prints "$PID" <<-'EOF'
		(char)letter = 113 'q'
		(int)per_thread = 33
		(int)library_counter = 107
		((int *)&grid)[4] = 5
	EOF
}

@test "each mistake gets one line that names it" {
	start_variables -O0
	while IFS='|' read -r expression message; do
		run -1 --separate-stderr sonde print "$PID" -- "$expression"
		empty "$output"
		# shellcheck disable=SC2154 # set by run
		contains "$stderr" "$message"
		equal "$(wc -l <<<"$stderr")" 1
	done <<-EOF
		confg|did you mean config?
		config.nmae|did you mean name?
		split|(outer) has one
		::twin|both main.c and other.c
		*nowhere|cannot read memory at 0x0
		nowhere->next->value|cannot read memory at 0x8
		grid[2]|outside the 2 elements
		letter = 1|never writes
		letter++|never writes
		twice(1)|never runs code
		1 / 0|division by zero
		1 && 1 / 0|division by zero
		\$1|earlier values
		config + 1|not a number
		*letter|cast it
		(1|ends where ) should be
		1 2|expected an operator
		&1|no address
		\$nope|no register
		(struct nope *)0|named "nope"
		99999999999999999999|64 bits
		1.5 % 2|takes integers
		~1.5|takes an integer
		head + 0.5|only an integer can be added
		grid[0.5]|an index must be an integer
		letter[0]|not an array or a pointer
		config.zzzzzzzz|has no member zzzzzzzz
		letter@-1|needs a count
		1@2|needs a value in memory
		(struct point)letter|casts go to numbers and pointers
		(int (*)[letter])0|an array's length
		'nope.c'::twin|no source file nope.c
		outer::kept|is not a static variable
		$(printf '1+%.0s' {1..40000})1|longer than
		$(printf '(%.0s' {1..200})1|nested more than
	EOF
}

@test "x shows what gdb's does" {
	need gdb
	start_variables -O0
	gdb_core core
	for command in 'x/6dw grid' 'x/5gx $sp' 'x/10xb &config.word' 'x/3uh counting' 'x/2tb &letter' \
		'x/3cb config.tag' 'x/s config.name' 'x/fg &config.ratio'; do
		ours+=(-c "$command")
		theirs+=(-ex "$command")
	done
	plain() { grep -E '^0x[0-9a-f]+( <.*>)?:' | sed -E 's/ <[^>]*>//; s/\s+/ /g'; }
	equal "$(sonde shell core "${ours[@]}" | plain)" "$(gdb -q -nx -batch "$PROGRAM" core "${theirs[@]}" | plain)"
}

@test "x shows what it can read, and then says where that ended" {
	start_variables -O0
	end=$(grep -F '[stack]' "/proc/$PID/maps" | sed -E 's/^.*-([0-9a-f]+) .*/0x\1/;')
	run -1 sonde x "$PID" /4gx "$end - 8"
	contains "$output" "$(printf '%#x' $((end - 8))):  0x0000000000000000"
	contains "$output" "cannot read memory at $end"
	run -2 sonde x "$PID" /4q grid
	run -1 sonde x "$PID" /99999999x grid
	contains "$output" 'at most 65536'
	sonde x "$PID" /3dw grid --json | holds '[.units[].value] == [1, 2, 3]'
	sonde x "$PID" /a '&config.handler' --json | holds '.units[0].symbol == "twice"'
	contains "$(sonde x "$PID" /i twice)" '<twice>:'
	sonde x "$PID" /2i twice --json | holds '.instructions | length == 2 and (.[0].text | test("push|endbr"))'
}
