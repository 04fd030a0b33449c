"""ONNX's own backend tests."""

import importlib
import warnings
from functools import cache

import onnx.backend.test.case.node as node_cases


@cache
def split_node_tests():
    # Importing a module builds its cases. ONNX's loader would build those of every operator.
    for module in ("split", "splittosequence"):
        importlib.import_module(f"{node_cases.__name__}.{module}")
    tests = [test for test in node_cases._NodeTestCases if test.name.startswith("test_split_")]
    assert len(tests) >= 19
    return tests


@cache
def all_node_tests():
    with warnings.catch_warnings(action="ignore"):
        return node_cases.collect_testcases(None)
