"""thaw.spark on PySpark itself, with two local workers."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import thaw
import thaw.spark
from graphs import COUNTER, UPSCALER, constant, identity, node, placeholder, shape_of
from pyspark.errors import PythonException
from pyspark.sql import SparkSession


class Spark(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        settings = {
            "driver.host": "127.0.0.1",
            "driver.bindAddress": "127.0.0.1",
            "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # So short a job never repays optimizing.
            "ui.enabled": "false",
            "ui.showConsoleProgress": "false",
        }
        builder = SparkSession.builder.master("local[2]").config(map={f"spark.{k}": v for k, v in settings.items()})
        cls.spark = builder.getOrCreate()
        cls.spark.sparkContext.setLogLevel("OFF")
        cls.addClassCleanup(cls.spark.stop)

    def apply(self, function, rows, schema, parts=2):
        frame = self.spark.createDataFrame(self.spark.sparkContext.parallelize(rows, parts), schema)
        return [result for (result,) in frame.select(function(*frame.columns)).collect()]

    def test_pictures_of_several_sizes_give_the_local_results(self):
        model, random = thaw.load(UPSCALER), np.random.default_rng(0)
        # The batches that two parts of five rows make. Rounding depends on the size of a batch.
        batches = [255 * random.random((n, size, 5, 3), np.float32) for n, size in ((3, 4), (2, 6), (3, 7), (2, 7))]
        rows = [[picture.tolist()] for batch in batches for picture in batch]
        results = self.apply(thaw.spark.udf(model, batch_size=3), rows, "picture array<array<array<float>>>")
        session = model.session(threads=1)
        local = [picture.tolist() for batch in batches for picture in session.run({"picture": batch})["upscaled"]]
        self.assertEqual(results, local)

    def test_several_columns_give_a_struct_and_a_null_gives_nulls(self):
        graph = placeholder("a", shape=[3, 2, 2]) + placeholder("b", "INT64", [3]) + placeholder("scale", shape=[1])
        graph += node("scaled", "Mul", "a", "scale") + node("negated", "Neg", "b")
        function = thaw.spark.udf(thaw.load(graph, outputs=["scaled:0", "negated"]), feeds={"scale": [2]})
        large = 2**60 + 1
        rows = [([1.0, 2.0, 3.0, 4.0], large), ([0.0] * 4, None), (None, 1), ([0.5] * 4, 7)]
        results = [tuple(row) for row in self.apply(function, rows, "a array<float>, b long", parts=1)]
        self.assertEqual(results, [([[2, 4], [6, 8]], -large), (None, None), (None, None), ([[1, 1], [1, 1]], -7)])

    def test_strings_and_nan_pass_through(self):
        words = thaw.spark.udf(thaw.load(identity("STRING"), shapes={"x": [None]}))
        self.assertEqual(self.apply(words, [[b"a\0"], [b""], [b"\xff"]], "x binary"), [b"a\0", b"", b"\xff"])
        numbers = thaw.spark.udf(thaw.load(identity("FLOAT"), shapes={"x": [None]}))
        results = self.apply(numbers, [[1.0], [np.nan], [None], [None]], "x float")
        self.assertEqual(str(results), "[1.0, nan, None, None]")

    def test_each_worker_loads_the_model_once(self):
        log = Path(self.enterContext(tempfile.TemporaryDirectory())) / "loads"

        def note_load(_, dtypes):
            with log.open("a") as file:
                print(os.getpid(), file=file)
            return dtypes

        op = thaw.CustomOp(lambda _, inputs: inputs[0] + 1, dtypes=note_load)
        graph = placeholder("x", shape=[-1]) + node("next", "Next", "x")
        model = thaw.load(graph + node("y", "EnsureShape", "next", shape=shape_of([-1])), custom_ops={"Next": op})
        results = self.apply(thaw.spark.udf(model), [[float(i)] for i in range(12)], "x float", parts=6)
        self.assertEqual(results, list(range(1, 13)))
        processes = log.read_text().split()
        self.assertEqual(len(processes), len(set(processes)))
        self.assertLess(len(processes), 6)

    def test_an_output_that_mixes_rows_is_refused(self):
        axis = node("axis", "Const", value="tensor { dtype: DT_INT32 int_val: 0 }")
        summing = placeholder("x", shape=[-1]) + axis + node("y", "Sum", "x", "axis", keep_dims="b: true")
        with self.assertRaisesRegex(PythonException, "1 rows for a batch of 2"):
            self.apply(thaw.spark.udf(thaw.load(summing)), [[1.0], [2.0]], "x float", parts=1)
        self.assertRaisesRegex(thaw.Error, "batch axis", thaw.spark.udf, thaw.load(constant("y", 1), outputs="y"))
        self.assertRaisesRegex(thaw.Error, "variables", thaw.spark.udf, thaw.load(**COUNTER))


if __name__ == "__main__":
    unittest.main()
