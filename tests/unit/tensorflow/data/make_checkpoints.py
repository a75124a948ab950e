"""Write the checkpoints that checkpoint_test.cc reads. Needs TensorFlow 1.14."""

import os

import numpy as np
import tensorflow as tf

os.chdir(os.path.dirname(os.path.abspath(__file__)))
with tf.device("/cpu:0"):
    tf.Variable(np.arange(6, dtype="f4").reshape(2, 3), name="plain")
    tf.Variable(np.int64(-7), name="step")
    tf.Variable(["", "ab", "c" * 200], name="words")
with tf.device("/cpu:1"):
    table = np.arange(2 * 130, dtype="i4").reshape(2, 130)
    tf.get_variable(
        "scope/table",
        table.shape,
        tf.int32,
        lambda shape, dtype, partition_info: table[:, partition_info.var_offset[1] :][:, : shape[1]],
        partitioner=tf.fixed_size_partitioner(3, axis=1),
    )

with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
    session.run(tf.global_variables_initializer())
    for version in (1, 2):
        for sharded in (False, True):
            saver = tf.train.Saver(write_version=version, sharded=sharded)
            name = "./v" + str(version) + ("_sharded" if sharded else "")
            saver.save(session, name, write_meta_graph=False, write_state=False)
