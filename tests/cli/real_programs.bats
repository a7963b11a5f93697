#!/usr/bin/env bats
# Verdicts on servers as Debian ships them, stripped, and on Rust and Go programs. Each server is
# started here, and listens only on a Unix socket in the test's folder.

load helpers
load why

# PostgreSQL's processes leave the group that end_started kills, so it is asked to end them itself.
teardown() {
	if [[ -n ${POSTMASTER-} ]]; then
		kill -QUIT "$POSTMASTER"
		wait_until has_ended "$POSTMASTER"
	fi
	end_test
}

start_postgres() {
	local bin
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	[[ -x $bin/postgres ]] || skip "PostgreSQL is not installed"
	unprivileged
	"${AS_USER[@]}" "$bin/initdb" -D data --no-sync --no-locale -A trust -U test >/dev/null
	spawn "${AS_USER[@]}" "$bin/postgres" -D data -k "$PWD" -p 5432 -c listen_addresses=
	POSTMASTER=$PID
	PSQL=("$bin/psql" -XAtq -h "$PWD" -p 5432 -U test -d postgres -c)
	wait_until "${PSQL[@]}" 'create table stock (count int)'
}

# backend_in EVENT: the process of the session that has that wait event.
backend_in() {
	"${PSQL[@]}" "select pid from pg_stat_activity where wait_event = '$1'" | grep .
}

@test "PostgreSQL: a session behind another's lock is blocked, and its client leads to it" {
	start_postgres
	spawn "${PSQL[@]}" 'begin; lock stock; select pg_sleep(3600)'
	holder=$(wait_until backend_in PgSleep)
	spawn "${PSQL[@]}" 'select * from stock'
	client=$PID
	waiter=$(wait_until backend_in relation)
	wait_until all_asleep "$waiter"

	for level in none full; do
		PID=$waiter comes_to blocked --symbols "$level"
		shows why.json '.threads[0].wait.purpose | startswith("a PostgreSQL lock")'
	done
	PID=$client comes_to blocked
	shows why.json ".findings[0] | .threads == [$client] and .owner_pid == $waiter"
	PID=$holder comes_to idle
	contains "$(sonde threads "$holder")" pg_sleep
	PID=$POSTMASTER comes_to idle
	run -0 sonde why --children "$POSTMASTER"
	contains "$output" "Blocked: thread $waiter \"postgres\" waits for a PostgreSQL lock"
	contains "$output" "$holder postgres: test postgres [local] SELECT"
	[[ ${lines[-1]} == Idle:*postgres* ]]
}

@test "PostgreSQL: beside the sessions that wait for a row stands the one idle in a transaction" {
	start_postgres
	"${PSQL[@]}" 'insert into stock values (1)'
	spawn "${PSQL[@]}" 'begin; update stock set count = 2' -c '\! sleep 3600'
	holder=$(wait_until pgrep -P "$POSTMASTER" -f 'idle in transaction')
	spawn "${PSQL[@]}" 'update stock set count = 3'
	first=$(wait_until backend_in transactionid)
	spawn "${PSQL[@]}" 'update stock set count = 4'
	second=$(wait_until backend_in tuple)
	wait_until all_asleep "$second"
	run -0 sonde why --children "$POSTMASTER"
	equal "$(grep -c '^Blocked.*PostgreSQL lock' <<<"$output")" 1
	grep -E "^  ($first|$second) postgres: .* UPDATE waiting \+1 more" <<<"$output"
	contains "$(grep -A 1 'may hold it' <<<"$output")" \
		"$holder postgres: test postgres [local] idle in transaction"
}

@test "nginx is idle, until its worker stalls on a log that nobody reads" {
	PATH=$PATH:/usr/sbin
	need nginx python3
	unprivileged
	mkfifo -m 666 log
	spawn sh -c 'exec sleep 3600 <log'
	reader=$PID
	cat >nginx.conf <<-CONF
		daemon off; pid nginx.pid; events {}
		http {
			$(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
			access_log log;
			server { listen unix:$PWD/http.sock; return 204; }
		}
	CONF
	spawn "${AS_USER[@]}" nginx -e stderr -p "$PWD" -c nginx.conf
	master=$PID
	worker=$(wait_until pgrep -P "$PID")
	comes_to idle
	PID=$worker comes_to idle
	contains "$(sonde threads "$worker")" "under ngx_process_events_and_timers"

	spawn python3 -c 'import socket
while True:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("http.sock")
        client.sendall(b"GET /" + 4000 * b"x" + b" HTTP/1.0\r\n\r\n")
        client.recv(1)'
	wait_until grep -q pipe_write "/proc/$worker/wchan"
	PID=$worker comes_to blocked
	shows why.json ".findings[0].owner_pid == $reader and
		(.threads[0].wait | .kind == \"pipe\" and .event_loop == \"nginx\")"
	run -0 sonde why --children "$master"
	[[ ${lines[0]} == Blocked:* && ${lines[1]} == "  $reader sleep 3600 "* ]]
	contains "${lines[2]}" "<- $worker nginx: worker process"
	equal "${lines[3]}" 'Idle: 1 other process waits for work: nginx.'
	sonde top --json --count 1 --children "$master" |
		holds "map([.target.pid, .standing, .wait.owner_pid]) ==
			[[$worker, \"blocked\", $reader], [$master, \"idle\", null]]" -s

	# Once a connection waits, the master's verdict is its worker's.
	spawn python3 -c 'import signal, socket
client = socket.socket(socket.AF_UNIX)
client.connect("http.sock")
signal.pause()'
	PID=$master comes_to blocked
	shows why.json ".findings[0].owner_pid == $reader and .findings[0].threads == [$worker]"
}

@test "Redis is idle, busy under its benchmark, and blocked while a command sleeps" {
	need redis-server redis-cli redis-benchmark
	spawn redis-server --port 0 --unixsocket redis.sock --save '' --enable-debug-command yes
	server=$PID
	wait_until redis-cli -s redis.sock ping
	comes_to idle
	run -0 sonde why "$server"
	equal "${#lines[@]}" $((1 + $(find "/proc/$server/task" -mindepth 1 -maxdepth 1 | wc -l)))

	spawn redis-benchmark -s redis.sock -l -q -P 16 -t set,get
	PID=$server comes_to busy
	shows why.json "[.findings[].threads] == [[$server]]"
	kill "$PID"

	spawn redis-cli -s redis.sock debug sleep 600
	wait_until grep -q nanosleep "/proc/$server/wchan"
	comes_to blocked
	shows why.json ".findings[0].owner_pid == $server and any(.threads[]; .wait.event_loop == \"Redis\")"
}

@test "Rust: a cycle of Mutexes has no waker, and a panic is called one" {
	need rustc
	rustc -g -C panic=abort "$PROGRAMS/bank.rs" -o bank
	start_asleep ./bank
	# shellcheck disable=SC2016 # eval expands it
	wait_until eval 'sonde why "$PID" >why.txt; (($? == 3))'
	contains "$(sed -n 1p why.txt)" "3 threads wait with no timeout"
	equal "$(grep -c "owner unknown .* bank::transfer  bank.rs:$(line_of bank.rs '// second lock')" why.txt)" 2

	crash_core panic.core ./bank too-many
	contains "$(sonde why panic.core | sed -n 1p)" \
		"in bank::main (bank.rs:$(line_of bank.rs '// index')): Rust panic: index out of bounds"
}

@test "Go: idle, busy in its own function, and its panics" {
	need go
	go build -o moods "$PROGRAMS/moods.go"
	strip moods -o stripped
	for program in ./moods ./stripped; do
		start "$program" idle
		comes_to idle
		shows why.json '.summary | contains("goroutines all wait for work")'
	done
	start ./moods spin
	comes_to busy
	end_started
	shows why.json '.summary | contains("main.crunch")'

	GOTRACEBACK=crash crash_core nil.core ./moods nil
	judge nil.core
	shows why.json '.findings[0] | .cause == "null-pointer" and
		(.frame | .function == "main.reset" and .line == $line and .guessed == false)' \
		--argjson line "$(line_of moods.go 'nil store')"
	GOTRACEBACK=crash crash_core index.core ./moods index
	judge index.core
	shows why.json '.findings[0].message == "Go panic: index out of range"'
}
