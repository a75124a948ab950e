"""Living in a process: threads, signals, forks and other libraries."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import thaw
from graphs import ENDLESS, UPSCALER, node, placeholder
from numpy.testing import assert_array_equal

PICTURES = 255 * np.random.default_rng(0).random((8, 1, 64, 64, 3), np.float32)


class Process(unittest.TestCase):
    def handle_interrupts(self, handler):
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, handler))

    def endless_at_first(self, calls):
        """Its first run never ends, and another thread presses Ctrl-C during it."""

        def kernel(_, inputs):
            calls.append(None)
            if len(calls) > 1:
                return inputs[0] * 0
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            return inputs[0]

        graph = ENDLESS.replace(placeholder("x"), placeholder("start") + node("x", "Begin", "start"))
        return thaw.load(graph, custom_ops={"Begin": thaw.CustomOp(kernel)}, limits={"loop_steps": 2**62})

    # These two would never end if the run kept the GIL from the timer's thread.

    def test_ctrl_c_stops_a_run_and_leaves_the_model_usable(self):
        self.handle_interrupts(signal.default_int_handler)
        model = self.endless_at_first([])
        self.assertRaises(KeyboardInterrupt, model, 1)
        self.assertEqual(model(1), 0)

    def test_a_handler_that_raises_nothing_lets_the_run_start_again(self):
        handled, calls = [], []
        self.handle_interrupts(lambda *_: handled.append(None))
        self.assertEqual(self.endless_at_first(calls)(1), 0)
        self.assertEqual((len(handled), len(calls)), (1, 2))

    def test_ctrl_c_inside_a_custom_op_stops_the_run(self):
        self.handle_interrupts(signal.default_int_handler)
        op = thaw.CustomOp(lambda *_: signal.raise_signal(signal.SIGINT))
        model = thaw.load(placeholder("x") + node("y", "Press", "x"), custom_ops={"Press": op})
        self.assertRaises(KeyboardInterrupt, model, 1)

    def test_threads_share_a_model(self):
        model = thaw.load(UPSCALER)
        expected = [model(picture) for picture in PICTURES]
        for run in (model, lambda picture: model.session().run({"picture": picture})["upscaled"]):
            with ThreadPoolExecutor(4) as pool:
                assert_array_equal(list(pool.map(run, PICTURES)), expected)

    def test_a_session_works_on_both_sides_of_a_fork(self):
        session = thaw.load(UPSCALER).session(threads=2)

        def run():
            return session.run({"picture": PICTURES[0]})["upscaled"]

        expected = run()
        child = multiprocessing.get_context("fork").Process(target=lambda: assert_array_equal(run(), expected))
        child.start()
        child.join()
        self.assertEqual(child.exitcode, 0)
        assert_array_equal(run(), expected)

    def test_a_model_travels_to_a_new_process(self):
        model = thaw.load(UPSCALER.read_bytes())
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert_array_equal(pool.apply(model, [PICTURES[0]]), model(PICTURES[0]))

    def test_the_command_is_included(self):
        for command in ([Path(sys.executable).with_name("thaw")], [sys.executable, "-m", "thaw"]):
            done = subprocess.run([*command, "--version"], capture_output=True, text=True)
            self.assertEqual(done.stdout, f"thaw {thaw.__version__}\n")
            self.assertEqual(subprocess.run([*command, "run", "absent.pb"], capture_output=True).returncode, 1)


if __name__ == "__main__":
    unittest.main()
