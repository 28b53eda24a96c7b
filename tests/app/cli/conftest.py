import pytest

from slipangle.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in `tmp_path`. Returns the exit code and both outputs."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run
