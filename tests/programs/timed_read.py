"""Reads a line, with a timeout, from a server of its own that sends none. Prints "port N" and "ready"."""
import socket

server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname(), timeout=3600)
print(f"port {server.getsockname()[1]}\nready", flush=True)
client.makefile().readline()
