#include <array>

#include "export/canonical_ops.h"
#include "export/onnx/int8.h"
#include "passes/match.h"

namespace thaw::exporting::onnx {
namespace {

// The ONNX ops that have the same inputs and meaning.
const std::map<U, std::string_view> kUnaryOps = {{U::Abs, "Abs"},
                                                 {U::Neg, "Neg"},
                                                 {U::Reciprocal, "Reciprocal"},
                                                 {U::Sqrt, "Sqrt"},
                                                 {U::Exp, "Exp"},
                                                 {U::Log, "Log"},
                                                 {U::Sin, "Sin"},
                                                 {U::Cos, "Cos"},
                                                 {U::Tan, "Tan"},
                                                 {U::Asin, "Asin"},
                                                 {U::Acos, "Acos"},
                                                 {U::Atan, "Atan"},
                                                 {U::Sinh, "Sinh"},
                                                 {U::Cosh, "Cosh"},
                                                 {U::Tanh, "Tanh"},
                                                 {U::Asinh, "Asinh"},
                                                 {U::Acosh, "Acosh"},
                                                 {U::Atanh, "Atanh"},
                                                 {U::Erf, "Erf"},
                                                 {U::Floor, "Floor"},
                                                 {U::Ceil, "Ceil"},
                                                 {U::Round, "Round"},
                                                 {U::Sigmoid, "Sigmoid"},
                                                 {U::Elu, "Elu"},
                                                 {U::Selu, "Selu"},
                                                 {U::Softplus, "Softplus"},
                                                 {U::Softsign, "Softsign"},
                                                 {U::HardSwish, "HardSwish"},
                                                 {U::IsNan, "IsNaN"},
                                                 {U::IsInf, "IsInf"},
                                                 {U::Not, "Not"}};
const std::map<B, std::string_view> kBinaryOps = {{B::Add, "Add"},
                                                  {B::Sub, "Sub"},
                                                  {B::Mul, "Mul"},
                                                  {B::Div, "Div"},
                                                  {B::Mod, "Mod"},
                                                  {B::FloorMod, "Mod"},
                                                  {B::Pow, "Pow"},
                                                  {B::Maximum, "Max"},
                                                  {B::Minimum, "Min"},
                                                  {B::And, "And"},
                                                  {B::Or, "Or"},
                                                  {B::Xor, "Xor"},
                                                  {B::Equal, "Equal"},
                                                  {B::Less, "Less"},
                                                  {B::LessEqual, "LessOrEqual"},
                                                  {B::Greater, "Greater"},
                                                  {B::GreaterEqual, "GreaterOrEqual"}};

int64_t flag(bool value) { return value ? 1 : 0; }

Attributes window_attributes(const Node& node) {
  const Geometry& geometry = node.as<Rearranged>()->geometry;
  Attributes attributes{{"kernel_shape", geometry.kernel}, {"strides", geometry.window.strides}};
  if (geometry.is_dilated()) attributes.push_back({"dilations", geometry.window.dilations});
  if (geometry.groups > 1) attributes.push_back({"group", geometry.groups});
  attributes.push_back(geometry.is_fixed ? Attribute{"pads", ops::joined(geometry.before, geometry.padding_after())}
                                         : Attribute{"auto_pad", "SAME_UPPER"});
  return attributes;
}

void elementwise(std::string_view name, GraphWriter& w) {
  const bool is_bitwise = is_kind(w.node(), B::And, B::Or, B::Xor, U::Not) && w.type(0).dtype != DType::Bool;
  w.write(is_bitwise ? text("Bitwise{}", name) : std::string(name), w.all());
}

void unary(const ops::Unary& op, GraphWriter& w) { elementwise(kUnaryOps.at(op.kind), w); }

void binary(const ops::Binary& op, GraphWriter& w) {
  if (op.kind == B::Mod) return w.write(kBinaryOps.at(op.kind), w.all(), {{"fmod", 1}});
  elementwise(kBinaryOps.at(op.kind), w);
}

void conv(const ops::Conv& /*op*/, GraphWriter& w) {
  const Strings inputs = w.node().as<Rearranged>()->is_integer ? integer_convolution_inputs(w) : float_layer_inputs(w);
  w.write("Conv", inputs, window_attributes(w.node()));
}

void pool(const ops::Pool& op, GraphWriter& w) {
  w.write(op.kind == kMaxPool ? "MaxPool" : "AveragePool", w.all(), window_attributes(w.node()));
}

void conv_transpose(const ops::ConvTranspose& op, GraphWriter& w) {
  const size_t bias = op.bias_input();
  const Ints added = w.node().as<Rearranged>()->geometry.output_padding();
  w.write("ConvTranspose", ops::joined({w.in(0), w.in(1)}, w.all(bias)),
          ops::joined(window_attributes(w.node()), {{"output_padding", added}}));
}

void resize(const ops::Resize& op, GraphWriter& w) {
  const bool is_nearest = op.method == ops::Resize::Method::Nearest;
  constexpr std::array kSamplings{"asymmetric", "align_corners", "half_pixel"};
  Strings inputs{w.in(0), ""};
  if (op.factors) {
    inputs.push_back(w.constant(converted(vector_tensor(ops::joined({1, 1}, *op.factors)), DType::Float32)));
  } else {
    const std::string planes = w.add("Shape", {w.in(0)}, {{"end", 2}});
    // ONNX rejects sizes whose count it cannot infer, and in a loop or a branch it does not look at initializers.
    std::string size = w.sizes(1);
    if (!w.node().input(1)->constant())
      size = w.add("Reshape", {size, w.add("Constant", {}, {{"value_ints", Ints{2}}})});
    inputs.insert(inputs.end(), {"", w.add("Concat", {planes, size}, {{"axis", 0}})});
  }
  w.write("Resize", inputs,
          {{"mode", is_nearest ? "nearest" : "linear"},
           {"nearest_mode", "floor"},
           {"coordinate_transformation_mode", kSamplings.at(is_nearest ? 0 : static_cast<size_t>(op.sampling))}});
}

void lrn(const ops::Lrn& op, GraphWriter& w) {
  const int64_t size = 2 * op.radius + 1;
  w.write("LRN", {w.in(0)},
          {{"size", size}, {"alpha", op.alpha * static_cast<float>(size)}, {"beta", op.beta}, {"bias", op.bias}});
}

void clamp(const ops::Clamp& op, GraphWriter& w) {
  if (op == ops::Clamp{0}) return w.write("Relu", {w.in(0)});
  w.write("Clip", {w.in(0), w.scalar(op.low), w.scalar(op.high)});
}

void prelu(const ops::PRelu& /*op*/, GraphWriter& w) {
  const Tensor* slope = w.node().input(1)->constant();
  if (!slope || slope->size() != 1) return w.write("PRelu", w.all());
  w.write("LeakyRelu", {w.in(0)}, {{"alpha", static_cast<float>(to_double(*slope))}});
}

void reduce(const ops::Reduce& op, GraphWriter& w) {
  const Ints axes = distinct_axes(fixed_ints(w.node().input(1)), w.type(0).rank());
  // ONNX Runtime keeps its blocked layout through a pool, and not through a reduction.
  if (op.kind == ops::Reduce::Kind::Mean && w.type(0).has_rank(4) && axes == Ints{2, 3} &&
      w.type(0).dtype == DType::Float32) {
    if (op.keep_dims) return w.write("GlobalAveragePool", {w.in(0)});
    return w.write("Squeeze", {w.add("GlobalAveragePool", {w.in(0)}), w.ints(axes)});
  }
  constexpr std::array kNames{"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin"};
  w.write(kNames.at(static_cast<size_t>(op.kind)), {w.in(0), w.ints(axes)}, {{"keepdims", flag(op.keep_dims)}});
}

void arg_extreme(const ops::ArgExtreme& op, GraphWriter& w) {
  const int64_t axis = fixed_axis(w.node().input(1), w.type(0).rank());
  w.write_index(op.largest ? "ArgMax" : "ArgMin", {w.in(0)}, {{"axis", axis}, {"keepdims", 0}});
}

void cumsum(const ops::Cumulative& op, GraphWriter& w) {
  w.write("CumSum", w.all(), {{"exclusive", flag(op.exclusive)}, {"reverse", flag(op.reverse)}});
}

void top_k(const ops::TopK& /*op*/, GraphWriter& w) {
  const Strings best = w.add_many("TopK", {w.in(0), w.sizes(1)}, {}, 2);
  w.bind(0, best[0]);
  if (!w.node().output(1)->uses().empty()) w.bind(1, w.add("Cast", {best[1]}, {{"to", code_of(DType::Int32)}}));
}

void split(const ops::Split& op, GraphWriter& w) {
  const Attribute axis{"axis", fixed_axis(w.node().input(1), w.type(0).rank())};
  if (w.node().inputs().size() > 2) return w.write("Split", {w.in(0), w.sizes(2)}, {axis});
  w.write("Split", {w.in(0)}, {axis, {"num_outputs", op.count}});
}

void squeeze(const ops::Squeeze& /*op*/, GraphWriter& w) {
  const Ints axes = squeezed_axes(w.node());
  axes.empty() ? w.bind(0, w.in(0)) : w.write("Squeeze", {w.in(0), w.ints(axes)});
}

void transpose(const ops::Transpose& /*op*/, GraphWriter& w) {
  const Ints order = fixed_order(w.node());
  order.empty() ? w.bind(0, w.in(0)) : w.write("Transpose", {w.in(0)}, {{"perm", order}});
}

// ONNX lists what comes before every axis, and then what comes after.
void pad(const ops::Pad& op, GraphWriter& w) {
  const Tensor* fixed = w.node().input(1)->constant();
  std::string amounts;
  if (fixed) {
    amounts = w.ints(to_ints(Op(ops::Transpose{})({*fixed, vector_tensor(Ints{1, 0})})[0]));
  } else {
    amounts = w.add("Reshape", {w.add("Transpose", {w.in_as(1, DType::Int64)}), w.ints({-1})});
  }
  const bool reflects = op.mode == ops::Pad::Mode::Reflect;
  w.write("Pad", ops::joined({w.in(0), amounts}, w.all(2)), {{"mode", reflects ? "reflect" : "constant"}});
}

void non_zero(const ops::NonZero& /*op*/, GraphWriter& w) {
  w.write("Transpose", {w.add("NonZero", {w.in(0)})}, {{"perm", Ints{1, 0}}});
}

void suppress(const ops::NonMaxSuppression& /*op*/, GraphWriter& w) {
  const std::string boxes = w.add("Unsqueeze", {w.in(0), w.ints({0})});
  const std::string scores = w.add("Unsqueeze", {w.in(1), w.ints({0, 1})});
  const std::string kept = w.add("NonMaxSuppression", {boxes, scores, w.sizes(2), w.in_as(3, DType::Float32, true),
                                                       w.in_as(4, DType::Float32, true)});
  w.write_index("Gather", {kept, w.constant(scalar_tensor(int64_t{2}))}, {{"axis", 1}});
}

void random(const ops::Random& op, GraphWriter& w) {
  w.write(op.distribution == ops::Random::Distribution::Uniform ? "RandomUniformLike" : "RandomNormalLike",
          {w.add("ConstantOfShape", {w.sizes(0)})});
}

void softmax(const ops::Softmax& op, GraphWriter& w) {
  w.write(op.log ? "LogSoftmax" : "Softmax", w.all(), {{"axis", op.axis}});
}

void branch(const ops::If& /*op*/, GraphWriter& w) { w.write_if(); }

void loop(const ops::While& /*op*/, GraphWriter& w) { w.write_while(); }

void select(const ops::Select& /*op*/, GraphWriter& w) { w.write("Where", w.all()); }

void cast(const ops::Cast& op, GraphWriter& w) { w.write("Cast", w.all(), {{"to", code_of(op.to)}}); }

void matmul(const ops::MatMul& /*op*/, GraphWriter& w) { w.write("MatMul", float_layer_inputs(w)); }

void depth_to_space(const ops::DepthToSpace& op, GraphWriter& w) {
  w.write("DepthToSpace", w.all(), {{"blocksize", op.block}});
}

void space_to_depth(const ops::SpaceToDepth& op, GraphWriter& w) {
  w.write("SpaceToDepth", w.all(), {{"blocksize", op.block}});
}

void shape(const ops::ShapeOf& /*op*/, GraphWriter& w) { w.write_index("Shape", w.all()); }

void range(const ops::Range& /*op*/, GraphWriter& w) { w.write("Range", w.all()); }

void reshape(const ops::Reshape& /*op*/, GraphWriter& w) {
  w.write("Reshape", {w.in(0), w.sizes(1)}, {{"allowzero", 1}});
}

void expand_dims(const ops::ExpandDims& /*op*/, GraphWriter& w) { w.write("Unsqueeze", {w.in(0), w.sizes(1)}); }

void concat(const ops::Concat& /*op*/, GraphWriter& w) {
  w.write("Concat", w.all(1), {{"axis", fixed_axis(w.node().input(0), w.result().rank())}});
}

void broadcast(const ops::Broadcast& /*op*/, GraphWriter& w) { w.write("Expand", {w.in(0), w.sizes(1)}); }

void tile(const ops::Tile& /*op*/, GraphWriter& w) { w.write("Tile", {w.in(0), w.sizes(1)}); }

void plain_slice(const PlainSlice& /*op*/, GraphWriter& w) {
  w.write("Slice", {w.in(0), w.in(1), w.in(2), w.ints(iota(w.type(0).rank())), w.in(3)});
}

void gather(const ops::Gather& /*op*/, GraphWriter& w) {
  w.write("Gather", {w.in(0), w.in(1)}, {{"axis", fixed_axis(w.node().input(2), w.type(0).rank())}});
}

void gather_nd(const ops::GatherNd& /*op*/, GraphWriter& w) {
  w.write("GatherND", {w.in(0), w.in_as(1, DType::Int64)});
}

void scatter_nd(const ops::ScatterNd& /*op*/, GraphWriter& w) {
  w.write("ScatterND", {w.in(0), w.in_as(1, DType::Int64), w.in(2)});
}

void scatter_elements(const ScatterElements& op, GraphWriter& w) {
  using enum ops::SegmentReduce::Kind;
  const std::map<ops::SegmentReduce::Kind, std::string> names{
      {Sum, "add"}, {Product, "mul"}, {Max, "max"}, {Min, "min"}};
  w.write("ScatterElements", w.all(), {{"axis", 0}, {"reduction", names.at(op.kind)}});
}

void find_key(const ops::FindKey& /*op*/, GraphWriter& w) {
  const auto keys = w.node().input(1)->constant()->values<std::string>();
  Strings distinct;
  Ints places;
  for (const int64_t place : iota(std::ssize(keys))) {
    if (place > 0 && keys[place] == keys[place - 1]) continue;
    distinct.push_back(keys[place]);
    places.push_back(place);
  }
  w.write_ml("LabelEncoder", {w.in(0)},
             {{"keys_strings", distinct}, {"values_int64s", places}, {"default_int64", std::ssize(keys)}});
}

void layer_norm(const LayerNorm& op, GraphWriter& w) {
  w.write("LayerNormalization", w.all(), {{"axis", -1}, {"epsilon", static_cast<float>(op.epsilon)}});
}

void recurrence(const Recurrence& op, GraphWriter& w) {
  const Attribute units{"hidden_size", w.type(2).dim(2).number()};
  if (op.cell == Recurrence::Cell::Lstm) return w.write("LSTM", w.all(), {units});
  w.write("GRU", w.all(), {units, {"linear_before_reset", flag(op.cell == Recurrence::Cell::GruResetAfter)}});
}

bool has_operator(const Node& node) {
  if (const auto* op = node.as<ops::Unary>()) return kUnaryOps.contains(op->kind);
  if (const auto* op = node.as<ops::Binary>()) return kBinaryOps.contains(op->kind);
  if (const auto* op = node.as<ops::Cumulative>()) return !op->product;
  return emitters().has_one_for(node);
}

bool has_kernel_for_dtype(const Node& node) {
  const DType dtype = data_dtype(node);
  if (node.is<ops::FindKey>())
    return dtype == DType::String && node.input(1)->constant() && node.input(1)->type.dim(0) != 0;
  if (dtype == DType::String) {
    // It would copy only the first string of each row.
    if (node.is<ops::Gather>()) return node.input(0)->type.has_rank(1);
    return node.op().is_view() || node.is<ops::ShapeOf, ops::Transpose, ops::Concat, ops::Split, ops::GatherNd,
                                          ops::Tile, ops::Broadcast, ops::Select>();
  }
  if (dtype == DType::Float32 || node.op().is_view() || node.is<ops::Cast, ops::ShapeOf>()) return true;
  if (is_kind(node, B::And, B::Or, B::Xor, U::Not)) return true;
  if (dtype != DType::Float64 && !is_index(dtype))
    return node.is<ops::Transpose, ops::Concat, ops::Split, ops::Gather, ops::Tile>();
  if (node.is<ops::DepthToSpace, ops::SpaceToDepth>() || is_kind(node, kResizeNearest)) return false;
  if (is_index(dtype)) return !node.is<ops::Clamp>() && !is_kind(node, U::Reciprocal);
  return !node.is<ops::NonZero>() &&
         !is_kind(node, U::Tan, U::Asin, U::Acos, U::Atan, U::Sinh, U::Cosh, U::Asinh, U::Acosh, U::Atanh, U::Erf,
                  U::Elu, U::Selu, U::Softplus, U::Softsign, U::HardSwish);
}

}  // namespace

const Emitters<GraphWriter>& emitters() {
  static const Emitters<GraphWriter> kEmitters(
      unary, binary, conv, pool, conv_transpose, resize, lrn, clamp, prelu, reduce, arg_extreme, cumsum, top_k, split,
      squeeze, transpose, pad, non_zero, suppress, random, softmax, branch, loop, select, cast, matmul,
      scatter_elements, find_key, layer_norm, recurrence, depth_to_space, space_to_depth, shape, range, reshape,
      expand_dims, concat, broadcast, tile, plain_slice, gather, gather_nd, scatter_nd, quantize, dequantize,
      integer_dense);
  return kEmitters;
}

bool takes(const Node& node) {
  if (const std::optional<bool> verdict = takes_int8_op(node, false)) return *verdict;
  if (!has_operator(node) || !has_common_form(node) || !has_kernel_for_dtype(node)) return false;
  if (is_kind(node, B::Pow)) return is_float(data_dtype(node));  // It would round integers.
  // ONNX Runtime takes 1 / a * b for b / a.
  if (is_kind(node, B::Div) && passes::is_all(node.input(0), 1)) return is_float(data_dtype(node));
  if (node.is<ops::Conv, ops::ConvTranspose, ops::Pool>()) return has_usual_padding(node);
  if (is_kind(node, kResizeNearest)) return repeats_pixels(node);
  if (is_kind(node, B::Mod, B::FloorMod)) return is_kind(node, B::Mod) == is_float(data_dtype(node));
  if (node.is<ops::Reshape>()) return !open_axis_beside_empty(node);  // ONNX forbids that.
  if (const auto* op = node.as<ops::MatMul>()) return !op->transpose_a && !op->transpose_b;
  if (const auto* op = node.as<ops::Gather>()) return op->batch_dims == 0;
  if (const auto* op = node.as<ops::Pad>()) return op->mode != ops::Pad::Mode::Symmetric;
  if (node.as<ops::Split>() && node.inputs().size() > 2)
    return node.input(2)->constant() && std::ranges::count(fixed_ints(node.input(2)), -1) == 0;
  return true;
}

}  // namespace thaw::exporting::onnx
