"""Runs the node tests of the installed onnx package. Usage: newest_suite.py NNCORE_RUN

Each must pass, be refused as unsupported, or match a pattern that docs/conformance.md explains.
"""

import re
import sys
import tempfile
import warnings
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

from folders import check_folders, write_folder
from onnx.backend.test.case.node import collect_testcases

PAGE = Path(__file__).resolve().parents[3] / "docs" / "conformance.md"


def explained_patterns() -> list[str]:
    section = PAGE.read_text().split("\n## The newest")[1].split("\n## ")[0]
    return re.findall(r"`(test_[\w*]+)`", section)


def main() -> int:
    patterns = explained_patterns()
    unexplained = 0
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for case in collect_testcases():
            write_folder(Path(scratch, case.name), case.model, case.data_sets, case.rtol, case.atol)
        for target in ("reference", "cpu"):
            verdicts = check_folders(Path(sys.argv[1]), Path(scratch), target)
            for name, (verdict, reason) in verdicts.items():
                if verdict == "FAIL" and not any(fnmatch(name, pattern) for pattern in patterns):
                    print(f"{target}: {name}: {reason}")
                    unexplained += 1
            counts = Counter(verdict for verdict, _ in verdicts.values())
            print(f"{target}: {counts['PASS']} pass, {counts['SKIP']} are refused,", end=" ")
            print(f"{counts['FAIL']} differ")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
