"""Whatever bytes come, the parser gives a message within its limits or names the fault."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slipangle.envs import NetworkError
from slipangle.envs.network import messages as m

SUM = "0123456789abcdef"
TERMS = m.Terms(tracks=["AAAA"], cars=[{"name": "a"}], rules={"laps": 1}, seed=0, races=1)
GOOD = [
    m.Hello(protocol=1, version="0.2.0", code="ABCD", name="Zoë <b>", resume=(0, 5)),
    m.Input(race=0, step=3, hold=6, controls=[0, 1, -m.FULL, 0, 0, 0, m.FULL]),
    m.Done(race=0, step=9, checksum=SUM),
    m.Welcome(seat=1, terms=TERMS),
    m.Refusal(reason="no"),
    m.Grid(race=0, names=["a", "b"], checksum=SUM, countdown=2.5),
    m.Steps(race=0, first=0, controls=[[[0] * 7] * 2], checksum=None, is_live=True),
]
PARSERS = {m.from_player: m.FromPlayer, m.from_host: m.FromHost}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(max_size=8), inner, max_size=4),
    max_leaves=12,
)


def check(data):
    for parse, kinds in PARSERS.items():
        try:
            message = parse(data)
        except NetworkError as error:
            fault = str(error)
        else:
            fault = ""
            assert isinstance(message, kinds)
            assert parse(message.model_dump_json()).kind == message.kind
        assert m.Refusal(reason=fault).reason.isprintable()


@pytest.mark.parametrize("message", GOOD, ids=lambda each: each.kind)
def test_a_message_is_read_by_the_other_side_alone(message):
    own, other = (m.from_player, m.from_host)[:: 1 if isinstance(message, m.FromPlayer) else -1]
    assert own(message.model_dump_json()) == message
    with pytest.raises(NetworkError, match="malformed"):
        other(message.model_dump_json())


@settings(max_examples=150)
@given(st.sampled_from(GOOD), st.data())
def test_any_value_in_any_field(message, data):
    fields = message.model_dump(mode="json")
    check(json.dumps(fields | {data.draw(st.sampled_from([*fields]) | st.text()): data.draw(VALUES)}))


@settings(max_examples=150)
@given(st.sampled_from(GOOD), st.integers(0, 150), st.integers(0, 8), st.binary(max_size=8))
def test_any_damage_to_the_bytes(message, at, cut, added):
    data = message.model_dump_json().encode()
    check(data[:at] + added + data[at + cut :])


@pytest.mark.parametrize("data", [b"[" * 1000, b"9" * 1000, b"\x80\x04K\x01.", "\ud800", b"", b" " * 2**20])
def test_deep_long_and_foreign_data_is_refused(data):
    for parse in PARSERS:
        with pytest.raises(NetworkError):
            parse(data)


@pytest.mark.parametrize("name", ["a\nb", "\x1b[2J", "\u202eabc", "x" * 25])
def test_a_name_cannot_steer_a_terminal(name):
    with pytest.raises(NetworkError, match="name"):
        m.from_player(json.dumps(GOOD[0].model_dump() | {"name": name}))
