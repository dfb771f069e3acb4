"""Threads, interruptions and other processes."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import numpy as np
from models import LOOP, RUNNING_TOTAL, SUM_AND_PRODUCT, Case, floats, loop_inputs
from numpy.testing import assert_array_equal

from nncore import InferenceSession, RunOptions, errors

FOR_MINUTES = 10**7
MANY_TRIPS = {"limits.loop_trips": FOR_MINUTES}
inherited: list[InferenceSession] = []


def doubles_right(session: InferenceSession | None, rows: int) -> bool:
    a = floats(rows, 3)
    return np.array_equal((session or inherited[0]).run(None, {"a": a, "b": a})[0], a + a)


class Threads(Case):
    def test_threads_share_a_session_from_its_first_run(self) -> None:
        session = InferenceSession(SUM_AND_PRODUCT)
        rows = [1 + i % 7 * 3000 for i in range(300)]
        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(all(pool.map(doubles_right, [session] * len(rows), rows)))

    def test_runs_with_state_take_turns(self) -> None:
        session = InferenceSession(RUNNING_TOTAL, state={"so_far": "next"})
        with ThreadPoolExecutor(8) as pool:
            totals = pool.map(lambda _: -session.run(None, {"x": [1.0]})[0][0], range(200))
        self.assertEqual(sorted(totals), list(range(1, 201)))

    def test_another_thread_runs_meanwhile_and_can_terminate(self) -> None:
        session, options = InferenceSession(LOOP, settings=MANY_TRIPS), RunOptions()
        threading.Timer(0.1, setattr, (options, "terminate", True)).start()
        for trips in FOR_MINUTES, 1:
            with self.assertRaisesRegex(errors.Fail, "terminate"):
                session.run(None, loop_inputs(trips), options)
        options.terminate = False
        assert_array_equal(session.run(None, loop_inputs(0), options)[0], floats(65536))

    def test_ctrl_c_ends_a_long_run(self) -> None:
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        session = InferenceSession(LOOP, settings=MANY_TRIPS)
        start = time.monotonic()
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            session.run(None, loop_inputs(FOR_MINUTES))
        self.assertLess(time.monotonic() - start, 5)
        assert_array_equal(session.run(None, loop_inputs(0))[0], floats(65536))

    def test_a_handler_that_raises_nothing_lets_the_run_finish(self) -> None:
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        session, feed = InferenceSession(LOOP), loop_inputs(10000)
        expected = session.run(None, feed)
        handled = threading.Event()
        signal.signal(signal.SIGINT, lambda *_: handled.set())
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        assert_array_equal(session.run(None, feed), expected)
        self.assertTrue(handled.wait(10))


class Processes(Case):
    def test_a_pickle_keeps_the_place_the_settings_and_the_state(self) -> None:
        self.save("total.onnx", RUNNING_TOTAL)
        with chdir(self.folder):
            session = InferenceSession("total.onnx", target="reference", state={"so_far": "next"})
        unused = pickle.loads(pickle.dumps(session))
        session.run(None, {"x": [2.0, 3.0]})
        copy = pickle.loads(pickle.dumps(session))
        self.assertEqual(copy.settings()["graph.target"], "reference")
        totals = [each.run(None, {"x": [1.0]})[0] for each in (copy, session, unused)]
        self.assertEqual(totals, [-6, -6, -1])

    def test_pools_take_sessions_as_arguments_and_by_inheritance(self) -> None:
        session = InferenceSession(SUM_AND_PRODUCT, settings={"run.threads": 2})
        self.assertTrue(doubles_right(session, 100000))
        inherited[:] = [session]
        for method, argument in ("spawn", session), ("fork", session), ("fork", None):
            with multiprocessing.get_context(method).Pool(2) as pool:
                jobs = pool.starmap_async(doubles_right, [(argument, n) for n in (1, 100000, 7)])
                self.assertEqual(jobs.get(timeout=120), [True] * 3)

    def test_a_child_does_not_wait_for_a_thread_that_it_lacks(self) -> None:
        session = InferenceSession(RUNNING_TOTAL, state={"so_far": "next"})
        arguments = errors.RuntimeException, "forked", session.run, None, {"x": [1.0]}
        child = multiprocessing.get_context("fork").Process(
            target=self.assertRaisesRegex, args=arguments, daemon=True
        )
        with session._engine.lock():
            child.start()
        child.join(60)
        self.assertEqual(child.exitcode, 0)
