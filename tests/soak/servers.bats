#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollars are for sh
# Healthy servers, quiet and under load, raise no alarm however often they are asked.

load ../cli/helpers
load ../cli/java
load ../cli/why

LOOKS=${LOOKS:-500}
CHECKS=${CHECKS:-40}

teardown() {
	if [[ -n ${POSTMASTER-} ]]; then
		kill -QUIT "$POSTMASTER"
		wait_until has_ended "$POSTMASTER"
	fi
	end_test
}

# never COUNT VERDICTS OPTION...: asks so many times about the $PIDS in turn, as an ordinary user.
never() {
	yes "${PIDS[*]}" | tr ' ' '\n' | head -n "$1" | xargs -P 8 -I{} "${AS_USER[@]}" sh -c \
		'./sonde why --json --symbols basic "$@" | jq -c "{verdict, summary}"' sh "${@:3}" {} >verdicts
	jq -rs 'group_by(.verdict) | map("\(length) \(.[0].verdict)") | "# " + join(", ")' verdicts >&3
	jq -s --arg bad "$2" '{count: length, alarms: map(select(.verdict | test($bad)))}' verdicts |
		holds '.count == $count and .alarms == []' --argjson count "$1"
}

raises_no_alarm() {
	never "$LOOKS" 'deadlock|crash'
	never "$CHECKS" 'deadlock|crash|blocked' --for 2s
}

# quiet_and_loaded COMMAND...: the command is the load.
quiet_and_loaded() {
	raises_no_alarm
	spawn "$@"
	raises_no_alarm
	run ! has_ended "$PID"
}

serves_http() {
	PIDS=("$PID" "$@")
	quiet_and_loaded python3 "$PROGRAMS/http_load.py" "$PORT"
}

start_http() {
	start "${AS_USER[@]}" "$@"
	PORT=$(printed port)
	serves_http
}

@test "Redis" {
	need redis-server redis-cli redis-benchmark
	unprivileged
	spawn "${AS_USER[@]}" redis-server --port 0 --unixsocket redis.sock --save ''
	PIDS=("$PID")
	wait_until redis-cli -s redis.sock ping
	quiet_and_loaded redis-benchmark -s redis.sock -l -q -t set,get
}

@test "nginx" {
	PATH=$PATH:/usr/sbin
	need nginx python3
	unprivileged
	PORT=$PWD/http.sock
	cat >nginx.conf <<-CONF
		daemon off; pid nginx.pid; worker_processes 2; events {}
		http {
			$(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
			access_log off;
			server { listen unix:$PORT; return 200 hello; }
		}
	CONF
	spawn "${AS_USER[@]}" nginx -e stderr -p "$PWD" -c nginx.conf
	wait_until eval '(($(pgrep -cP "$PID") == 2))'
	mapfile -t workers < <(pgrep -P "$PID")
	serves_http "${workers[@]}"
}

@test "PostgreSQL" {
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	[[ -x $bin/postgres ]] || skip "PostgreSQL is not installed"
	unprivileged
	"${AS_USER[@]}" "$bin/initdb" -D data --no-sync --no-locale -A trust -U test >/dev/null
	spawn "${AS_USER[@]}" "$bin/postgres" -D data -k "$PWD" -p 5432 -c listen_addresses= -c autovacuum=off
	POSTMASTER=$PID
	pgbench=("$bin/pgbench" -h "$PWD" -p 5432 -U test postgres)
	wait_until "${pgbench[@]}" -qi
	mapfile -t PIDS < <(echo "$POSTMASTER" && pgrep -P "$POSTMASTER" -f 'writer|checkpointer|launcher')
	raises_no_alarm
	spawn "${pgbench[@]}" -n -c 4 -T 3600
	wait_until eval '(($(pgrep -cP "$POSTMASTER" -f "test postgres") == 4))'
	mapfile -t PIDS < <(echo "$POSTMASTER" && pgrep -P "$POSTMASTER")
	raises_no_alarm
}

@test "a JVM's HTTP server with a pool" {
	use_jdk 17
	need python3
	unprivileged "$PROGRAMS/PooledHttp.java"
	start_http "$JDK/bin/java" -Xmx64m -XX:+PerfDisableSharedMem PooledHttp.java
}

@test "Node's HTTP server" {
	need node python3
	unprivileged "$(readlink -f "$(command -v node)")"
	start_http ./node -e 'const server = require("http").createServer((_, reply) => reply.end("hello"))
		server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}\nready`))'
}

@test "Python's threaded HTTP server" {
	need /usr/bin/python3
	unprivileged
	start_http /usr/bin/python3 -c 'import http.server
class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def log_message(*_): pass
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"port {server.server_port}\nready", flush=True)
server.serve_forever()'
}
