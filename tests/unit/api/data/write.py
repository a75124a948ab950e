"""Write the SavedModel `accumulator`, whose variable starts at 10 and is written inside a branch inside a loop."""

from pathlib import Path

import tensorflow as tf

total = tf.Variable(10.0)


@tf.function(input_signature=[tf.TensorSpec([], tf.float32, "x"), tf.TensorSpec([], tf.int32, "times")])
def add(x, times):
    def step(i):
        tf.cond(x > 0, lambda: total.assign_add(x), lambda: total.assign(0.0))
        return (i + 1,)

    tf.while_loop(lambda i: i < times, step, (0,))
    return {"total": total.read_value()}


module = tf.Module()
module.total = total
tf.saved_model.save(module, str(Path(__file__).parent / "accumulator"), add)
