"""With default options, verification catches lowered models in which one thing was changed."""

from random import Random

from lower.harness import floats, parse
from verify.mutants import MUTATIONS, harmful_mutants, is_caught, random_sample, sample_of

CHUNKED = parse("""main (float[steps, 4] x) => (float[?, ?] y)
    <int64 chunk = {3}, float[4] gain = {1, 2, 3, 4}, int64[2] halves = {2, 2}, int64 one = {1}> {
    chunks = SplitToSequence (x, chunk) count = SequenceLength (chunks) none = SequenceEmpty ()
    all = Loop (count, "", none) <body = b (int64 i, bool go, seq(float[?, ?]) done)
            => (bool on, seq(float[?, ?]) more) {
        on = Identity (go) piece = SequenceAt (chunks, i) late = Greater (i, one)
        scaled = If (late) <then_branch = t () => (float[?, 4] p) { p = Mul (piece, gain) },
                            else_branch = e () => (float[?, 4] q) { q = Neg (piece) }>
        left, right = Split <axis = 1> (scaled, halves) swapped = Concat <axis = 1> (right, left)
        more = SequenceInsert (done, swapped) }>
    y = ConcatFromSequence <axis = 0> (all) }""")
JOINED = parse("""main (float[a, b, c] x) => (float[?, ?, ?] y) {
    flipped = Neg (x) both = SequenceConstruct (x, flipped)
    y = ConcatFromSequence <axis = 1> (both) }""")


def test_mutants_are_caught():
    samples = [sample_of("chunked", CHUNKED, [{"x": floats(n, 4)} for n in (4, 11)])] * 2
    samples.append(sample_of("joined", JOINED, [{"x": floats(2, 3, 4)}]))
    samples += map(random_sample, range(20))
    outcomes = [
        (sample.name, kind, is_caught(sample.verify(mutant)))
        for index, sample in enumerate(samples)
        if sample.verify(sample.lowered)
        for kind, mutant in harmful_mutants(Random(index), sample, 1)
    ]
    assert {kind for _, kind, _ in outcomes} == {mutation.__name__ for mutation in MUTATIONS}
    missed = [outcome for outcome in outcomes if not outcome[2]]
    assert len(missed) <= 0.02 * len(outcomes), missed
