"""What InferenceSession has in common with ONNX Runtime's."""

import gc
import queue
import sys
from typing import Any

import numpy as np
from models import ROOT, SUM_AND_PRODUCT, Case, floats, model
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore import InferenceSession, errors


class Running(Case):
    def setUp(self) -> None:
        super().setUp()
        self.session = InferenceSession(self.save("pair é.onnx", SUM_AND_PRODUCT))

    def test_shapes_change_and_outputs_outlive_runs_and_the_session(self) -> None:
        feeds = [{"a": floats(n, 3), "b": floats(n, 3) + 1} for n in (2, 500, 0, 1, 2, 70000)]
        results = [self.session.run(None, feed) for feed in feeds]
        del self.session
        gc.collect()
        for feed, (total, product) in zip(feeds, results, strict=True):
            assert_array_equal(total, feed["a"] + feed["b"], strict=True)
            assert_array_equal(product, feed["a"] * feed["b"], strict=True)
            self.assertTrue(total.flags.writeable and total.flags.owndata)

    def test_outputs_come_in_the_order_asked(self) -> None:
        a = floats(2, 3)
        results = self.session.run(["product", "sum", "product"], {"a": a, "b": a})
        assert_array_equal(results, [a * a, a + a, a * a])

    def test_any_layout_of_an_input_gives_the_same(self) -> None:
        a = floats(4, 3)
        unaligned = np.frombuffer(b"\0" + a.tobytes(), np.float32, offset=1).reshape(4, 3)
        read_only = np.frombuffer(a.tobytes(), np.float32).reshape(4, 3)
        strided = np.repeat(a, 2, axis=1)[:, ::2]
        forms = [unaligned, read_only, strided, np.asfortranarray(a), a.astype(">f4"), a.tolist()]
        for form in forms:
            assert_array_equal(self.session.run(["sum"], {"a": form, "b": a})[0], a + a)

    def test_faults_name_the_input(self) -> None:
        a = floats(2, 3)
        faults: list[tuple[dict[str, Any], str]] = [
            ({"a": a}, "no value is given for input 'b'"),
            ({"a": a, "b": a, "c": a}, "there is no input 'c'; there is 'a', 'b'"),
            ({"a": a, "b": a.astype(np.float64)}, "'b' must be float32, not float64"),
            ({"a": a, "b": a.astype(np.int32)}, "'b' must be float32, not int32"),
            ({"a": a, "b": None}, "'b' must be float32, not NoneType"),
            ({"a": a, "b": [[1, 2, 3], [4]]}, "'b': "),
            ({"a": a, "b": floats(2, 4)}, "'b' has shape .*x3, so it cannot be 2x4"),
            ({"a": a, "b": floats(3)}, "'b' has shape .*x3, so it cannot be 3"),
            ({"a": a, "b": floats(*[1] * 9)}, "'b' has more than 8 dimensions"),
            ({"a": a, "b": floats(5, 3)}, "the inputs are 'a' 2x3, 'b' 5x3"),
        ]
        for _ in "before", "after the first run":
            for feed, message in faults:
                with self.assertRaisesRegex(errors.InvalidArgument, message):
                    self.session.run(None, feed)
            assert_array_equal(self.session.run(None, {"a": a, "b": a})[0], a + a)
        with self.assertRaisesRegex(ValueError, "there is no output 'difference'"):
            self.session.run(["difference"], {"a": a, "b": a})

    def test_runs_keep_no_references(self) -> None:
        a = floats(2, 3)
        before = sys.getrefcount(a)
        for _ in range(10):
            outputs = self.session.run(None, {"a": a, "b": a})
            self.assertRaises(errors.Error, self.session.run, None, {"a": a, "b": "text"})
        gc.collect()
        self.assertEqual(sys.getrefcount(a), before)
        first = outputs.pop(0)
        self.assertEqual(sys.getrefcount(first), before)

    def test_run_async_calls_back_with_outputs_or_a_message(self) -> None:
        answers: queue.Queue[Any] = queue.Queue()
        a = floats(1, 3)
        self.session.run_async(["sum"], {"a": a, "b": a}, lambda *got: answers.put(got), 7)
        outputs, user_data, message = answers.get(timeout=60)
        assert_array_equal(outputs, [a + a])
        self.assertEqual((user_data, message), (7, ""))
        self.session.run_async(None, {"a": a}, lambda *got: answers.put(got), 7)
        self.assertIn("input 'b'", answers.get(timeout=60)[2])

    def test_io_binding_reads_and_fills_the_callers_memory(self) -> None:
        a, b, total = floats(2, 3), floats(2, 3) + 1, np.zeros((2, 3), np.float32)
        binding = self.session.io_binding()
        binding.bind_ortvalue_input("a", nncore.OrtValue.ortvalue_from_numpy(a))
        binding.bind_input("b", "cpu", 0, np.float32, b.shape, b.ctypes.data)
        binding.bind_output("product")
        binding.bind_output("sum", "cpu", 0, 1, total.shape, total.ctypes.data)
        for _ in range(2):
            a += 1
            self.session.run_with_iobinding(binding)
            assert_array_equal(total, a + b)
            assert_array_equal(binding.copy_outputs_to_cpu(), [a * b, a + b])
        binding.bind_output("sum", "cpu", 0, np.float32, (1, 3), total.ctypes.data)
        with self.assertRaisesRegex(errors.InvalidArgument, "output 'sum' is float32 2x3"):
            self.session.run_with_iobinding(binding)
        values = {name: nncore.OrtValue.ortvalue_from_numpy(a) for name in "ab"}
        assert_array_equal(self.session.run_with_ort_values(None, values)[1].numpy(), a * a)


class Models(Case):
    def test_every_element_type_crosses_in_every_rank(self) -> None:
        names = {"float": "float32", "double": "float64"}
        for (
            name
        ) in "float double float16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split():  # noqa: SIM905
            session = InferenceSession(
                model(f"g ({name}[] x) => ({name}[] y) {{ y = Identity(x) }}")
            )
            self.assertEqual(session.get_inputs()[0].type, f"tensor({name})")
            for shape in (), (5,), (2, 1, 3):
                x = np.asarray(abs(floats(*shape)) * 9).astype(names.get(name, name))
                assert_array_equal(session.run(None, {"x": x})[0], x, strict=True)

    def test_lists_are_converted_only_without_loss(self) -> None:
        session = InferenceSession(model("g (int32[n] x) => (int32[n] y) { y = Neg(x) }"))
        assert_array_equal(session.run(None, {"x": [1, 2]})[0], [-1, -2])
        for wrong in [1.5], [2**40], ["1"]:
            with self.assertRaisesRegex(errors.InvalidArgument, "'x'"):
                session.run(None, {"x": wrong})

    def test_an_outputs_shape_may_depend_on_the_data(self) -> None:
        session = InferenceSession(model("g (float[4] x) => (int64[1, n] y) { y = NonZero(x) }"))
        for x in [0, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1]:
            assert_array_equal(session.run(None, {"x": x})[0], np.nonzero(x))

    def test_a_dense_input_is_not_copied(self) -> None:
        self.save("max.onnx", model("g (float[n] x) => (float[1] y) { y = ReduceMax(x) }"))
        growth = self.python("-c", """if True:
            import nncore, numpy
            def peak():
                return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
            session = nncore.InferenceSession("max.onnx")
            x = numpy.ones(32 << 20, numpy.float32)
            before = peak()
            assert session.run(None, {"x": x})[0] == 1
            print(peak() - before)""")  # fmt: skip
        self.assertLess(int(growth), 32 << 10, "KiB, for an input of 128 MiB")

    def test_tflite_runs_and_tells_its_quantization(self) -> None:
        case = ROOT / "tests/plugins/format_tflite/cases/quantized"
        session = InferenceSession(case / "model.tflite")
        data = case / "test_data_set_0"
        inputs = session.get_inputs()
        feed = {arg.name: np.load(data / f"input_{i}.npy") for i, arg in enumerate(inputs)}
        for i, output in enumerate(session.run(None, feed)):
            assert_allclose(output, np.load(data / f"output_{i}.npy").astype(float), 1e-3, 1)
        self.assertTrue(any(arg.quantization and arg.quantization.scales[0] > 0 for arg in inputs))

    def test_descriptions_hold_before_and_after_a_run(self) -> None:
        session = InferenceSession(SUM_AND_PRODUCT)
        for _ in range(2):
            described = [(a.name, a.shape) for a in session.get_inputs() + session.get_outputs()]
            self.assertEqual(described, [(n, ["batch", 3]) for n in ("a", "b", "sum", "product")])
            session.run(None, {"a": floats(2, 3), "b": floats(2, 3)})

    def test_metadata(self) -> None:
        header = ', producer_name: "maker", model_version: 7, doc_string: "about",'
        header += ' metadata_props: ["names": "{0: \'café\'}", "description": "mine"]'
        session = InferenceSession(model("g (float[1] x) => (float[1] y) { y = Neg(x) }", header))
        custom = {"names": "{0: 'café'}", "description": "mine"}
        expected = nncore.ModelMetadata("maker", "", "", 7, "about", "g", "", custom)
        self.assertEqual(session.get_modelmeta(), expected)

    def test_loading_fails_with_the_cause(self) -> None:
        with self.assertRaisesRegex(errors.NoSuchFile, r"absent\.onnx.*No such file"):
            InferenceSession(self.folder / "absent.onnx")
        with self.assertRaisesRegex(errors.InvalidProtobuf, "model in memory"):
            InferenceSession(SUM_AND_PRODUCT[:40])
        with self.assertRaisesRegex(NotImplementedError, "Frobnicate"):
            InferenceSession(model("g (float[1] x) => (float[1] y) { y = Frobnicate(x) }"))


class Options(Case):
    def test_options_become_settings_in_order_of_rank(self) -> None:
        options = nncore.SessionOptions()
        options.intra_op_num_threads = 3
        options.graph_optimization_level = nncore.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("nncore.memory.reuse", "on")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        config = self.save("mine.ini", "[run]\nthreads = 5\nstreams = 2\n")
        session = InferenceSession(
            SUM_AND_PRODUCT, options, settings={"memory.reuse": False}, config=config
        )
        expected = {"run.threads": "3", "run.streams": "2", "graph.rewrites": "off"}
        self.assertLessEqual(
            (expected | {"memory.reuse": "off"}).items(), session.settings().items()
        )
        with self.assertRaisesRegex(errors.InvalidArgument, r"nearest known key is 'run\.threads'"):
            InferenceSession(SUM_AND_PRODUCT, settings={"run.thread": 1})

    def test_a_free_dimension_can_be_fixed(self) -> None:
        options = nncore.SessionOptions()
        options.add_free_dimension_override_by_name("batch", 2)
        session = InferenceSession(SUM_AND_PRODUCT, options)
        self.assertEqual(session.get_inputs()[0].shape, [2, 3])
        with self.assertRaisesRegex(errors.InvalidArgument, "'a' has shape 2x3"):
            session.run(None, {"a": floats(1, 3), "b": floats(1, 3)})

    def test_what_is_not_provided_says_so(self) -> None:
        with self.assertWarnsRegex(UserWarning, "does not provide CUDAExecutionProvider"):
            session = InferenceSession(SUM_AND_PRODUCT, providers=[("CUDAExecutionProvider", {})])
        self.assertEqual(session.get_providers(), ["CPUExecutionProvider"])
        options = nncore.SessionOptions()
        for owner, name in (session, "end_profiling"), (options, "add_initializer"), (nncore, "X"):
            self.assertFalse(hasattr(owner, name))
            with self.assertRaisesRegex(NotImplementedError, f"does not provide '.*{name}'"):
                getattr(owner, name)
        options.enable_profiling = True
        with self.assertRaisesRegex(NotImplementedError, "enable_profiling"):
            InferenceSession(SUM_AND_PRODUCT, options)
