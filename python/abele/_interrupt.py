"""Lets Ctrl-C stop a run.

Python runs its signal handlers only once the C call has returned, but it writes each signal's number to a
descriptor at once. A thread reads that, and interrupts the engines that the main thread is running.
"""

import os
import select
import signal
import threading
import time
from contextlib import suppress

from ._native import Pointer, c, lib


class _Watcher:
    def __init__(self) -> None:
        self._read_end, self._write_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._lock = threading.Lock()
        self._engines: list[Pointer] = []  # several, if a callback runs another
        self._other_descriptor = -1  # such as asyncio's
        self._is_stopping = False
        threading.Thread(target=self._watch, name="abele-interrupt", daemon=True).start()

    def _take_signals(self) -> None:
        with suppress(OSError):
            numbers = os.read(self._read_end, 4096)
            self._is_stopping |= signal.SIGINT in numbers
            if self._other_descriptor >= 0:
                os.write(self._other_descriptor, numbers)

    def _watch(self) -> None:
        waiter = select.poll()
        waiter.register(self._read_end, select.POLLIN)
        while True:
            if self._is_stopping:  # again and again, as the run may not have begun
                time.sleep(0.005)
            else:
                waiter.poll()
            with self._lock:
                self._take_signals()
                self._is_stopping &= bool(self._engines)
                for engine in self._engines if self._is_stopping else ():
                    lib.abele_engine_interrupt(engine)

    def run(self, engine: Pointer, program: int) -> None:
        outer = self._engines
        try:
            with self._lock:  # or the Ctrl-C that stopped the last run might stop this one too
                self._engines = outer + [engine]
                if not outer:
                    self._is_stopping = False
                    self._other_descriptor = signal.set_wakeup_fd(self._write_end)
            c.engine_run(engine, program)
        finally:
            with self._lock:
                self._engines = outer
                if not outer:
                    signal.set_wakeup_fd(self._other_descriptor)
                    self._take_signals()


_watchers: dict[int, _Watcher] = {}  # by process, since a fork leaves the thread behind


def run(engine: Pointer, program: int) -> None:
    # Only the main thread gets KeyboardInterrupt, and a program with its own handler may mean to go on.
    if (threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not signal.default_int_handler):
        c.engine_run(engine, program)
        return
    process = os.getpid()
    if process not in _watchers:
        _watchers[process] = _Watcher()
    _watchers[process].run(engine, program)
