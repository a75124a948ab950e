"""Load written cases from disk and judge them. Runs on TensorFlow 2 and 1.14.

Where TensorFlow refuses a graph (channels first, some dilations), its twin runs instead and the case is listed.
With TF_ENABLE_ONEDNN_OPTS=1 those graphs run as they are; add --plain, since oneDNN's rewrites change some results.
"""

import argparse
import sys

from common import (
    casekit,
    channels_last_twin,
    np,
    op_types,
    run_graph,
    run_session,
    session_config,
    text_format,
    tf,
    undilated_twin,
    v1,
)

from tensorflow.python.saved_model import loader_impl


def read_graph(file):
    if file.suffix == ".pbtxt":
        return text_format.Parse(file.read_text(), v1.GraphDef())
    return v1.GraphDef.FromString(file.read_bytes())


def whole_graph(config, weights):
    """Make a graph for TensorFlow out of a text graph in OpenCV's style and the constants that it names."""
    named = {node.name for node in config.node}
    config.node.extend([node for node in weights.node if node.op == "Const" and node.name not in named])
    for node in list(config.node):
        if node.op == "Flatten":
            with tf.Graph().as_default() as graph:
                x = v1.placeholder(tf.float32, name=node.input[0])
                shape = tf.stack([tf.shape(x)[0], -1], name=node.name + "/shape")
            config.node.extend(graph.as_graph_def().node[1:])
            node.op = "Reshape"
            node.input.append(shape.op.name)
        if node.op == "FusedBatchNorm":
            node.attr["is_training"].b = False
        if node.op == "Slice":
            node.attr["Index"].type = tf.int32.as_datatype_enum
        if node.op != "Const":
            node.attr["dtype" if node.op == "Placeholder" else "T"].type = tf.float32.as_datatype_enum
    return config


def run_case(folder, case, inputs, config):
    """Give the results of each run, the graph, and whether a twin had to stand in."""
    model = casekit.model_path(folder, case["model"])
    if "signature" in case:
        with tf.Graph().as_default(), v1.Session(config=config) as session:
            meta = loader_impl.load(session, ["serve"], str(model))
            signature = meta.signature_def[case["signature"]]
            fetches = {key: signature.outputs[key].name for key in case["outputs"]}
            runs = [
                session.run(fetches, {signature.inputs[key].name: value for key, value in feeds.items()})
                for feeds in inputs
            ]
        return [{key: np.asarray(value) for key, value in run.items()} for run in runs], meta.graph_def, False
    if "checkpoint" in case:
        with tf.Graph().as_default() as graph, v1.Session(config=config) as session:
            v1.train.import_meta_graph(str(model)).restore(session, str(folder / case["checkpoint"]))
            return [got for _, got in run_session(session, inputs, case["outputs"])], graph.as_graph_def(), False
    graph_def = read_graph(model)
    if "config" in case:
        graph_def = whole_graph(read_graph(folder / case["config"]), graph_def)

    def run(graph_def):
        return [got for _, got in run_graph(graph_def, inputs, case["outputs"], config)]

    try:
        return run(graph_def), graph_def, False
    except tf.errors.OpError:
        return run(undilated_twin(channels_last_twin(graph_def))), graph_def, True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="+", help="folders to search for cases")
    parser.add_argument("--plain", action="store_true", help="turn TensorFlow's graph optimiser off")
    options = parser.parse_args()
    folders = casekit.find_cases(options.roots)
    config = session_config() if options.plain else v1.ConfigProto()
    seen, failed = set(), 0
    for folder in folders:
        case = casekit.read_case(folder)
        inputs, expected = (
            [casekit.read_tensors(folder / run[side]) for run in case["runs"]] for side in ("inputs", "expected")
        )
        try:
            results, graph_def, twinned = run_case(folder, case, inputs, config)
        except (tf.errors.OpError, ValueError) as error:
            faults = [" ".join(str(error).split())[-300:]]
        else:
            seen |= op_types(graph_def)
            faults = [fault for fault in map(casekit.judge, [case] * len(results), expected, results) if fault]
            if twinned:
                print("twin   %s" % folder, flush=True)
        if faults:
            failed += 1
            print("FAILED %s: %s" % (folder, faults[0]), flush=True)
    print("%d of %d cases pass; %d op types" % (len(folders) - failed, len(folders), len(seen)))
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
