"""Programs that were written for ONNX Runtime, and the example for Ray."""

import json

import numpy as np
from models import ROOT, SUM_AND_PRODUCT, Case, model
from numpy.testing import assert_allclose

AS_ONNXRUNTIME = "-m", "nncore.as_onnxruntime"

PROGRAM = """
import importlib.metadata, multiprocessing, subprocess, sys
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
import beside

def work():
    session = ort.InferenceSession(sys.argv[1], providers=ort.get_available_providers())
    return type(session).__module__[:6], session.run(None, beside.FEED)[0].tolist()

if __name__ == "__main__":
    assert importlib.metadata.version("onnxruntime") == ort.__version__
    subprocess.run([sys.executable, "-c", "from onnxruntime import __nncore_version__"], check=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(work) == work()
    print(*work())
    assert "libonnxruntime" not in open("/proc/self/maps").read()
"""

READER = """
import json, sys
from PIL import Image, ImageDraw, ImageFont
from rapidocr import RapidOCR

page = Image.new("RGB", (480, 160), "white")
ImageDraw.Draw(page).text((20, 20), "Platform 9 departs\\nat 17:45 today", "black",
                          ImageFont.load_default(40), spacing=20)
result = RapidOCR(params={"Det.limit_side_len": 160})(page)
loaded = "onnxruntime_pybind11_state" in open("/proc/self/maps").read()
print(json.dumps([result.txts, result.scores, result.boxes.tolist(), loaded]))
"""


class StandIn(Case):
    def test_a_script_a_module_and_their_children_get_nncore(self) -> None:
        path = self.save("pair.onnx", SUM_AND_PRODUCT)
        script = self.save("app/program.py", PROGRAM)
        self.save("app/beside.py", "FEED = {'a': [[1, 2, 3]], 'b': [[1, 1, 1]]}")
        expected = "nncore [[2.0, 3.0, 4.0]]\n"
        self.assertEqual(self.python(*AS_ONNXRUNTIME, script, path), expected)
        as_module = self.python(*AS_ONNXRUNTIME, "-m", "program", path, PYTHONPATH="app")
        self.assertEqual(as_module, expected)

    def test_failures_say_why_and_keep_their_status(self) -> None:
        self.python(*AS_ONNXRUNTIME, self.save("leaves.py", "raise SystemExit(3)"), status=3)
        self.assertIn("no file absent.py", self.python(*AS_ONNXRUNTIME, "absent.py", status=2))
        start = "import nncore; nncore.replace_onnxruntime(); import onnxruntime"
        for code, message in [
            (start + ".quantization", "nncore does not provide 'onnxruntime.quantization'"),
            (start + " as o; o.SparseTensor", "nncore does not provide 'onnxruntime.SparseTensor'"),
            ("import onnxruntime; " + start, "ONNX Runtime is imported already"),
        ]:
            self.assertIn(message, self.python("-c", code, status=1))

    def test_rapidocr_reads_the_same_without_loading_onnxruntime(self) -> None:
        script = self.save("reader.py", READER)
        theirs, ours = (json.loads(self.python(*way, script)) for way in ((), AS_ONNXRUNTIME))
        self.assertEqual(ours[0], ["Platform 9 departs", "at 17:45 today"])
        self.assertEqual(ours[0], theirs[0])
        assert_allclose(ours[1], theirs[1], atol=1e-3)
        assert_allclose(ours[2], theirs[2], atol=1)
        self.assertEqual((theirs[3], ours[3]), (True, False))


class Ray(Case):
    def test_the_example_embeds_a_folder_on_a_local_cluster(self) -> None:
        from pyarrow import parquet
        from tokenizers import Tokenizer, models, pre_tokenizers

        tokenizer = Tokenizer(models.WordLevel({"?": 0, "east": 1, "north": 2}, "?"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        self.save("model/tokenizer.json", tokenizer.to_str())
        lookup = """g (int64[b, n] input_ids, int64[b, n] attention_mask) => (float[b, n, 2] states)
            <float[3, 2] table = {9, 9, 1, 0, 0, 1}> { states = Gather(table, input_ids) }"""
        self.save("model/model.onnx", model(lookup))
        for i in range(1, 7):
            self.save(f"texts/{i}.txt", "east " * i + "north\n")
        # Unless it finds this file, Ray asks the clouds' metadata services where it is.
        self.save("ray_bootstrap_config.yaml", "provider: {type: local}\n")
        self.python(
            ROOT / "examples/python/embed_with_ray.py",
            *("model", "texts", "embedded", "--workers", "1"),
            HOME=str(self.folder),
            RAY_ADDRESS="local",
            RAY_USAGE_STATS_ENABLED="0",
            RAY_raylet_start_wait_time_s="120",  # for a busy machine
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # loopback alone, on Linux too
        )
        rows = sorted(
            parquet.read_table(self.folder / "embedded").to_pylist(), key=lambda r: r["path"]
        )
        expected = [np.array([i, 1]) / np.hypot(i, 1) for i in range(1, 7)]
        assert_allclose([row["embedding"] for row in rows], expected, atol=1e-6)
