"""Loaded by every Python process of the tests: sockets reach 127.0.0.1 and nothing else.

With QENC_TEST_PORT set, they reach only that port.
"""

import os
import sys


def _refuse_strangers(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host, port = arguments[1][:2]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host, port = arguments[0], None
    else:
        return
    only = os.environ.get("QENC_TEST_PORT")
    if host not in ("127.0.0.1", "localhost", None) or (only and port and port != int(only)):
        raise ConnectionRefusedError(f"The tests may not reach {host}:{port}")


sys.addaudithook(_refuse_strangers)
