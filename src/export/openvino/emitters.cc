#include <array>
#include <cmath>

#include "export/canonical_ops.h"
#include "export/openvino/int8.h"
#include "export/openvino/windows.h"
#include "ops/expr.h"
#include "passes/match.h"

namespace thaw::exporting::openvino {
namespace {

// The layers that have the same inputs and meaning. IsNaN and IsFinite are left out: in a fused kernel for AVX2 they
// overwrite their input.
const std::map<U, Kind> kUnaryLayers = {{U::Abs, {"Abs"}},
                                        {U::Sqrt, {"Sqrt"}},
                                        {U::Exp, {"Exp"}},
                                        {U::Log, {"Log"}},
                                        {U::Sin, {"Sin"}},
                                        {U::Cos, {"Cos"}},
                                        {U::Tan, {"Tan"}},
                                        {U::Asin, {"Asin"}},
                                        {U::Acos, {"Acos"}},
                                        {U::Atan, {"Atan"}},
                                        {U::Sinh, {"Sinh"}},
                                        {U::Cosh, {"Cosh"}},
                                        {U::Tanh, {"Tanh"}},
                                        {U::Asinh, {"Asinh", 4}},
                                        {U::Acosh, {"Acosh", 4}},
                                        {U::Atanh, {"Atanh", 4}},
                                        {U::Erf, {"Erf"}},
                                        {U::Floor, {"Floor"}},
                                        {U::Ceil, {"Ceiling"}},
                                        {U::Round, {"Round", 5}},
                                        {U::Sigmoid, {"Sigmoid"}},
                                        {U::Elu, {"Elu"}},
                                        {U::Softplus, {"SoftPlus", 4}},
                                        {U::Swish, {"Swish", 4}},
                                        {U::HardSwish, {"HSwish", 4}},
                                        {U::Gelu, {"Gelu", 7}},
                                        {U::GeluTanh, {"Gelu", 7}},
                                        {U::Not, {"LogicalNot"}}};
const std::map<B, Kind> kBinaryLayers = {{B::Add, {"Add"}},
                                         {B::Sub, {"Subtract"}},
                                         {B::Mul, {"Multiply"}},
                                         {B::Div, {"Divide"}},
                                         {B::Mod, {"Mod"}},
                                         {B::Pow, {"Power"}},
                                         {B::Maximum, {"Maximum"}},
                                         {B::Minimum, {"Minimum"}},
                                         {B::And, {"LogicalAnd"}},
                                         {B::Or, {"LogicalOr"}},
                                         {B::Xor, {"LogicalXor"}},
                                         {B::Equal, {"Equal"}},
                                         {B::NotEqual, {"NotEqual"}},
                                         {B::Less, {"Less"}},
                                         {B::LessEqual, {"LessEqual"}},
                                         {B::Greater, {"Greater"}},
                                         {B::GreaterEqual, {"GreaterEqual"}}};
const std::map<B, Kind> kBitwiseLayers = {
    {B::And, {"BitwiseAnd", 13}}, {B::Or, {"BitwiseOr", 13}}, {B::Xor, {"BitwiseXor", 13}}};

void unary(const ops::Unary& op, GraphWriter& w) {
  Attributes attributes;
  if (op.kind == U::Elu) attributes = {{"alpha", 1}};
  if (op.kind == U::Gelu) attributes = {{"approximation_mode", "ERF"}};
  if (op.kind == U::GeluTanh) attributes = {{"approximation_mode", "TANH"}};
  if (op.kind == U::Round) attributes = {{"mode", "half_to_even"}};
  const bool is_bitwise = op.kind == U::Not && w.type(0).dtype != DType::Bool;
  w.write(is_bitwise ? Kind{"BitwiseNot", 13} : kUnaryLayers.at(op.kind), w.all(), attributes);
}

/// OpenVINO takes a constant of one element for a scalar, and may lose the axes that it would add to the other operand.
Port operand(GraphWriter& w, size_t input) {
  const Tensor* other = w.node().input(1 - input)->constant();
  const int64_t lacking = w.result().rank() - w.type(input).rank();
  if (!other || other->size() != 1 || lacking == 0) return w.in(input);
  return w.add_many({"Unsqueeze"}, {w.in(input), w.ints(iota(lacking))}, {}, {w.type(input).without_shape()})[0];
}

void binary(const ops::Binary& op, GraphWriter& w) {
  Attributes attributes{{"auto_broadcast", "numpy"}};
  if (op.kind == B::Div) attributes.emplace_back("m_pythondiv", false);
  const bool is_bitwise = kBitwiseLayers.contains(op.kind) && w.type(0).dtype != DType::Bool;
  w.write((is_bitwise ? kBitwiseLayers : kBinaryLayers).at(op.kind), {operand(w, 0), operand(w, 1)}, attributes);
}

void broadcast_to(const ops::Broadcast& /*op*/, GraphWriter& w) {
  if (w.result().shape()) {
    w.write({"Broadcast", 3}, {w.in(0), w.flat(1)}, {{"mode", "numpy"}});
  } else {
    w.bind(0, w.broadcast(w.in(0), w.type(0).rank(), w.flat(1)));
  }
}

void depth_to_space(const ops::DepthToSpace& op, GraphWriter& w) {
  w.write({"DepthToSpace"}, w.all(), {{"block_size", op.block}, {"mode", "blocks_first"}});
}

void space_to_depth(const ops::SpaceToDepth& op, GraphWriter& w) {
  w.write({"SpaceToDepth"}, w.all(), {{"block_size", op.block}, {"mode", "blocks_first"}});
}

void clamp(const ops::Clamp& op, GraphWriter& w) {
  op == ops::Clamp{0} ? w.write({"ReLU"}, w.all()) : w.write({"Clamp"}, w.all(), {{"min", op.low}, {"max", op.high}});
}

// A vector of slopes would be laid along axis 1.
void prelu(const ops::PRelu& /*op*/, GraphWriter& w) {
  const Ints added = iota(w.type(0).rank() - w.type(1).rank());
  const Port slopes = added.empty() ? w.in(1) : w.add({"Unsqueeze"}, {w.in(1), w.ints(added)});
  if (may_misread_slopes(w.node())) return unfused_prelu(w, slopes);
  w.write({"PReLU"}, {w.in(0), slopes});
}

void cast(const ops::Cast& /*op*/, GraphWriter& w) {
  const Port port = w.write({"Convert"}, w.all(), {{"destination_type", name_of(w.result().dtype)}})[0];
  if (!w.node().input(0)->constant()) return;
  pugi::xml_node mark = port.element.parent().parent().append_child("rt_info").append_child("attribute");
  mark.append_attribute("name") = "decompression";
  mark.append_attribute("version") = 0;
}

void softmax(const ops::Softmax& op, GraphWriter& w) {
  w.write(op.log ? Kind{"LogSoftmax", 5} : Kind{"SoftMax"}, w.all(),
          {{"axis", normalize_axis(op.axis, w.type(0).rank())}});
}

void matmul(const ops::MatMul& op, GraphWriter& w) {
  w.write({"MatMul"}, w.all(), {{"transpose_a", op.transpose_a}, {"transpose_b", op.transpose_b}});
}

void reduce(const ops::Reduce& op, GraphWriter& w) {
  const Ints axes = distinct_axes(fixed_ints(w.node().input(1)), w.type(0).rank());
  constexpr std::array kTypes{"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin"};
  const Ports inputs{w.in(0), w.ints(axes)};
  const Attributes attributes{{"keep_dims", op.keep_dims}};
  const Port result = w.write({kTypes.at(static_cast<size_t>(op.kind))}, inputs, attributes)[0];
  if (op.kind < R::Max || w.result().dtype != DType::Float32) return;
  // Its maximum starts from the lowest finite number, and so is never minus infinity.
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Port start = w.constant(scalar_tensor(op.kind == R::Max ? -kInfinity : kInfinity));
  const Port is_start = w.add_many({"Equal"}, {w.in(0), start}, {}, {{DType::Bool}})[0];
  w.write({"Select"},
          {w.add_many({"ReduceLogicalAnd"}, {is_start, inputs[1]}, attributes, {{DType::Bool}})[0], start, result},
          {{"auto_broadcast", "numpy"}});
}

Ports top(GraphWriter& w, const Port& count, int64_t axis, bool largest, DType index) {
  const Attributes attributes{{"axis", axis},
                              {"mode", largest ? "max" : "min"},
                              {"sort", "value"},
                              {"index_element_type", name_of(index)},
                              {"stable", true}};
  return w.add_many({"TopK", 11}, {w.in(0), count}, attributes, {w.type(0).without_shape(), {index}});
}

void arg_extreme(const ops::ArgExtreme& op, GraphWriter& w) {
  const int64_t axis = fixed_axis(w.node().input(1), w.type(0).rank());
  const Port first = top(w, w.integer(1), axis, op.largest, w.result().dtype)[1];
  w.write({"Squeeze"}, {first, w.ints({axis})});
}

void top_k(const ops::TopK& /*op*/, GraphWriter& w) {
  const Ports best = top(w, w.in(1), w.type(0).rank() - 1, true, DType::Int32);
  w.bind(0, best[0]);
  w.bind(1, best[1]);
}

void cumsum(const ops::Cumulative& op, GraphWriter& w) {
  w.write({"CumSum", 3}, w.all(), {{"exclusive", op.exclusive}, {"reverse", op.reverse}});
}

void concat(const ops::Concat& /*op*/, GraphWriter& w) {
  w.write({"Concat"}, w.all(1), {{"axis", fixed_axis(w.node().input(0), w.result().rank())}});
}

void split(const ops::Split& /*op*/, GraphWriter& w) {
  const Ports inputs{w.in(0), w.integer(fixed_axis(w.node().input(1), w.type(0).rank()))};
  const Dim size = w.result().dim(fixed_axis(w.node().input(1), w.type(0).rank()));
  if (w.node().inputs().size() > 2) {
    w.write({"VariadicSplit"}, ops::joined(inputs, w.all(2)));
  } else if (size.is_number()) {
    // OpenVINO takes a Split in four for the gates of an LSTM cell, and throws on some that it finds.
    w.write({"VariadicSplit"}, ops::joined(inputs, {w.ints(Ints(w.node().output_count(), size.number()))}));
  } else {
    w.write({"Split"}, inputs, {{"num_splits", w.node().output_count()}});
  }
}

void squeeze(const ops::Squeeze& /*op*/, GraphWriter& w) {
  const Ints axes = squeezed_axes(w.node());
  w.bind(0, axes.empty() ? w.in(0) : w.write({"Squeeze"}, {w.in(0), w.ints(axes)})[0]);
}

void transpose(const ops::Transpose& /*op*/, GraphWriter& w) {
  w.write({"Transpose"}, {w.in(0), w.ints(fixed_order(w.node()))});
}

void pad(const ops::Pad& op, GraphWriter& w) {
  const auto side = [&](int64_t column) {
    if (const Tensor* amounts = w.node().input(1)->constant())
      return w.constant(Op(ops::Gather{})({*amounts, scalar_tensor(column), scalar_tensor(1)})[0]);
    return w.add_many({"Gather", 8}, {w.in(1), w.integer(column), w.integer(1)}, {{"batch_dims", 0}},
                      {w.type(1).without_shape()})[0];
  };
  constexpr std::array kModes{"constant", "reflect", "symmetric"};
  const Ports inputs{w.in(0), side(0), side(1)};
  w.write({"Pad"}, ops::joined(inputs, w.all(2)), {{"pad_mode", kModes.at(static_cast<size_t>(op.mode))}});
}

void gather(const ops::Gather& op, GraphWriter& w) {
  w.write({"Gather", 8}, {w.in(0), w.in(1), w.integer(fixed_axis(w.node().input(2), w.type(0).rank()))},
          {{"batch_dims", op.batch_dims}});
}

void suppress(const ops::NonMaxSuppression& /*op*/, GraphWriter& w) {
  const Port boxes =
      w.add_many({"Reshape"}, {w.in(0), w.ints({1, -1, 4})}, {{"special_zero", false}}, {{DType::Float32}})[0];
  const Port scores = w.add_many({"Unsqueeze"}, {w.in(1), w.ints({0, 1})}, {}, {{DType::Float32}})[0];
  // An overlap that equals the threshold must not remove a box.
  using Limits = std::numeric_limits<float>;
  Port threshold =
      w.add_many({"Multiply"}, {w.in(3), w.constant(scalar_tensor(1 + Limits::epsilon()))}, {}, {w.type(3)})[0];
  threshold = w.add_many({"Maximum"}, {threshold, w.constant(scalar_tensor(Limits::min()))}, {}, {w.type(3)})[0];
  const Ports kept = w.add_many({"NonMaxSuppression", 9}, {boxes, scores, w.in(2), threshold, w.in(4)},
                                {{"box_encoding", "corner"}, {"sort_result_descending", false}, {"output_type", "i32"}},
                                {{DType::Int32}, {DType::Float32}, {DType::Int32}});
  w.bind(0, w.add({"Gather", 8}, {kept[0], w.integer(2), w.integer(1)}, {{"batch_dims", 0}}));
}

void random_uniform(const ops::Random& /*op*/, GraphWriter& w) {
  w.write({"RandomUniform", 8}, {w.in(0), w.constant(scalar_tensor(0.0F)), w.constant(scalar_tensor(1.0F))},
          {{"output_type", "f32"}, {"global_seed", 0}, {"op_seed", 0}});
}

void branch(const ops::If& /*op*/, GraphWriter& w) { w.write_if(); }

void loop(const ops::While& /*op*/, GraphWriter& w) { w.write_while(); }

void select(const ops::Select& /*op*/, GraphWriter& w) { w.write({"Select"}, w.all(), {{"auto_broadcast", "numpy"}}); }

void shape_of(const ops::ShapeOf& /*op*/, GraphWriter& w) {
  w.write({"ShapeOf", 3}, w.all(), {{"output_type", name_of(w.result().dtype)}});
}

void range(const ops::Range& /*op*/, GraphWriter& w) {
  w.write({"Range", 4}, w.all(), {{"output_type", name_of(w.result().dtype)}});
}

void reshape(const ops::Reshape& /*op*/, GraphWriter& w) {
  w.write({"Reshape"}, {w.in(0), w.flat(1)}, {{"special_zero", false}});
}

void expand_dims(const ops::ExpandDims& /*op*/, GraphWriter& w) { w.write({"Unsqueeze"}, {w.in(0), w.flat(1)}); }

void tile(const ops::Tile& /*op*/, GraphWriter& w) { w.write({"Tile"}, w.all()); }

// Only as an int32 does the far bound stand for "no bound". OpenVINO would else take sizes to reach 2^31, and its
// estimates of later sizes would overflow.
void plain_slice(const PlainSlice& /*op*/, GraphWriter& w) {
  const auto narrowed = [&](size_t input) {
    if (const Tensor* bounds = w.node().input(input)->constant()) return w.constant(converted(*bounds, DType::Int32));
    return w.add_many({"Convert"}, {w.in(input)}, {{"destination_type", "i32"}},
                      {w.type(input).with_dtype(DType::Int32)})[0];
  };
  w.write({"Slice", 8}, {w.in(0), narrowed(1), narrowed(2), narrowed(3)});
}

void gather_nd(const ops::GatherNd& /*op*/, GraphWriter& w) { w.write({"GatherND", 8}, w.all(), {{"batch_dims", 0}}); }

// OpenVINO follows sizes through a scatter, may find a constant after it has folded them, and then fails on that. It
// does not follow them through a BitwiseAnd.
void scatter_nd(const ops::ScatterNd& /*op*/, GraphWriter& w) {
  Ports inputs = w.all();
  if (const DType dtype = w.result().dtype; is_index(dtype) && !w.node().input(2)->constant())
    inputs[2] = w.add({"BitwiseAnd", 13}, {inputs[2], w.constant(converted(scalar_tensor(-1), dtype))});
  w.write({"ScatterNDUpdate", 4}, inputs);
}

void scatter_elements(const ScatterElements& op, GraphWriter& w) {
  using enum ops::SegmentReduce::Kind;
  const std::map<ops::SegmentReduce::Kind, std::string> names{
      {Sum, "sum"}, {Product, "prod"}, {Max, "max"}, {Min, "min"}};
  w.write({"ScatterElementsUpdate", 12}, ops::joined(w.all(), {w.integer(0)}),
          {{"reduction", names.at(op.kind)}, {"use_init_val", true}});
}

void layer_norm(const LayerNorm& op, GraphWriter& w) {
  const Port plain = w.add({"MVN", 6}, {w.in(0), w.ints({w.result().rank() - 1})},
                           {{"eps", op.epsilon}, {"normalize_variance", true}, {"eps_mode", "INSIDE_SQRT"}});
  w.write({"Add"}, {w.add({"Multiply"}, {plain, w.in(1)}), w.in(2)});
}

// The plugin keeps the layer whole only where it sees that each length is the input's own.
void recurrence(const BatchFirstRecurrence& op, GraphWriter& w) {
  const Port shape = w.shape_of(w.in(0));
  const auto size = [&](int64_t axis) {
    return w.add_many({"Gather", 8}, {shape, w.ints({axis}), w.integer(0)}, {{"batch_dims", 0}}, {{DType::Int64}})[0];
  };
  const Port lengths = w.add_many({"Broadcast", 3}, {size(1), size(0)}, {{"mode", "numpy"}}, {{DType::Int64}})[0];
  const Ports inputs = ops::joined(ops::joined({w.in(0)}, w.all(BatchFirstRecurrence::kFirstState)),
                                   {lengths, w.in(1), w.in(2), w.in(3)});
  const bool is_lstm = op.cell == Recurrence::Cell::Lstm;
  Attributes attributes{{"direction", "forward"},
                        {"hidden_size", w.type(2).dim(2).number()},
                        {"activations", is_lstm ? "sigmoid,tanh,tanh" : "sigmoid,tanh"},
                        {"clip", 0}};
  if (!is_lstm) attributes.emplace_back("linear_before_reset", op.cell == Recurrence::Cell::GruResetAfter);
  w.write({is_lstm ? "LSTMSequence" : "GRUSequence", 5}, inputs, attributes);
}

void non_zero(const ops::NonZero& /*op*/, GraphWriter& w) {
  w.write({"Transpose"}, {w.add({"NonZero", 3}, w.all(), {{"output_type", "i64"}}), w.ints({1, 0})});
}

bool has_operator(const Node& node) {
  if (const auto* op = node.as<ops::Unary>()) return kUnaryLayers.contains(op->kind);
  if (const auto* op = node.as<ops::Binary>()) return kBinaryLayers.contains(op->kind);
  if (const auto* op = node.as<ops::Cumulative>()) return !op->product;
  if (const auto* op = node.as<ops::Random>()) return op->distribution == ops::Random::Distribution::Uniform;
  return emitters().has_one_for(node);
}

}  // namespace

const Emitters<GraphWriter>& emitters() {
  static const Emitters<GraphWriter> kEmitters(
      unary, binary, conv, conv_transpose, broadcast_to, pool, resize, lrn, depth_to_space, space_to_depth, clamp,
      prelu, cast, softmax, matmul, reduce, arg_extreme, top_k, cumsum, concat, split, squeeze, transpose, pad, gather,
      suppress, random_uniform, branch, loop, select, scatter_elements, layer_norm, recurrence, shape_of, range,
      reshape, expand_dims, tile, plain_slice, gather_nd, scatter_nd, non_zero, quantize, dequantize, integer_dense);
  return kEmitters;
}

// A pool ends the run without a word, and leaves the last run's results.
bool fails_when_empty(const Node& node) { return node.is<ops::Pool, ops::TopK>(); }

bool takes(const Node& node) {
  if (const std::optional<bool> verdict = takes_int8_op(node, false)) return *verdict;
  if (!has_operator(node) || !has_common_form(node)) return false;
  if (is_kind(node, B::Greater, B::GreaterEqual) && is_float(data_dtype(node))) return false;  // True for NaN.
  if (node.is<ops::Reshape>()) return !open_axis_beside_empty(node);  // It would make the -1 a 0.
  if (is_kind(node, B::Pow)) return is_float(data_dtype(node));       // It would round integers.
  // It would move the Abs of a vector before a Concat, for that Concat's other readers too.
  if (is_kind(node, U::Abs)) return !node.input(0)->type.has_rank(1);
  if (node.is<ops::Conv, ops::ConvTranspose, ops::Pool>()) return has_usual_padding(node);
  if (is_kind(node, kResizeNearest)) return data_dtype(node) == DType::Float32 && repeats_pixels(node);
  if (const auto* op = node.as<ops::Lrn>()) return op->bias == std::trunc(op->bias);       // It drops the fraction.
  if (node.is<ops::Pad>()) return node.inputs().size() == 2 || node.input(2)->constant();  // It may pad with 0.
  // Integers pass through float32 on their way to channels first.
  if (is_index(data_dtype(node)) && node.is<ops::DepthToSpace, ops::SpaceToDepth>()) return false;
  if (is_index(data_dtype(node)) && node.is<ops::Transpose>() && node.input(1)->constant())
    return fixed_order(node) != ops::to_channels_first(4);
  if (node.is<ops::MatMul>()) return data_dtype(node) == DType::Float32;
  // It subtracts a rounded product.
  if (is_kind(node, B::Mod))
    return data_dtype(node) == DType::Float32 && is_power_of_two(node.input(1)) &&
           passes::scalar_of(node.input(1)) >= 1;
  if (const auto* op = node.as<ops::Clamp>())
    return *op == ops::Clamp{0} || (std::isfinite(op->low) && std::isfinite(op->high));
  return true;
}

}  // namespace thaw::exporting::openvino
