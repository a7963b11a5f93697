# A master opens a socket and forks workers, which each take one connection and sleep on it.
# One more connection waits to be accepted. The argument is the number of workers.
import os, signal, socket, sys, time

def handle(connection):
    connection.send(b"x")
    time.sleep(3600)

listener = socket.create_server(("127.0.0.1", 0))
workers = int(sys.argv[1])
for _ in range(workers):
    if os.fork() == 0:
        handle(listener.accept()[0])
connections = [socket.create_connection(listener.getsockname()) for _ in range(workers + 1)]
for connection in connections[:workers]:
    connection.recv(1)
print("ready", flush=True)
signal.pause()
