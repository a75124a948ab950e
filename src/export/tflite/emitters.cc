#include "export/canonical_ops.h"
#include "export/tflite/int8.h"
#include "export/tflite/windows.h"

namespace thaw::exporting::tflite {
namespace {

// The operators that have the same inputs and meaning.
const std::map<U, Builtin> kUnaryOperators = {{U::Abs, Builtin::Abs},       {U::Neg, Builtin::Neg},
                                              {U::Sqrt, Builtin::Sqrt},     {U::Exp, Builtin::Exp},
                                              {U::Log, Builtin::Log},       {U::Sin, Builtin::Sin},
                                              {U::Cos, Builtin::Cos},       {U::Tanh, Builtin::Tanh},
                                              {U::Floor, Builtin::Floor},   {U::Ceil, Builtin::Ceil},
                                              {U::Round, Builtin::Round},   {U::Sigmoid, Builtin::Logistic},
                                              {U::Elu, Builtin::Elu},       {U::HardSwish, Builtin::HardSwish},
                                              {U::Gelu, Builtin::Gelu},     {U::GeluTanh, Builtin::Gelu},
                                              {U::Not, Builtin::LogicalNot}};
const std::map<B, Builtin> kBinaryOperators = {{B::Add, Builtin::Add},
                                               {B::Sub, Builtin::Sub},
                                               {B::Mul, Builtin::Mul},
                                               {B::Div, Builtin::Div},
                                               {B::FloorDiv, Builtin::FloorDiv},
                                               {B::FloorMod, Builtin::FloorMod},
                                               {B::Pow, Builtin::Pow},
                                               {B::Atan2, Builtin::Atan2},
                                               {B::Maximum, Builtin::Maximum},
                                               {B::Minimum, Builtin::Minimum},
                                               {B::And, Builtin::LogicalAnd},
                                               {B::Or, Builtin::LogicalOr},
                                               {B::Equal, Builtin::Equal},
                                               {B::NotEqual, Builtin::NotEqual},
                                               {B::Less, Builtin::Less},
                                               {B::LessEqual, Builtin::LessEqual},
                                               {B::Xor, Builtin::BitwiseXor},
                                               {B::Greater, Builtin::Greater},
                                               {B::GreaterEqual, Builtin::GreaterEqual}};

constexpr int32_t kAbsent = -1;

void unary(const ops::Unary& op, GraphWriter& w) {
  const Builtin code = kUnaryOperators.at(op.kind);
  if (code != Builtin::Gelu) return w.write(code, w.all());
  w.write(code, w.all(), schema::GeluOptionsT{.approximate = op.kind == U::GeluTanh});
}

void binary(const ops::Binary& op, GraphWriter& w) { w.write(kBinaryOperators.at(op.kind), w.all()); }

void prelu(const ops::PRelu& /*op*/, GraphWriter& w) {
  const Tensor* slope = w.node().input(1)->constant();
  if (!slope || slope->size() != 1) return w.write(Builtin::Prelu, w.all());
  w.write(Builtin::LeakyRelu, {w.in(0)}, schema::LeakyReluOptionsT{.alpha = static_cast<float>(to_double(*slope))});
}

void cast(const ops::Cast& /*op*/, GraphWriter& w) {
  const bool is_weight = w.node().input(0)->constant() && w.type(0).dtype == DType::Float16;
  w.write(is_weight ? Builtin::Dequantize : Builtin::Cast, w.all());
}

void matmul(const ops::MatMul& op, GraphWriter& w) {
  const auto weights = w.type(1).shape();
  if (!op.transpose_a && op.transpose_b && weights && weights->size() == 2 && weights->back() > 0) {
    return w.write(Builtin::FullyConnected, {w.in(0), w.in(1), kAbsent},
                   schema::FullyConnectedOptionsT{.keep_rank = true});
  }
  w.write(Builtin::BatchMatMul, w.all(),
          schema::BatchMatMulOptionsT{.transpose_a = op.transpose_a, .transpose_b = op.transpose_b});
}

void reduce(const ops::Reduce& op, GraphWriter& w) {
  constexpr std::array kCodes{Builtin::Sum, Builtin::Mean, Builtin::ReduceProd, Builtin::ReduceMax, Builtin::ReduceMin};
  const Ints axes = distinct_axes(fixed_ints(w.node().input(1)), w.type(0).rank());
  w.write(kCodes.at(static_cast<size_t>(op.kind)), {w.in(0), w.ints(axes)},
          schema::ReducerOptionsT{.keep_dims = op.keep_dims});
}

void arg_extreme(const ops::ArgExtreme& op, GraphWriter& w) {
  const Indices inputs{w.in(0), w.narrowed(1)};
  const schema::TensorType type = code_of(w.result().dtype);
  if (op.largest) return w.write(Builtin::ArgMax, inputs, schema::ArgMaxOptionsT{.output_type = type});
  w.write(Builtin::ArgMin, inputs, schema::ArgMinOptionsT{.output_type = type});
}

void cumsum(const ops::Cumulative& op, GraphWriter& w) {
  w.write(Builtin::Cumsum, {w.in(0), w.narrowed(1)},
          schema::CumsumOptionsT{.exclusive = op.exclusive, .reverse = op.reverse});
}

void reshape(const ops::Reshape& /*op*/, GraphWriter& w) {
  const Shape shape = *w.result().partial_shape();
  if (std::ranges::count(shape, -1) == 0) return w.write(Builtin::Reshape, {w.in(0), w.ints(shape)});
  if (!w.type(1).has_rank(1)) return w.write(Builtin::Reshape, {w.in(0), w.ints({-1})});
  w.write(Builtin::Reshape, {w.in(0), w.narrowed(1)});
}

void squeeze(const ops::Squeeze& /*op*/, GraphWriter& w) {
  if (const auto shape = w.result().shape()) return w.write(Builtin::Reshape, {w.in(0), w.ints(*shape)});
  const Ints axes = squeezed_axes(w.node());
  Ints kept = iota(w.type(0).rank());
  std::erase_if(kept, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  const int32_t shape = w.add(Builtin::Gather, {w.shape_of(0), w.ints(kept)}, index_vector(std::ssize(kept)),
                              schema::GatherOptionsT{.axis = 0});
  w.write(Builtin::Reshape, {w.in(0), shape});
}

void transpose(const ops::Transpose& /*op*/, GraphWriter& w) {
  w.write(Builtin::Transpose, {w.in(0), w.ints(fixed_order(w.node()))});
}

void concat(const ops::Concat& /*op*/, GraphWriter& w) {
  const int64_t axis = fixed_axis(w.node().input(0), w.result().rank());
  w.write(Builtin::Concatenation, w.all(1), schema::ConcatenationOptionsT{.axis = narrow(axis)});
}

void split(const ops::Split& op, GraphWriter& w) {
  const int32_t count = narrow(op.count);
  if (w.node().inputs().size() == 2)
    return w.write(Builtin::Split, {w.narrowed(1), w.in(0)}, schema::SplitOptionsT{.count = count});
  w.write(Builtin::SplitV, {w.in(0), w.narrowed(2), w.narrowed(1)}, schema::SplitVOptionsT{.count = count});
}

void pad(const ops::Pad& op, GraphWriter& w) {
  const ops::Pad::Mode mode = op.mode;
  const Indices inputs = ops::joined({w.in(0), w.narrowed(1)}, w.all(2));
  if (mode == ops::Pad::Mode::Constant) return w.write(inputs.size() > 2 ? Builtin::PadV2 : Builtin::Pad, inputs);
  w.write(Builtin::MirrorPad, inputs,
          schema::MirrorPadOptionsT{.mode = mode == ops::Pad::Mode::Symmetric ? schema::MirrorMode::Symmetric
                                                                              : schema::MirrorMode::Reflect});
}

void strided_slice(const PlainSlice& op, GraphWriter& w) {
  w.write(Builtin::StridedSlice, {w.in(0), w.narrowed(1), w.narrowed(2), w.narrowed(3)},
          schema::StridedSliceOptionsT{.begin_mask = narrow(op.begin_mask), .end_mask = narrow(op.end_mask)});
}

void gather(const ops::Gather& /*op*/, GraphWriter& w) {
  const int64_t axis = fixed_axis(w.node().input(2), w.type(0).rank());
  w.write(Builtin::Gather, {w.in(0), w.in(1)}, schema::GatherOptionsT{.axis = narrow(axis)});
}

void softmax(const ops::Softmax& op, GraphWriter& w) {
  if (op.log) return w.write(Builtin::LogSoftmax, w.all());
  w.write(Builtin::Softmax, w.all(), schema::SoftmaxOptionsT{.beta = 1});
}

void random(const ops::Random& op, GraphWriter& w) {
  const bool is_uniform = op.distribution == ops::Random::Distribution::Uniform;
  w.write(is_uniform ? Builtin::RandomUniform : Builtin::RandomStandardNormal, {w.narrowed(0)},
          schema::RandomOptionsT{});
}

void branch(const ops::If& /*op*/, GraphWriter& w) {
  const schema::IfOptionsT options{.then_subgraph = w.region(0), .else_subgraph = w.region(1)};
  w.write(Builtin::If, w.all(), options);
}

void loop(const ops::While& /*op*/, GraphWriter& w) {
  const schema::WhileOptionsT options{.condition_subgraph = w.region(0), .body_subgraph = w.region(1)};
  w.write(Builtin::While, w.all(), options);
}

void select(const ops::Select& /*op*/, GraphWriter& w) { w.write(Builtin::SelectV2, w.all()); }

void clamp(const ops::Clamp& op, GraphWriter& w) { w.write(op.high == 6 ? Builtin::Relu6 : Builtin::Relu, w.all()); }

void top_k(const ops::TopK& /*op*/, GraphWriter& w) { w.write(Builtin::TopKV2, {w.in(0), w.narrowed(1)}); }

void depth_to_space(const ops::DepthToSpace& op, GraphWriter& w) {
  w.write(Builtin::DepthToSpace, w.all(), schema::DepthToSpaceOptionsT{.block_size = narrow(op.block)});
}

void space_to_depth(const ops::SpaceToDepth& op, GraphWriter& w) {
  w.write(Builtin::SpaceToDepth, w.all(), schema::SpaceToDepthOptionsT{.block_size = narrow(op.block)});
}

void shape(const ops::ShapeOf& /*op*/, GraphWriter& w) {
  w.write(Builtin::Shape, w.all(), schema::ShapeOptionsT{.output_type = code_of(w.result().dtype)});
}

void range(const ops::Range& /*op*/, GraphWriter& w) { w.write(Builtin::Range, w.all()); }

void expand_dims(const ops::ExpandDims& /*op*/, GraphWriter& w) {
  w.write(Builtin::ExpandDims, {w.in(0), w.narrowed(1)});
}

void broadcast(const ops::Broadcast& /*op*/, GraphWriter& w) {
  int32_t sizes = w.narrowed(1);
  if (w.type(1).has_rank(0)) sizes = w.add(Builtin::Reshape, {sizes, w.ints({1})}, index_vector(1));
  w.write(Builtin::BroadcastTo, {w.in(0), sizes});
}

void tile(const ops::Tile& /*op*/, GraphWriter& w) { w.write(Builtin::Tile, w.all()); }

void slice(const ops::Slice& /*op*/, GraphWriter& w) {
  w.write(Builtin::Slice, {w.in(0), w.narrowed(1), w.narrowed(2)});
}

void gather_nd(const ops::GatherNd& /*op*/, GraphWriter& w) { w.write(Builtin::GatherNd, w.all()); }

void non_zero(const ops::NonZero& /*op*/, GraphWriter& w) { w.write(Builtin::Where, w.all()); }

// ScatterNd adds up the rows that have one place.
void sum_by_scatter(GraphWriter& w) {
  const int32_t places = w.add(Builtin::Reshape, {w.in(1), w.ints({-1, 1})}, {DType::Int32, Dims{w.type(1).dim(0), 1}});
  const int32_t count = w.add(Builtin::Reshape, {w.in(2), w.ints({1})}, index_vector(1));
  const int32_t columns = w.add(Builtin::Slice, {w.shape_of(0), w.ints({1}), w.ints({1})}, index_vector(1));
  const int32_t shape =
      w.add(Builtin::Concatenation, {count, columns}, index_vector(2), schema::ConcatenationOptionsT{.axis = 0});
  w.write(Builtin::ScatterNd, {places, w.in(0), shape});
}

void segments(const PlainSegments& op, GraphWriter& w) {
  using Kind = ops::SegmentReduce::Kind;
  if (w.result().dtype == DType::Int64) return sum_by_scatter(w);
  const std::map<Kind, Builtin> codes{{Kind::Sum, Builtin::UnsortedSegmentSum},
                                      {Kind::Product, Builtin::UnsortedSegmentProd},
                                      {Kind::Max, Builtin::UnsortedSegmentMax},
                                      {Kind::Min, Builtin::UnsortedSegmentMin}};
  w.write(codes.at(op.kind), w.all());
}

void suppress(const PaddedSuppression& /*op*/, GraphWriter& w) { w.write(Builtin::NonMaxSuppressionV4, w.all()); }

// The operator keeps its states in variables. They are written before each run, which would else go on from the last.
void lstm(const GatewiseLstm& /*op*/, GraphWriter& w) {
  const Indices given = w.all();
  Indices inputs = ops::part(given, 0, GatewiseLstm::kFirstBias);
  inputs.insert(inputs.end(), 3, kAbsent);  // Peepholes.
  inputs = ops::joined(inputs, ops::part(given, GatewiseLstm::kFirstBias, GatewiseLstm::kFirstState));
  inputs.insert(inputs.end(), 2, kAbsent);  // A projection.
  for (size_t state = GatewiseLstm::kFirstState; state < given.size(); ++state)
    inputs.push_back(
        w.as_variable(w.add(Builtin::Add, {given[state], w.constant(scalar_tensor(0.0F))}, w.type(state))));
  inputs.insert(inputs.end(), 4, kAbsent);  // Layer norms.
  w.write(Builtin::UnidirectionalSequenceLstm, inputs,
          schema::SequenceLstmOptionsT{.activation = schema::Activation::Tanh, .time_major = true});
}

bool has_operator(const Node& node) {
  if (const auto* op = node.as<ops::Unary>()) return kUnaryOperators.contains(op->kind);
  if (const auto* op = node.as<ops::Binary>()) return kBinaryOperators.contains(op->kind);
  if (const auto* op = node.as<ops::Cumulative>()) return !op->product;
  return emitters().has_one_for(node);
}

bool has_kernel_for_dtype(const Node& node) {
  const DType dtype = data_dtype(node);
  if (is_kind(node, B::And, B::Or, U::Not)) return dtype == DType::Bool;
  if (is_kind(node, B::Pow)) return dtype == DType::Float32;     // Integers would not wrap around.
  if (is_kind(node, B::FloorDiv)) return dtype == DType::Int32;  // It refuses to divide a float by 0.
  if (is_kind(node, B::Xor)) return dtype == DType::Int32;
  if (dtype == DType::Float32 || node.op().is_view() || node.is<ops::Cast, ops::ShapeOf>()) return true;
  if (!is_index(dtype) || node.is<ops::MatMul, ops::Clamp>() || is_kind(node, U::Abs, kResizeNearest)) return false;
  if (const auto* op = node.as<PlainSegments>()) return dtype == DType::Int32 || op->kind == PlainSegments::Kind::Sum;
  return dtype == DType::Int32 || !(node.is<ops::ArgExtreme>() || is_kind(node, B::Div));
}

}  // namespace

const Emitters<GraphWriter>& emitters() {
  static const Emitters<GraphWriter> kEmitters(
      unary, binary, conv, conv_transpose, pool, resize, lrn, prelu, cast, matmul, reduce, arg_extreme, cumsum, reshape,
      squeeze, transpose, concat, split, pad, strided_slice, gather, softmax, random, branch, loop, select, clamp,
      top_k, depth_to_space, space_to_depth, shape, range, expand_dims, broadcast, tile, slice, gather_nd, non_zero,
      segments, suppress, lstm, quantize, integer_dense);
  return kEmitters;
}

int64_t most_axes(const Node& node) {
  if (node.op().is_view()) return kMostWrittenAxes;
  const bool broadcasts = node.inputs().size() > 1 && !same_shape(node.input(0)->type, node.input(1)->type);
  if (is_kind(node, B::Add, B::Sub, B::Mul)) return 6;
  if (node.is<ops::Select, ops::Slice, ops::StridedSlice, ops::Pad, ops::MatMul>() ||
      is_kind(node, B::Div, B::Maximum, B::Minimum))
    return 5;
  if (broadcasts && node.is<ops::Binary, ops::PRelu>()) return 4;
  // XNNPACK claims these with more axes, and then fails.
  const bool is_delegated = node.is<ops::Unary, ops::Binary, ops::Clamp, ops::PRelu, ops::Cast, ops::Transpose,
                                    ops::Concat, ops::Split, ops::Reduce, ops::Softmax>();
  return is_delegated ? 6 : 8;
}

// XNNPACK's windows fail on an empty batch too, but a guard makes sizes dynamic, for which older releases give XNNPACK
// up.
bool fails_when_empty(const Node& node) { return node.is<ops::Softmax>(); }

bool takes(const Node& node) {
  if (const std::optional<bool> verdict = takes_int8_op(node, true)) return *verdict;
  if (!has_operator(node) || !has_common_form(node)) return false;
  const Type& result = node.output()->type;
  if (!has_kernel_for_dtype(node) || !result.has_rank() || axes_in(node) > most_axes(node)) return false;
  if (node.is<ops::Conv, ops::ConvTranspose, ops::Pool>()) return takes_window(node);
  if (is_kind(node, B::Atan2)) return same_shape(node.input(0)->type, node.input(1)->type);
  if (const auto* op = node.as<ops::Clamp>()) return *op == ops::Clamp{0} || *op == ops::Clamp{0, 6};
  if (const auto* op = node.as<ops::Softmax>()) return normalize_axis(op->axis, result.rank()) == result.rank() - 1;
  if (node.is<ops::Reshape>()) return !open_axis_beside_empty(node);  // It would make the -1 a 0.
  if (const auto* op = node.as<ops::Gather>()) return op->batch_dims == 0;
  return true;
}

}  // namespace thaw::exporting::tflite
