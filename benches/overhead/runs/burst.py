"""Sends its reports with no work in between."""

import sys

from tune_client import report

for step in range(1, int(sys.argv[1]) + 1):
    report(step / 7, step)
