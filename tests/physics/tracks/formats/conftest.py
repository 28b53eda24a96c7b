import pytest

from slipangle.physics import load_track


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, suffix=".txt", **options):
        path = tmp_path / f"ring{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_track(path, **options)

    return write_and_load
