"""Arrays in and out, streams, threads and Ctrl-C."""

import os
import signal
import tempfile
import threading
import time
import unittest
from pathlib import Path

import numpy as np

import abele


def doubler(replicas=1):
    """Each run takes two transfers of three elements from "in", and sends them doubled to "out"."""
    graph = abele.Graph(replicas=replicas, tiles_per_ipu=4)
    x = graph.variable("x", 3, np.int32)
    receive, send = graph.stream_in("in", 3, np.int32), graph.stream_out("out", 3, np.int32)
    with graph.repeat(2):
        receive(x)
        send(2 * x)
    return abele.Engine(graph.compile())


def endless():
    """Programs 1 and 2 set the flag and then never end. Program 0 sets x to 7."""
    graph = abele.Graph(tiles_per_ipu=4)
    x, send = graph.variable("x", 100, np.uint32), graph.stream_out("begun", (), np.uint32)
    one = graph.constant(1, np.uint32)
    graph.output("x", x)
    with graph.program("short") as short:
        x[...] = 7
    with graph.program("repeat") as repeat:
        send(one)
        with graph.repeat(1 << 60):
            x[...] = 3 * x + 1
    with graph.program("while") as forever:
        send(one)
        with graph.while_(lambda: True):
            x += 1
    engine, begun = abele.Engine(graph.compile(short, repeat, forever)), np.zeros(1, np.uint32)
    engine.connect("begun", begun)
    return engine, begun


def when_running(begun, action):
    """No Python sets the flag, so by then the main thread is in the C call, where it stays until the action."""
    def wait_and_act():
        while not begun[0]:
            time.sleep(0.001)
        action()

    begun[0] = 0
    thread = threading.Thread(target=wait_and_act, daemon=True)
    thread.start()
    return thread


class Engines(unittest.TestCase):
    def test_every_type_goes_through_a_saved_executable(self):
        graph, arrays = abele.Graph(), {}
        for code in "?bBhHiIlLefd":
            arrays[code] = np.arange(48).reshape(8, 6).astype(code)[::-2, 1::2].T
            graph.output(code, graph.input(code, (3, 4), code))
        with tempfile.TemporaryDirectory() as folder:
            graph.compile().save(Path(folder, "a é.abele"))
            engine = abele.Engine(abele.load(Path(folder, "a é.abele")))
            with self.assertRaisesRegex(OSError, "missing"):
                abele.load(Path(folder, "missing"))
        for code, array in arrays.items():
            engine.write(code, array)
            np.testing.assert_array_equal(engine.read(code), array, strict=True)
        for given in arrays["f"].astype(">f4"), arrays["h"], arrays["d"].tolist():
            engine.write("f", np.zeros((3, 4), "f"))
            engine.write("f", given)
            np.testing.assert_array_equal(engine.read("f"), arrays["f"], strict=True)

    def test_wrong_arrays_are_refused(self):
        graph = abele.Graph()
        graph.input("x", (2, 3))
        graph.input("n", (), np.uint8)
        with abele.Engine(graph.compile()) as engine:
            for kind, words, name, given in [
                    (abele.DTypeError, "float32, but was given float64", "x", np.zeros((2, 3))),
                    (abele.ShapeError, r"\(2, 3\), but was given \(3, 2\)", "x", np.zeros((3, 2), "f")),
                    (TypeError, "uint8", "n", 256), (TypeError, "uint8", "n", 1.5),
                    (abele.StreamError, r"no input 'y'.*\['n', 'x'\]", "y", 0)]:
                with self.subTest(words), self.assertRaisesRegex(kind, words):
                    engine.write(name, given)
            engine.write("n", 255)
        with self.assertRaisesRegex(abele.RunError, "closed"):
            engine.run()
        with self.assertRaisesRegex(abele.ArgumentError, "abele.threads") as caught:
            abele.Engine(graph.compile(), {"abele.threads": -1})
        self.assertEqual(caught.exception.code, "OPTION")

    def test_replicas_are_the_first_axis(self):
        graph = abele.Graph(replicas=2)
        graph.output("y", graph.all_reduce(graph.input("x", 3, np.uint32)) + graph.replica_index())
        engine = abele.Engine(graph.compile(), {"abele.threads": 2, "debug.instrument": True})
        with self.assertRaisesRegex(ValueError, "replicas"):
            engine.write("x", [1, 2, 3])
        engine.write("x", [[1, 2, 3], [10, 20, 30]])
        engine.run()
        self.assertEqual(engine.read("y").tolist(), [[11, 22, 33], [12, 23, 34]])

    def test_streams_go_through_arrays_of_any_layout(self):
        for order in "CF":
            engine = doubler(replicas=2)
            source, sink = np.zeros((4, 2, 3), np.int32, order), np.zeros((4, 2, 3), np.int32, order)
            with self.assertRaisesRegex(abele.StreamError, "connect"):
                engine.run()
            engine.connect("in", source)
            engine.connect("out", sink)
            source[...] = np.arange(24).reshape(4, 2, 3)
            engine.run()
            self.assertFalse(sink[2:].any())
            engine.run()
            np.testing.assert_array_equal(sink, 2 * source)
        for kind, end in [(abele.StreamError, np.zeros(7, np.int32)), (abele.DTypeError, np.zeros(6, np.int16)),
                          (abele.ArgumentError, [0] * 6), (abele.ArgumentError, print)]:
            with self.assertRaises(kind):
                engine.connect("out", end)

    def test_a_stream_reads_an_iterator_to_its_end(self):
        engine, sink = doubler(), np.zeros(6, np.int32)
        engine.connect("in", ([n, n + 1, n + 2] for n in (0, 3)))
        engine.connect("out", sink)
        engine.run()
        self.assertEqual(sink.tolist(), [0, 2, 4, 6, 8, 10])
        self.assertRaisesRegex(abele.StreamError, "'in'.*ended", engine.run)
        engine.connect("in", lambda: None)
        self.assertRaisesRegex(abele.DTypeError, "given None", engine.run)

    def test_wrong_names_are_explained(self):
        graph = abele.Graph()
        x = graph.input("x", 2)
        graph.call_host("f", [x])
        engine = abele.Engine(graph.compile())
        self.assertRaisesRegex(abele.StreamError, r"no input Tensor.*\['x'\]", engine.write, x, [1, 2])
        self.assertRaisesRegex(abele.StreamError, "connect_function", engine.connect, "f", print)
        self.assertRaisesRegex(TypeError, "place.*'main'", engine.run, "main")

    def test_a_stream_reads_a_file_that_is_mapped_read_only(self):
        engine, sink = doubler(), np.zeros(6, np.int32)
        with tempfile.NamedTemporaryFile() as file:
            np.arange(6, dtype=np.int32).tofile(file.name)
            engine.connect("in", np.memmap(file.name, np.int32, "r"))
            engine.connect("out", sink)
            engine.run()
        self.assertEqual(sink.tolist(), [0, 2, 4, 6, 8, 10])

    def test_streams_call_functions_whose_exceptions_are_raised(self):
        engine, results = doubler(), []
        engine.connect("in", iter([[1, 2, 3], [4, 5, 6]]).__next__)
        engine.connect("out", results.append)
        engine.run()
        self.assertEqual(np.array(results).tolist(), [[2, 4, 6], [8, 10, 12]])
        for kind, function in [(ZeroDivisionError, lambda: 1 / 0), (abele.ShapeError, lambda: [1]),
                               (abele.DTypeError, lambda: None), (abele.RunError, engine.run),
                               (KeyboardInterrupt, lambda: signal.raise_signal(signal.SIGINT))]:
            engine.connect("in", function)
            with self.assertRaises(kind):
                engine.run()
        engine.connect("in", lambda: [0, 0, 7])
        engine.run()
        self.assertEqual(results[-1].tolist(), [0, 0, 14])

    def test_a_loaded_executable_has_its_host_functions_and_remote_buffers(self):
        graph = abele.Graph(replicas=2, tiles_per_ipu=4)
        table = graph.remote_buffer("table", 5, (2, 2), np.int32)
        rows, total = graph.variable("rows", (2, 2, 2), np.int32), graph.variable("total", 2)
        table.load(rows, [3, 1])
        graph.call_host("split", [rows + 1], [rows[0], total[1]])
        table.store(rows)
        graph.call_host("note", [total])
        with self.assertRaises(abele.Error):
            graph.call_host("note", [rows])
        with tempfile.NamedTemporaryFile() as file:
            graph.compile().save(file.name)
            engine, notes = abele.Engine(abele.load(file.name)), []
        self.assertEqual(engine.executable.remote_buffers, {"table": abele.Endpoint((5, 4), np.int32)})
        self.assertEqual(engine.executable.host_functions["note"], ([abele.Endpoint((2,), np.float32)], []))
        for replica in 0, 1:
            engine.write_row("table", 3, [[1, 2], [3, 4 + replica]], replica=replica)
            engine.write_row("table", 1, [9] * 4, replica=replica)
            engine.connect_function("split", lambda x: (-x[:4], float(x.sum())), replica=replica)
            engine.connect_function("note", notes.append, replica=replica)
        engine.run()
        self.assertEqual(sorted(note.tolist() for note in notes), [[0, 54], [0, 55]])
        self.assertEqual([engine.read_row("table", row, replica=1).tolist() for row in (0, 1)],
                         [[-2, -3, -4, -6], [9] * 4])
        for kind, function in [(ZeroDivisionError, lambda x: 1 / 0), (abele.ShapeError, lambda x: x),
                               (abele.ShapeError, lambda x: (x, 1)), (abele.DTypeError, lambda x: (x[:4] / 2, 1))]:
            engine.connect_function("split", function, replica=0)
            with self.assertRaises(kind):
                engine.run()
        for words, mistake in [("replicas", lambda: engine.read_row("table", 0)),
                               ("row", lambda: engine.read_row("table", 5, replica=0)),
                               ("4 elements", lambda: engine.write_row("table", 0, [1], replica=0)),
                               ("'note', 'split'", lambda: engine.connect_function("typo", print, replica=0))]:
            with self.subTest(words), self.assertRaisesRegex(abele.Error, words):
                mistake()

    def test_other_threads_run_meanwhile_and_may_interrupt(self):
        engine, begun = endless()
        thread = when_running(begun, engine.interrupt)
        with self.assertRaisesRegex(abele.RunError, "interrupted"):
            engine.run(1)
        thread.join()

    def test_ctrl_c_stops_a_run_and_the_engine_goes_on(self):
        engine, begun = endless()
        read_end, write_end = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(write_end)
        self.addCleanup(signal.set_wakeup_fd, -1)
        for program in 1, 2:
            thread = when_running(begun, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
            with self.assertRaises(KeyboardInterrupt):
                engine.run(program)
            thread.join()
            engine.run(0)
            self.assertEqual(engine.read("x").tolist(), [7] * 100)
        self.assertEqual(signal.set_wakeup_fd(-1), write_end)
        self.assertEqual(list(os.read(read_end, 9)), [signal.SIGINT] * 2)

    def test_a_run_outlasts_a_ctrl_c_that_the_program_handles(self):
        def give():
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.02)  # a chance to be stopped wrongly; any length passes
            return [1, 2, 3]

        engine, sink, signals = doubler(), np.zeros(6, np.int32), []
        engine.connect("in", give)
        engine.connect("out", sink)
        usual = signal.signal(signal.SIGINT, lambda number, frame: signals.append(number))
        self.addCleanup(signal.signal, signal.SIGINT, usual)
        engine.run()
        self.assertEqual(sink.tolist(), [2, 4, 6] * 2)
        self.assertIn(signal.SIGINT, signals)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    unittest.main()
