"""Stands for a simulator's process: has a waiting simulator fork one on its own files, and ends as that does.

It runs as a script, with only the standard library. Its arguments are the socket and the channel's variable.
"""

import _socket  # `socket` takes longer to import than Python takes to start
import os
import struct
import sys

_LONGEST_ANSWER = 16  # bytes


def _main(address: str, channel_variable: str) -> None:
    channel = int(os.environ[channel_variable])
    log = sys.stdout.fileno()
    folder = os.open(".", os.O_RDONLY)
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(address)
    descriptors = struct.pack("3i", log, channel, folder)
    server.sendmsg([b"fork"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    os.close(channel)  # or the command would not notice the fork's death
    status = int(server.recv(_LONGEST_ANSWER))
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    _main(*sys.argv[1:])
