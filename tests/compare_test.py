"""The comparison of benchmark reports, on made-up times."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "compare.py"


def run_comparison(old: list[float], new: list[float], name: str = "case", unit: str = "ms") -> int:
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, "old.json"), Path(directory, "new.json")]
        for path, times, case, time_unit in zip(paths, (old, new), ("case", name), ("ms", unit), strict=True):
            run = {"run_name": case, "run_type": "iteration", "time_unit": time_unit}
            path.write_text(json.dumps({"benchmarks": [{**run, "real_time": time} for time in times]}))
        return subprocess.run([sys.executable, SCRIPT, *paths], capture_output=True, check=False).returncode


class CompareTest(unittest.TestCase):
    def test_a_consistent_slowdown_fails(self) -> None:
        self.assertEqual(run_comparison([10, 10.1, 9.9], [13, 13.1, 12.9]), 1)
        self.assertEqual(run_comparison([10, 10.1, 9.9], [13000], unit="us"), 1)

    def test_noise_and_gains_pass(self) -> None:
        self.assertEqual(run_comparison([10, 10.1, 9.9], [10.5, 10.6, 40]), 0)
        self.assertEqual(run_comparison([10, 7, 13], [13, 10, 16]), 0)
        self.assertEqual(run_comparison([10, 10.1, 9.9], [5, 5, 5]), 0)

    def test_reports_without_a_common_case_are_rejected(self) -> None:
        self.assertEqual(run_comparison([10], [10], name="other"), 2)


if __name__ == "__main__":
    unittest.main()
