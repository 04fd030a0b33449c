"""Writes the models that js/test/web.test.js gives to the page, in the current folder."""

from pathlib import Path

import numpy as np
from bench.rewriter.models import chain
from onnx import numpy_helper

from files.support import make_external, sample, save
from files.test_limits import calls, nested
from lower.harness import parse

MARKUP = "<img src=x onerror=a()>"

external = sample()
external.graph.input[0].name = external.graph.node[0].input[0] = MARKUP
external.graph.input[0].type.tensor_type.shape.dim[0].dim_param = MARKUP
external.graph.node[0].name = MARKUP
save(make_external(external.graph.initializer[1], location="data/w.bin"), Path("data/w.bin"))

keys = sample()
keys.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "it's\x15\\n\u202e"

twins = sample()
for tensor, location in zip(twins.graph.initializer, ["a/w.bin", "b/w.bin"], strict=True):
    save(make_external(tensor, location=location), Path(location))

large = sample()
large.graph.initializer.append(numpy_helper.from_array(np.arange(9_000_000), "large"))

endless = parse("""main (float[1] x) => (float[1] y) <bool yes = {1}> {
    y = Loop ("", yes, x) <body = f (int64 i, bool c, float[1] a) => (bool d, float[1] b) {
        d = Identity (c) b = Neg (a) }> }""")

for name, model in {
    "it's external": external,
    "keys": keys,
    "twins": twins,
    "large": large,
    "endless": endless,
    "nested": nested("Loop", 128),
    "calls": calls(254, "b = next (a)"),
    "chain": chain(1250),
}.items():
    save(model, Path(f"{name}.onnx"))
