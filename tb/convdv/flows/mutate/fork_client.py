"""Stands for a simulator's process: has a waiting simulator fork one on its own files, and ends as that does.

It runs as a script, with only the standard library. Its arguments are the socket and the channel's variable.
"""

import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        socket.send_fds(server, [b"fork"], [1, int(os.environ[sys.argv[2]]), os.open(".", os.O_RDONLY)])
        os.close(int(os.environ[sys.argv[2]]))
        status = int(server.recv(16))
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)
