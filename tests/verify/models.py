"""What the tests of verification share."""

from lower.harness import parse


def unary(nodes, inputs="float[n] x", output="float[?] y", constants="", functions="", **header):
    return parse(f"main ({inputs}) => ({output}) <{constants}> {{ {nodes} }} {functions}", **header)


def function(name, signature, nodes):
    return f'<domain: "local", opset_import: ["": 18, "local": 1]> {name} {signature} {{ {nodes} }}'


def choose(condition, if_true, if_false):
    """The right side of an If whose branches each have one node."""
    return f"""If ({condition}) <then_branch = t () => (float[?] a) {{ a = {if_true} }},
        else_branch = e () => (float[?] b) {{ b = {if_false} }}>"""


def only_problem(verdict):
    assert not verdict
    (problem,) = verdict.problems
    return problem


ENDLESS = unary(
    """y = Loop ("", yes, x) <body = b (int64 i, bool go, float[n] a) => (bool on, float[n] c) {
    on = Identity (go) c = Identity (a) }>""",
    constants="bool yes = {1}",
)
