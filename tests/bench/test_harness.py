"""The benchmarks' own rules: what agrees, what counts as a failure, and how figures are shown."""

import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from nnbench import contest, tables
from nnbench.chart import ratio_chart
from nnbench.folders import Case
from nnbench.runtimes import CannotRun, Runner

CASE = Case("case", Path("model.onnx"), [], [np.array([1.0, 0.0])], rtol=0.0, atol=0.01)


def off_by(error):
    return lambda: Runner(lambda: None, lambda: [CASE.outputs[0] + error])


def refuse():
    raise CannotRun("no such operator")


class Agreement(unittest.TestCase):
    def test_error_is_a_multiple_of_the_tolerance(self):
        self.assertAlmostEqual(CASE.excess([np.array([1.0, 0.03])]), 3)

    def test_nan_and_wrong_sizes_never_agree(self):
        for outputs in ([np.array([1.0, np.nan])], [np.array([1.0])], []):
            self.assertGreater(CASE.excess(outputs), contest.PEER_LENIENCY)


class Contest(unittest.TestCase):
    def test_a_wrong_or_refused_model_fails_nncore(self):
        for entrant in (off_by(0.02), refuse):
            outcome = contest.hold(CASE, {"nncore": entrant}, seconds=0)
            self.assertTrue(outcome.failed)
            self.assertEqual(outcome.timings, {})

    def test_outputs_that_change_fail_nncore(self):
        errors = iter([0.0, 0.0, 0.001])
        drifting = Runner(lambda: None, lambda: [CASE.outputs[0] + next(errors)])
        self.assertTrue(contest.hold(CASE, {"nncore": lambda: drifting}, seconds=0).failed)

    def test_a_peer_is_timed_unless_it_is_far_off(self):
        entrants = {"openvino": off_by(0.02), "ncnn": off_by(2), "litert": refuse}
        outcome = contest.hold(CASE, entrants, seconds=0)
        self.assertFalse(outcome.failed)
        self.assertEqual(list(outcome.timings), ["openvino"])
        self.assertEqual(len(outcome.notes), 3)


class Reports(unittest.TestCase):
    def test_a_mean_says_how_many_rows_it_covers(self):
        columns = [
            tables.Column("Model", lambda row: row[0]),
            tables.Column("Ratio", lambda row: row[1], is_ratio=True),
        ]
        table = tables.markdown(columns, [("a|b", 1.0), ("c", 4.0), ("d", None)])
        self.assertIn("2.00x (2 of 3)", table)
        self.assertIn("a\\|b", table)

    def test_names_stay_text_in_a_chart(self):
        root = ElementTree.fromstring(ratio_chart("title", {"series": {"<a&b>": 1.5}}))
        self.assertIn("<a&b>", [element.text for element in root])
