#!/usr/bin/env bats
# Files from a debuginfod server, which each test starts for itself.

load helpers
load names

# A stripped program in ./names, and its files in ./served. Sets TARGET.
stripped_target() {
	need python3
	export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
	cp "$(compile names.c)" names
	split_debug names served/names.debug
	cp names served
	start_asleep ./names
	TARGET=$PID
}

# hold_port listen|refuse: a loopback port that never answers, or that refuses.
hold_port() {
	start python3 -c '
import signal, socket, sys
port = socket.socket()
port.bind(("127.0.0.1", 0))
if sys.argv[1] == "listen":
    port.listen(64)
print("ready", port.getsockname()[1], flush=True)
signal.pause()' "$1"
	DEBUGINFOD_URLS=http://127.0.0.1:$(awk '{ print $2 }' "$LOG")
	export DEBUGINFOD_URLS
}

in_server_network() {
	nsenter --target "$SERVER" --user --net --preserve-credentials "$@"
}

server_has() {
	DEBUGINFOD_CACHE_PATH=$(mktemp -d probe.XXXXXX) in_server_network \
		debuginfod-find "$1" "$(build_id_of served/names)" &>/dev/null
}

# The server listens on every interface, so it gets a network of its own, with only loopback.
serve_core() {
	need debuginfod debuginfod-find ip
	unshare --map-root-user --net true || skip "network namespaces are not allowed here"
	stripped_target
	kernel_core names.core
	start unshare --map-root-user --net sh -c \
		'ip link set lo up && echo ready && exec debuginfod -F -p 8002 -d :memory: served'
	SERVER=$PID
	export DEBUGINFOD_URLS=http://127.0.0.1:8002
	wait_until server_has debuginfo
	wait_until server_has executable
}

all_functions() {
	in_server_network "$SONDE" stacks --json "$@" names.core | jq -r '[.threads[].frames[].function] | join(" ")'
}

@test "a server is asked only with --debuginfod" {
	serve_core
	lacks "$(all_functions)" park
	[[ ! -e cache ]]
	contains "$(all_functions --debuginfod)" "pause park inner outer serve main"
}

@test "a core's missing program comes from the server too" {
	serve_core
	rm names
	contains "$(all_functions --debuginfod)" "pause park inner outer serve main"
	equal "$(in_server_network "$SONDE" --json --debuginfod names.core | module_field names status)" verified
}

gives_up_with_one_warning() {
	holds '[.warnings[] | select(.code == "debuginfod")] | length == 1' <out.json
	contains "$(<err.txt)" "$1"
	contains "$(functions <out.json)" "pause ?? ?? ?? "
}

@test "a server that refuses costs a warning" {
	stripped_target
	hold_port refuse
	look --debuginfod "$TARGET"
	gives_up_with_one_warning "$DEBUGINFOD_URLS"
}

@test "a server that never answers costs a bounded wait and a warning" {
	stripped_target
	hold_port listen
	look --debuginfod "$TARGET"
	gives_up_with_one_warning "no answer"
}

@test "--timeout bounds the wait for a server" {
	stripped_target
	hold_port listen
	DEBUGINFOD_TIMEOUT=1000 look --debuginfod --timeout 2s "$TARGET" || (($? == 4))
	contains "$(<err.txt)" "no answer"
}

@test "a server that was busy or silent is asked again in the next run" {
	stripped_target
	hold_port listen
	DEBUGINFOD_TIMEOUT=1 look --debuginfod "$TARGET"
	gives_up_with_one_warning "no answer"
	start python3 -c '
import http.server, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        has_it = os.path.exists("recovered") and sys.argv[1] in self.path
        self.send_response(200 if has_it else 503)
        self.end_headers()
        self.wfile.write(open("served/names.debug", "rb").read() if has_it else b"")
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print("ready", server.server_port, flush=True)
server.serve_forever()' "$(build_id_of names)"
	DEBUGINFOD_URLS=http://127.0.0.1:$(awk '{ print $2 }' "$LOG")
	look --debuginfod "$TARGET"
	contains "$(<"$LOG")" "$(build_id_of names)"
	touch recovered
	look --debuginfod "$TARGET"
	contains "$(functions <out.json)" "pause park inner outer serve main"
}

@test "--debuginfod without a server says what to set" {
	stripped_target
	look --debuginfod "$TARGET"
	gives_up_with_one_warning DEBUGINFOD_URLS
}
