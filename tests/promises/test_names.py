"""No name, argument, flag or JSON key of a release ever goes. The lists are in tests/data/release-0.1.0."""

from promises import interface
from promises.scenarios import DATA


def missing(name, present):
    released = (DATA / f"{name}.txt").read_text().splitlines()
    assert released
    return sorted({*released} - {*present})


def test_every_python_name_and_argument_is_there():
    assert missing("python", interface.python_names()) == []


def test_every_env_keeps_its_arguments_defaults_signals_and_info():
    assert missing("envs", interface.env_names()) == []


def test_every_flag_is_there():
    assert missing("flags", interface.flags()) == []


def test_every_json_key_and_recorded_column_is_there(tmp_path):
    assert missing("json", interface.json_keys(tmp_path)) == []
