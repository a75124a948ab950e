"""Write the models that are not text, with TensorFlow 2.19. Those that exist must stay as they are."""

import os
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
os.chdir(Path(__file__).parent / "models")

# doubled = 2 * picture, by a convolution whose weights are many enough to be stored as halves.
with tf.Graph().as_default() as graph:
    kernel = np.zeros((7, 7, 3, 3), "f4")
    kernel[3, 3] = 2 * np.eye(3)
    picture = v1.placeholder("float32", [1, None, None, 3], "picture")
    tf.nn.conv2d(picture, tf.constant(kernel, name="kernel"), 1, "SAME", name="doubled")
    Path("doubler.pb").write_bytes(graph.as_graph_def().SerializeToString())

# Each run adds x to a variable that the checkpoint starts at 10, and gives the total.
with tf.Graph().as_default() as graph, v1.Session() as session:
    count = v1.Variable(0.0, name="count", use_resource=False)
    v1.assign_add(count, v1.placeholder("float32", [], "x"), name="total")
    Path("counter.pb").write_bytes(graph.as_graph_def().SerializeToString())
    session.run(count.assign(10))
    v1.train.Saver().save(session, "./counter.ckpt", write_state=False)

# With the variable 3. Under the tag serve, serving_default gives 3 * x and shifted gives 3 + x. Under the tags other
# and small, the only signature gives 3 - x. Each takes `value` and gives `result`.
builder = v1.saved_model.Builder("saved_model")
for tags, signatures in (
    (["serve"], dict(serving_default=tf.multiply, shifted=tf.add)),
    (["other", "small"], dict(lowered=tf.subtract)),
):
    with tf.Graph().as_default(), v1.Session() as session:
        x, weight = v1.placeholder("float32", [None], "x"), v1.Variable(3.0, name="weight")
        described = {
            key: v1.saved_model.predict_signature_def({"value": x}, {"result": op(weight, x, name=key)})
            for key, op in signatures.items()
        }
        session.run(weight.initializer)
        if tags == ["serve"]:
            builder.add_meta_graph_and_variables(session, tags, described)
        else:
            builder.add_meta_graph(tags, described)
builder.save()
