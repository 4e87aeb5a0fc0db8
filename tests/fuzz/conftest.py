"""Damaging what is stored, and judging what reading it then does."""

import tracemalloc
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from lifecycle.errors import VakError

SEED = 2027
MOST_ALLOCATED = 32 * 2**20
# Extreme lengths, what JSON treats specially, and anything at all.
_PATCHES = st.one_of(
    st.sampled_from([b"\xff" * 4, b"\x7f\xff\xff\xff", b"\0" * 4, b"\n", b'"', b"9" * 30]),
    st.binary(min_size=1, max_size=8),
)


@st.composite
def damaged(draw, data):
    """Headers are at the ends, so those are hit more often."""
    for _ in range(draw(st.integers(1, 3))):
        end = max(len(data) - 1, 0)
        near = st.integers(0, min(end, 40))
        at = draw(st.integers(0, end) | near | near.map(end.__sub__))
        head, rest = data[:at], data[at:]
        match draw(st.sampled_from(["flip", "write", "insert", "drop", "cut", "repeat", "swap"])):
            case "flip" if rest:
                data = head + bytes([rest[0] ^ 1 << draw(st.integers(0, 7))]) + rest[1:]
            case "write":
                data = head + (patch := draw(_PATCHES)) + rest[len(patch) :]
            case "drop":
                data = head + rest[draw(st.integers(1, 64)) :]
            case "cut":
                data = head
            case "repeat":
                data += rest
            case "swap":
                data = rest + head
            case _:
                data = head + draw(_PATCHES) + rest
    return data


@pytest.fixture(params=[10, pytest.param(2000, marks=pytest.mark.soak)])
def fuzz(request):
    """`read` must give what was stored, or raise one of Vak's own errors.

    `share` is how much of a long run it gets.
    """

    def run(inputs, read, stored, *, examples=(), share=0.2):
        outcomes = Counter()

        def judge(one):
            tracemalloc.start()
            try:
                assert read(one) == stored
                outcomes["whole"] += 1
            except VakError:
                outcomes["refused"] += 1
            finally:
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            assert peak < MOST_ALLOCATED

        for one in examples:
            judge(one)
        chosen = settings(
            max_examples=max(int(request.param * share), 10),
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        seed(SEED)(chosen(given(inputs)(judge)))()
        request.node.user_properties.append(("inputs", outcomes.total()))
        assert outcomes["refused"]

    return run
