"""What only nncore has."""

import itertools
import json
import random
import subprocess
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from models import ROOT, RUNNING_TOTAL, SUM_AND_PRODUCT, Case, model
from numpy.testing import assert_array_equal

import nncore
from nncore import InferenceSession, errors

TOOL = Path(sysconfig.get_path("scripts"), "nncore-run")


class State(Case):
    def test_state_is_carried_read_written_and_reset(self) -> None:
        session = InferenceSession(RUNNING_TOTAL, state={"so_far": "next"})
        self.assertEqual([a.name for a in session.get_inputs() + session.get_outputs()], ["x", "y"])
        session.set_state({"so_far": [10]})
        self.assertEqual([session.run(None, {"x": x})[0] for x in ([1], [2, 3])], [-11, -16])
        self.assertEqual(session.get_state(), {"so_far": 16})
        session.reset_state()
        self.assertEqual(session.run(None, {"x": [1]}), [-1])
        with self.assertRaisesRegex(errors.InvalidArgument, "'so_far' has shape 1"):
            session.set_state({"so_far": [1, 2]})
        with self.assertRaisesRegex(errors.InvalidArgument, "sofar"):
            InferenceSession(RUNNING_TOTAL, state={"sofar": "next"})

    def test_a_cache_grows_and_is_truncated(self) -> None:
        appends = model("""g (float[n] x, float[m] past) => (float[1] y, float[k] present) {
            present = Concat<axis = 0>(past, x)
            y = ReduceSum(present)
        }""")
        session = InferenceSession(appends, state={"past": "present@0"})
        session.run(None, {"x": [1, 2, 3]})
        session.truncate_state(2)
        self.assertEqual(session.run(None, {"x": [7]}), [10])
        assert_array_equal(session.get_state()["past"], [1, 2, 7])


class Memory(Case):
    def test_the_report_is_the_tools(self) -> None:
        path = ROOT / "examples/demo/fashion.onnx"
        report = InferenceSession(path, target="reference").memory_report()
        command = [str(TOOL), "plan", str(path), "--target", "reference", "--json"]
        expected = json.loads(subprocess.check_output(command))
        self.assertEqual(report.plan.arena_bytes, expected["arena_bytes"])
        for key in "weight_bytes", "workspace_bytes", "input_bytes", "output_bytes", "partial":
            self.assertEqual(getattr(report, key), expected[key])
        self.assertEqual(list(report.nodes_by_target), ["reference"])
        self.assertIn("fashion.onnx", ElementTree.fromstring(report._repr_svg_()).itertext())

    def test_the_report_is_for_the_shapes_given(self) -> None:
        session = InferenceSession(SUM_AND_PRODUCT)
        self.assertEqual(session.memory_report({"a": (1024, 3)}).input_bytes, 2 * 1024 * 3 * 4)
        with self.assertRaisesRegex(errors.InvalidArgument, "no input 'c'"):
            session.memory_report({"c": (1, 3)})

    def test_lifetimes_that_meet_share_no_bytes(self) -> None:
        draw = random.Random(1).randrange
        lifetimes = [(f"<{i}>", t := draw(30), t + 1 + draw(8), draw(1000)) for i in range(60)]
        plan = nncore.plan(lifetimes, alignment=16)
        self.assertEqual([placed[:4] for placed in plan.placements], lifetimes)
        for a, b in itertools.permutations(plan.placements, 2):
            if a.lower <= b.lower < a.upper and b.size:
                self.assertFalse(a.arena == b.arena and a.offset <= b.offset < a.offset + a.size)
        self.assertTrue(all(placed.offset % 16 == 0 for placed in plan.placements))
        self.assertTrue(plan.lower_bound_bytes <= plan.arena_bytes < plan.naive_bytes)
        self.assertIn("<7>", "".join(ElementTree.fromstring(plan._repr_svg_()).itertext()))

    def test_upper_is_exclusive_and_faults_are_named(self) -> None:
        lifetimes = [("a", 0, 2, 100), ("b", 2, 4, 70)]
        self.assertEqual(nncore.plan(lifetimes).arena_bytes, 100)
        self.assertEqual(nncore.plan(lifetimes, planner="naive").arena_bytes, 170)
        self.assertEqual(nncore.plan([]).arena_bytes, 0)
        self.assertRaises(errors.OutOfMemory, nncore.plan, lifetimes, capacity=99)
        self.assertRaisesRegex(ValueError, "bogus", nncore.plan, lifetimes, planner="bogus")
        for wrong in ("c", 2, 2, 1), ("c", -1, 2, 1), ("c", 0, 2**32 + 1, 1), ("c", 0, 1, -1):
            self.assertRaisesRegex(ValueError, "name='c'", nncore.plan, [wrong])


class Package(Case):
    def test_targets_are_listed_and_can_be_required(self) -> None:
        without_opencl = {"plugin.opencl.enabled": False}
        listed = {t.name: t.device_kind for t in nncore.targets(settings=without_opencl)}
        self.assertEqual(listed["reference"], "cpu")
        with self.assertRaisesRegex(errors.Error, "absent"):
            session = InferenceSession(
                SUM_AND_PRODUCT, target="absent", settings={"graph.fallback": False}
            )
            session.run(None, dict.fromkeys("ab", np.zeros((1, 3), np.float32)))

    def test_it_needs_only_the_c_library(self) -> None:
        package = Path(nncore.__file__).resolve().parent
        self.assertNotIn(ROOT / "python", package.parents)
        binaries = [*package.glob("*.so"), *package.glob("bin/*"), *package.glob("lib/nncore/*")]
        self.assertGreater(len(binaries), 5)
        for line in subprocess.check_output(["ldd", *binaries], text=True).splitlines():
            name, arrow, place = line.strip().partition(" => ")
            if arrow and name not in ("libc.so.6", "libm.so.6"):
                self.assertTrue(place.startswith(str(package)), line)
