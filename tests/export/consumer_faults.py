#!/usr/bin/env python3
"""Show, each in a minimal model that thaw had no part in, the faults of the runtimes that the exporters steer around.

It prints what each model should give and what it does give. Where the two agree, that runtime has been mended, and
the way around may go once its older versions are out of use.
"""

import os

os.environ.update(CI="true", ORT_DISABLE_TELEMETRY="1")  # No usage statistics.

import flatbuffers
import numpy as np
import onnx.parser
import onnxruntime
import openvino
import openvino.opset13 as op
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

f32, i32, i64 = np.float32, np.int32, np.int64
NAN = f32([np.nan] * 8)
FAULTS = []


def fault(show):
    """`show` returns what the model should give, and what the runtime gives."""
    FAULTS.append(show)
    return show


def unless_it_fails(run):
    try:
        return run()
    except RuntimeError as error:
        print("      ", str(error).strip().splitlines()[-1])
        return ()


def in_openvino(build, *runs):
    """The result of the last run. Every size of the inputs is open, unless it is 16."""
    inputs = [op.parameter([n if n == 16 else -1 for n in x.shape], x.dtype) for x in runs[0]]
    model = openvino.Model([op.result(build(*inputs))], inputs)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    compiled = openvino.Core().compile_model(model, "CPU", settings)
    return [compiled(list(feeds))[0] for feeds in runs][-1]


@fault
def openvino_gives_an_element_to_an_empty_broadcast():
    return [], in_openvino(lambda x: op.add(op.broadcast(f32(0), op.shape_of(x)), f32(3)), [f32([])])


@fault
def openvino_finds_a_finite_maximum_among_infinities():
    return [-np.inf], in_openvino(lambda x: op.reduce_max(x, [0], True), [f32([-np.inf] * 3)])


@fault
def openvino_takes_the_abs_for_every_reader_of_joined_vectors():
    def build(x):
        joined = op.concat([x, x], 0)
        return op.subtract(op.abs(joined), joined)

    return [2, 2], in_openvino(build, [f32([-1])])


@fault
def openvino_rounds_the_integer_that_it_pads_with():
    return [2**30 + 1, 0], in_openvino(lambda x: op.pad(x, [1], [0], "constant", i32(2**30 + 1)), [i32([0])])


@fault
def openvino_overwrites_the_input_of_is_nan_with_avx2():
    def build(x):
        doubled = op.add(x, x)
        return op.select(op.is_nan(doubled), doubled, op.abs(doubled))

    return [2] * 16, in_openvino(build, [np.ones(16, f32)])


@fault
def openvino_loses_the_result_of_an_if_in_the_first_run():
    def build(flag, x):
        arguments = [op.parameter(x.get_output_partial_shape(0), f32) for _ in range(2)]
        bodies = [openvino.Model([op.result(op.abs(argument))], [argument]) for argument in arguments]
        node = op.if_op(flag.output(0))
        node.set_then_body(bodies[0])
        node.set_else_body(bodies[1])
        node.set_input(x.output(0), *arguments)
        y = node.set_output(*(body.get_results()[0] for body in bodies))
        for width in (16, 64, 64, 64):
            depth = y.get_partial_shape()[1].get_length()
            y = op.matmul(y, np.ones((depth, width), f32) / depth, False, False).output(0)
        return op.reduce_min(y, [0, 1])

    return 1, in_openvino(build, [np.array(True), np.ones((100, 16), f32)])


@fault
def openvino_overwrites_values_that_a_loop_swaps():
    def build(a, b):
        arguments = [op.parameter([-1], f32) for _ in range(2)]
        results = [op.result(value) for value in (*reversed(arguments), op.constant(True))]
        loop = op.loop(op.constant(i64(2)), op.constant(True))
        loop.set_function(openvino.Model(results, arguments))
        loop.set_special_body_ports([-1, 2])
        for argument, first, result in zip(arguments, (a, b), results, strict=False):
            loop.set_merged_input(argument, first.output(0), result.output(0))
        return op.concat([loop.get_iter_value(result.output(0), -1) for result in results[:2]], 0)

    return [1, 2], in_openvino(build, [f32([1]), f32([2])])


@fault
def openvino_rejects_a_loop_that_never_starts():
    def build(x):
        argument = op.parameter([], f32)
        results = [op.result(op.abs(argument)), op.result(op.constant(True))]
        loop = op.loop(op.constant(i64(-1)), op.constant(False))
        loop.set_function(openvino.Model(results, [argument]))
        loop.set_special_body_ports([-1, 1])
        loop.set_merged_input(argument, x.output(0), results[0].output(0))
        return loop.get_iter_value(results[0].output(0), -1)

    return -1, unless_it_fails(lambda: in_openvino(build, [np.array(f32(-1))]))


@fault
def openvino_keeps_the_last_results_where_it_pools_an_empty_batch():
    def build(x):
        return op.avg_pool(x, [16, 16], [0, 0], [0, 0], [16, 16], True)

    return [], in_openvino(build, *([np.ones((n, 16, 16, 16), f32)] for n in (1, 0))).ravel()


@fault
def openvino_makes_an_open_size_zero_in_an_empty_batch():
    def build(x):
        return op.reshape(x, op.concat([op.gather(op.shape_of(x), i64([0]), 0), op.constant(i64([-1]))], 0), False)

    return (0, 40), in_openvino(build, [np.ones((0, 5, 8), f32)]).shape


@fault
def openvino_suppresses_a_box_whose_overlap_equals_the_threshold():
    def build(scores):
        boxes = op.constant(f32([[[0, 0, 1, 1], [0, 0, 1, 2]]]))
        return op.non_max_suppression(boxes, scores, op.constant(i64(2)), op.constant(f32(0.5))).output(2)

    return [2], in_openvino(build, [f32([[[0.9, 0.8]]])])


@fault
def openvino_skips_a_cast_to_int16():
    return [4464], in_openvino(lambda x: op.convert(op.convert(x, np.int16), i32), [i32([70000])])


@fault
def openvino_skips_a_cast_to_halves():
    return [2048], in_openvino(lambda x: op.convert(op.convert(x, np.float16), f32), [f32([2049])])


@fault
def openvino_divides_integers_in_float32():
    return [2**24 + 1], in_openvino(op.divide, [i32([2**24 + 1]), i32([1])])


@fault
def openvino_computes_int64_in_32_bits():
    return [2**40 + 1], in_openvino(op.add, [i64([2**40]), i64([1])])


@fault
def openvino_drops_the_fraction_of_the_bias_of_lrn():
    def build(x):
        return op.reduce_max(op.lrn(x, [1], alpha=0, beta=1, bias=2.5, size=5), [0, 1, 2, 3])

    return 0.4, in_openvino(build, [np.ones((16, 16, 16, 16), f32)])


@fault
def openvino_takes_nan_to_be_greater():
    return [0] * 8, in_openvino(op.greater, [NAN, np.ones(8, f32)]).astype(f32)


@fault
def openvino_drops_nan_in_relu():
    return NAN, in_openvino(op.relu, [NAN])


@fault
def openvino_drops_nan_in_a_maximum():
    return NAN, in_openvino(op.maximum, [NAN, np.ones(8, f32)])


def in_onnx_runtime(graph, **feeds):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> model {graph}')
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]


@fault
def onnx_runtime_drops_nan_in_a_reduction():
    return [np.nan], in_onnx_runtime("(float[N] x) => (float[1] y) { y = ReduceMax(x) }", x=f32([1, np.nan, 2]))


@fault
def onnx_runtime_gives_zero_for_the_mean_of_nothing():
    return [np.nan], in_onnx_runtime("(float[N] x) => (float[1] y) { y = ReduceMean(x) }", x=f32([]))


@fault
def onnx_runtime_lets_a_range_drift():
    bounds = {name: np.array(value, f32) for name, value in dict(start=0, end=1000.05, step=0.1).items()}
    graph = "(float start, float end, float step) => (float[N] y) { y = Range(start, end, step) }"
    return 1000, in_onnx_runtime(graph, **bounds)[-1]


def in_tflite(code, x, *constants, **options):
    """One operator on x and int32 constants. `options` holds the name and the fields of its table, if it has one."""
    tensors = [schema.TensorT(shape=[max(size, 1) for size in x.shape])]
    buffers = [schema.BufferT()]
    for constant in constants:
        tensors.append(schema.TensorT(shape=[len(constant)], type=schema.TensorType.INT32, buffer=len(buffers)))
        buffers.append(schema.BufferT(data=i32(constant).view(np.uint8)))
    ends = dict(outputs=[len(tensors)])
    operator = schema.OperatorT(inputs=list(range(len(tensors))), **ends)
    for table, fields in options.items():
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        operator.builtinOptions = getattr(schema, table + "T")(**fields)
    number = getattr(schema.BuiltinOperator, code)
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number)],
        subgraphs=[schema.SubGraphT([*tensors, schema.TensorT(shape=[])], inputs=[0], operators=[operator], **ends)],
        buffers=buffers,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(model_content=bytes(builder.Output()))
    interpreter.resize_tensor_input(0, x.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    (result,) = interpreter.get_output_details()
    return interpreter.get_tensor(result["index"]) if result["shape"].all() else np.empty(result["shape"])


@fault
def xnnpack_reads_an_end_of_zero_as_the_whole_axis():
    return [], in_tflite("STRIDED_SLICE", f32([1, 2, 3]), [0], [0], [1], StridedSliceOptions={})


@fault
def xnnpack_leaves_sizes_unset_where_it_pools_an_empty_batch():
    window = dict(strideW=2, strideH=2, filterWidth=2, filterHeight=2)
    empty = np.ones((0, 4, 4, 1), f32)
    return (0, 2, 2, 1), unless_it_fails(lambda: in_tflite("MAX_POOL_2D", empty, Pool2DOptions=window).shape)


@fault
def tflite_drops_nan_in_exp():
    return NAN, in_tflite("EXP", NAN)


@fault
def tflite_drops_nan_in_a_reduction():
    return np.nan, in_tflite("REDUCE_MAX", f32([1, np.nan, 2]), [0], ReducerOptions={})


def main():
    for show in FAULTS:
        expected, got = map(np.asarray, show())
        is_right = expected.shape == got.shape and np.allclose(expected, got, rtol=0, atol=1e-3, equal_nan=True)
        verdict = "mended" if is_right else "fault"
        print(f"{verdict:6} {show.__name__}: expected {expected.ravel()[:4]}, got {got.ravel()[:4]}", flush=True)


if __name__ == "__main__":
    main()
