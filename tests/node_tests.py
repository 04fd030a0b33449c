"""ONNX's own node tests for Split and SplitToSequence."""

from functools import cache

import onnx.backend.test.case.node as node_cases


@cache
def split_node_tests():
    # Importing a module builds its cases. ONNX's loader would build those of every operator.
    import onnx.backend.test.case.node.split
    import onnx.backend.test.case.node.splittosequence  # noqa: F401

    tests = [test for test in node_cases._NodeTestCases if test.name.startswith("test_split_")]
    assert len(tests) >= 19
    return tests
