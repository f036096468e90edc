"""The process in which a worker runs one task. Its arguments are the sender's digest and the task's folder."""

import pickle
import sys
from pathlib import Path

from convdv.core.errors import SetupError

from .task import REPLY_FILE, TASK_FILE, Reply, run_task


def _main(digest: str, scratch: Path) -> None:
    reply: Reply | SetupError
    try:
        reply = run_task(digest, (scratch / TASK_FILE).read_bytes(), scratch)
    except SetupError as error:
        reply = error
    (scratch / REPLY_FILE).write_bytes(pickle.dumps(reply))


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]))
