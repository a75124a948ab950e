"""The names and arguments of thaw.spark, on one local worker."""

import os
import sys
import unittest

import thaw
from pyspark.sql import SparkSession
from support import MODELS
from thaw.spark import udf


class Spark(unittest.TestCase):
    def test_udf(self):
        self.assertIn("udf", thaw.spark.__all__)
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.ui.enabled": "false",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
            frame = spark.createDataFrame([([5.0, 1.0, 4.0], [2.0, 2.0, 2.0])], "a array<float>, b array<float>")
            one = udf(thaw.load(MODELS / "difference.pbtxt"))
            model = thaw.load(MODELS / "difference.pbtxt", outputs=["gap", "out"])
            several = udf(model=model, feeds={"b": [[3, 3, 3]]}, batch_size=2, threads=1)
            (row,) = frame.select(one("a", frame.b).alias("one"), several("a").alias("several")).collect()
        self.assertEqual((row.one, row.several.gap, row.several.out), ([3, 0, 2], [2, -2, 1], [2, 0, 1]))


if __name__ == "__main__":
    unittest.main()
