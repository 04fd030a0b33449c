"""A signal's handler runs while `cleave.lower` works, and can stop it."""

import fcntl
import os
import select
import signal

import pytest

import cleave
from files.support import sample
from lower.harness import parse


@pytest.fixture
def second_signal_interrupts():
    """Signals that wait for a native call to end are handled as one, so a second one from the same
    instruction shows that the call lets handlers run."""
    places = set()

    def handle(_, frame):
        place = (frame.f_code, frame.f_lasti)
        if frame.f_code is cleave.lower.__code__ and place in places:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt
        places.add(place)

    previous = signal.signal(signal.SIGVTALRM, handle)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


def test_ctrl_c_stops_the_lowering(second_signal_interrupts, tmp_path):
    """Left alone, these calls are inlined to over half a million nodes."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    functions = "".join(
        f"{header} f{depth} (a) => (c) {{ b = local.f{depth + 1} (a) c = local.f{depth + 1} (b) }}"
        for depth in range(17)
    )
    model = parse(f"""
        main (float[2] x) => (float[2] y) {{ y = local.f0 (x) }}
        {functions}
        {header} f17 (a) => (c) {{
            s = SequenceConstruct (a, a)
            i = Constant <value_int = 1> ()
            b = SequenceAt (s, i)
            c = Neg (b)
        }}""").SerializeToString()
    with pytest.raises(KeyboardInterrupt):
        cleave.lower(model, tmp_path / "out.onnx")
    assert not any(tmp_path.iterdir())


def test_ctrl_c_stops_a_write_that_nobody_reads():
    reader, writer = os.pipe()

    def interrupt_once_written(*_):
        if select.select([reader], [], [], 0)[0]:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    model = sample().SerializeToString()
    assert len(model) > fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)
    previous = signal.signal(signal.SIGALRM, interrupt_once_written)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    with pytest.raises(KeyboardInterrupt):
        cleave.lower(model, f"/dev/fd/{writer}")
    signal.signal(signal.SIGALRM, previous)
    os.close(reader)
    os.close(writer)
