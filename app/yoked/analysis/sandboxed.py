"""The child process of `yoked.analysis.sandbox`. It does what it is sent, one call at a time."""

import faulthandler
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

from yoked.analysis.failures import as_text
from yoked.priority import lower_priority

_GRACE_SECONDS = 10


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def serve(line: Connection, stack_file: int) -> None:
    # On one core, so that results do not depend on the machine, nor one model take it all.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    lower_priority()
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    faulthandler.enable(stack_file, all_threads=False)
    faulthandler.register(signal.SIGUSR1, stack_file, all_threads=False, chain=True)
    # Before the first call, so that loading Yoked does not count against the model's time.
    import yoked.analysis.training  # noqa: F401
    from yoked.models.data_files import refuse_writing

    sys.addaudithook(refuse_writing)
    line.send(True)
    while True:
        try:
            signal.alarm(0)
            seconds, (work, arguments, options) = line.recv()
            # If the parent is killed, nothing else ends a model that is stuck in compiled code.
            signal.alarm(int(min(seconds, 1e6)) + _GRACE_SECONDS)
            line.send(("", work(*arguments, **options)))
        except BaseException as error:
            line.send((as_text(error), None))


if __name__ == "__main__":
    try:
        serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
    except OSError:
        os._exit(1)
