"""Flattened optionals and maps are compared with the ports that they stand for."""

import pytest

import cleave
from lower.harness import nodes_of
from lower.test_control_flow import LABELS, MASKED, classifier
from verify.models import only_problem


def with_operator(model, old, new):
    next(node for node in nodes_of(model) if node.op_type == old).op_type = new
    return model


@pytest.mark.parametrize(("old", "new"), [("Neg", "Abs"), ("Mul", "Add")])
def test_an_optional_is_tried_present_and_absent(old, new):
    lowered = cleave.lower(MASKED, flatten_io=True).model
    assert cleave.verify(MASKED, lowered)
    mutant = with_operator(lowered, old, new)
    assert {problem.code for problem in cleave.verify(MASKED, mutant).problems} == {
        "verify.differs"
    }


@pytest.mark.parametrize("labels", LABELS)
def test_maps_are_compared_with_columns(labels):
    model = classifier(labels)
    model.graph.node.pop()
    model.graph.output[0].name = "maps"
    lowered = cleave.lower(model, flatten_io=True).model
    assert cleave.verify(model, lowered)
    mutant = with_operator(lowered, "Softmax", "Sigmoid")
    assert only_problem(cleave.verify(model, mutant)).code == "verify.differs"
