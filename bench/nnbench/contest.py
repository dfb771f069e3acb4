"""Runs one model on several runtimes: checks their outputs, then times them in turn."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from nnbench.folders import Case
from nnbench.runtimes import PEERS, CannotRun, Runner
from nnbench.timing import Timing, interleave

# Leaving out a peer flatters nncore, so one is timed until its error is this many tolerances.
PEER_LENIENCY = 100


@dataclass
class Outcome:
    timings: dict[str, Timing] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failed: bool = False  # nncore did not run, gave a wrong answer, or gave two different ones

    def min_ms(self, name: str) -> float | None:
        return self.timings[name].min_ms if name in self.timings else None

    def ratio(self, slower: str, faster: str) -> float | None:
        """Of the minimum times."""
        if slower not in self.timings or faster not in self.timings:
            return None
        return self.timings[slower].min_ms / self.timings[faster].min_ms

    def note(self, name: str, text: str) -> None:
        self.notes.append(f"{name}: {text}")
        self.failed |= name not in PEERS


def output_bytes(runner: Runner) -> list[bytes]:
    return [output.tobytes() for output in runner.outputs()]


def hold(case: Case, entrants: Mapping[str, Callable[[], Runner]], seconds: float) -> Outcome:
    """Each entrant opens a runner that has run once. Those not named in PEERS are nncore's."""
    outcome = Outcome()
    runners: dict[str, Runner] = {}
    with ExitStack() as cleanup:
        for name, open_runner in entrants.items():
            try:
                runner = open_runner()
            except CannotRun as error:
                outcome.note(name, f"not timed: {error}")
                continue
            cleanup.callback(runner.close)
            excess = case.excess(runner.outputs())
            if excess <= (PEER_LENIENCY if name in PEERS else 1):
                runners[name] = runner
            if excess > 1:
                verdict = "timed, though" if name in runners else "not timed:"
                outcome.note(name, f"{verdict} its error is {excess:.3g} times the tolerance")
        before = {name: output_bytes(runners[name]) for name in runners if name not in PEERS}
        outcome.timings = interleave({name: r.run for name, r in runners.items()}, seconds)
        for name, first in before.items():
            if output_bytes(runners[name]) != first:
                outcome.note(name, "its last outputs differ from its first")
    return outcome
