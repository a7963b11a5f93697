"""Keeps a local HTTP server at work, on a port or a Unix socket, with connections old and new."""
import http.client
import os
import socket
import sys
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

CLIENTS = 4
REQUESTS_PER_CONNECTION = 50


def connect(place):
    connection = http.client.HTTPConnection("127.0.0.1", int(place) if place.isdigit() else 0)
    if not place.isdigit():
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(place)
    return connection


def ask_for_ever(place):
    while True:
        connection = connect(place)
        for _ in range(REQUESTS_PER_CONNECTION):
            connection.request("GET", "/")
            connection.getresponse().read()
        connection.close()


pool = ThreadPoolExecutor(CLIENTS)
wait([pool.submit(ask_for_ever, sys.argv[1]) for _ in range(CLIENTS)], return_when=FIRST_EXCEPTION)
os._exit(1)
