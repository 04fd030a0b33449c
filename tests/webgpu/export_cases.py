"""Prints the conformance cases as JSON, for the tests that run in a browser."""

import base64
import dataclasses
import hashlib
import json
import sys

from kernel_cases import CASES


def exported(case):
    x = case.input()
    expected = [
        {"shape": piece.shape, "sha256": hashlib.sha256(piece.tobytes()).hexdigest()}
        for piece in case.expected(x)
    ]
    data = base64.b64encode(x.tobytes()).decode()
    return dataclasses.asdict(case) | {"name": str(case), "input": data, "expected": expected}


if __name__ == "__main__":
    json.dump([exported(case) for case in CASES], sys.stdout)
