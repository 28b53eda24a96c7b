import json

import onnx


def test_export_writes_the_file_and_says_what_is_in_it(cli, tmp_path):
    code, out, _ = cli("export pretrained --task Racing-v1 --out a.onnx --json")
    stored = {each.key: json.loads(each.value) for each in onnx.load(tmp_path / "a.onnx").metadata_props}
    assert (code, json.loads(out)) == (0, {"policy": "pretrained", "out": "a.onnx"} | stored)
    code, out, _ = cli("export any-car --car f1tenth --out a.onnx")
    assert code == 0
    assert all(text in out for text in ("Wrote a.onnx", "10 Hz", "f1tenth", "pedal_aid"))


def test_a_mistake_gets_one_line(cli):
    code, out, error = cli("export pretrained --out a.onnx")
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert "--task" in error
