#include "export/canonical_ops.h"
#include "export/tflite/writer.h"

namespace thaw::exporting::tflite {
namespace {

std::int8_t flag(bool value) { return value ? 1 : 0; }
int32_t narrow(int64_t value) { return static_cast<int32_t>(value); }
std::int8_t padding_of(const ops::Window& window) { return window.same ? kSame : kValid; }
Type index_vector(int64_t size) { return {DType::Int32, Dims{size}}; }

int32_t shape_of(Site& s, size_t input) {
  return s.add(Builtin::Shape, {s.in(input)}, index_vector(s.type(input).rank()),
               {OptionsType::Shape, {code_of(DType::Int32)}});
}

int32_t bias_or_zeros(Site& s, size_t input, int64_t channels) {
  return input < s.node().inputs().size() ? s.in(input) : s.constant(Tensor(DType::Float32, {channels}));
}

OptionTable volume_options(const ops::Window& window) {
  const Ints& strides = window.strides;
  const Ints& dilations = window.dilations;
  return {OptionsType::Conv3d,
          {padding_of(window), narrow(strides[0]), narrow(strides[2]), narrow(strides[1]), kNoActivation,
           narrow(dilations[0]), narrow(dilations[2]), narrow(dilations[1])}};
}

void conv(Site& s) {
  const auto& op = *s.node().as<Rearranged>();
  const ops::Window& window = op.geometry.window;
  const int64_t channels = s.result().dim(-1).number();
  const Indices inputs{s.in(0), s.in(1), bias_or_zeros(s, 2, channels)};
  if (window.rank() == 3) return s.write(Builtin::Conv3d, inputs, volume_options(window));
  const bool is_depthwise = op.weight_order[0] == 2;
  OptionTable options{is_depthwise ? OptionsType::DepthwiseConv2d : OptionsType::Conv2d,
                      {padding_of(window), narrow(window.strides[1]), narrow(window.strides[0])}};
  if (is_depthwise) options.fields.emplace_back(narrow(channels / op.geometry.groups));
  options.fields.insert(options.fields.end(),
                        {kNoActivation, narrow(window.dilations[1]), narrow(window.dilations[0])});
  s.write(is_depthwise ? Builtin::DepthwiseConv2d : Builtin::Conv2d, inputs, options);
}

void conv_transpose(Site& s) {
  const ops::Window& window = op_of<ops::ConvTranspose>(s.node()).window;
  const Indices inputs = ops::joined({s.narrowed(2), s.in(1), s.in(0)}, s.all(3));
  if (window.rank() == 3) return s.write(Builtin::Conv3dTranspose, inputs, volume_options(window));
  s.write(Builtin::TransposeConv, inputs,
          {OptionsType::TransposeConv, {padding_of(window), narrow(window.strides[1]), narrow(window.strides[0])}});
}

void pool(Site& s) {
  const auto& op = op_of<ops::Pool>(s.node());
  const Builtin code = op.kind == ops::Pool::Kind::Max ? Builtin::MaxPool2d : Builtin::AveragePool2d;
  const OptionTable options{OptionsType::Pool2d,
                            {padding_of(op.window), narrow(op.window.strides[1]), narrow(op.window.strides[0]),
                             narrow(op.kernel[1]), narrow(op.kernel[0])}};
  const Shape shape = *s.result().partial_shape();
  if (shape[0] >= 0 || std::ranges::min(ops::part(shape, 1)) <= 0) return s.write(code, s.all(), options);
  // For an empty batch, XNNPACK leaves the height and width unset.
  s.write(Builtin::Reshape, {s.add(code, s.all(), s.result(), options), s.ints(shape)});
}

int32_t resized_size(Site& s, const ops::Resize& op) {
  const Shape shape = *s.result().partial_shape();
  if (shape[1] > 0 && shape[2] > 0) return s.ints({shape[1], shape[2]});
  if (!op.factors) return s.narrowed(1);
  const int32_t size = s.add(Builtin::Slice, {shape_of(s, 0), s.ints({1}), s.ints({2})}, index_vector(2));
  return s.add(Builtin::Mul, {size, s.ints(*op.factors)}, index_vector(2));
}

void resize(Site& s) {
  const auto& op = op_of<ops::Resize>(s.node());
  const std::int8_t corners = flag(op.sampling == ops::Sampling::AlignCorners);
  const std::int8_t centres = flag(op.sampling == ops::Sampling::HalfPixel);
  const Indices inputs{s.in(0), resized_size(s, op)};
  if (op.method == ops::Resize::Method::Nearest)
    return s.write(Builtin::ResizeNearestNeighbor, inputs, {OptionsType::ResizeNearestNeighbor, {corners, centres}});
  s.write(Builtin::ResizeBilinear, inputs, {OptionsType::ResizeBilinear, {0, 0, corners, centres}});
}

void lrn(Site& s) {
  const auto& op = op_of<ops::Lrn>(s.node());
  s.write(Builtin::LocalResponseNormalization, s.all(),
          {OptionsType::LocalResponseNormalization, {narrow(op.radius), op.bias, op.alpha, op.beta}});
}

void prelu(Site& s) {
  const Tensor* slope = s.node().input(1)->constant();
  if (!slope || slope->size() != 1) return s.write(Builtin::Prelu, s.all());
  s.write(Builtin::LeakyRelu, {s.in(0)}, {OptionsType::LeakyRelu, {static_cast<float>(to_double(*slope))}});
}

void cast(Site& s) {
  const bool is_weight = s.node().input(0)->constant() && s.type(0).dtype == DType::Float16;
  s.write(is_weight ? Builtin::Dequantize : Builtin::Cast, s.all());
}

void matmul(Site& s) {
  const auto& op = op_of<ops::MatMul>(s.node());
  const auto weights = s.type(1).shape();
  if (!op.transpose_a && op.transpose_b && weights && weights->size() == 2 && weights->back() > 0) {
    const std::int8_t plain_weights = 0;
    return s.write(Builtin::FullyConnected, {s.in(0), s.in(1), -1},
                   {OptionsType::FullyConnected, {kNoActivation, plain_weights, flag(true)}});
  }
  s.write(Builtin::BatchMatMul, s.all(), {OptionsType::BatchMatMul, {flag(op.transpose_a), flag(op.transpose_b)}});
}

void reduce(Site& s) {
  constexpr std::array kCodes{Builtin::Sum, Builtin::Mean, Builtin::ReduceProd, Builtin::ReduceMax, Builtin::ReduceMin};
  const auto& op = op_of<ops::Reduce>(s.node());
  const Ints axes = distinct_axes(fixed_ints(s.node().input(1)), s.type(0).rank());
  s.write(kCodes.at(static_cast<size_t>(op.kind)), {s.in(0), s.ints(axes)},
          {OptionsType::Reducer, {flag(op.keep_dims)}});
}

void arg_extreme(Site& s) {
  const bool largest = op_of<ops::ArgExtreme>(s.node()).largest;
  s.write(largest ? Builtin::ArgMax : Builtin::ArgMin, {s.in(0), s.narrowed(1)},
          {largest ? OptionsType::ArgMax : OptionsType::ArgMin, {code_of(s.result().dtype)}});
}

void cumsum(Site& s) {
  const auto& op = op_of<ops::Cumulative>(s.node());
  s.write(Builtin::Cumsum, {s.in(0), s.narrowed(1)}, {OptionsType::Cumsum, {flag(op.exclusive), flag(op.reverse)}});
}

void reshape(Site& s) {
  const Shape shape = *s.result().partial_shape();
  if (std::ranges::count(shape, -1) == 0) return s.write(Builtin::Reshape, {s.in(0), s.ints(shape)});
  if (!s.type(1).has_rank(1)) return s.write(Builtin::Reshape, {s.in(0), s.ints({-1})});
  s.write(Builtin::Reshape, {s.in(0), s.narrowed(1)});
}

void squeeze(Site& s) {
  if (const auto shape = s.result().shape()) return s.write(Builtin::Reshape, {s.in(0), s.ints(*shape)});
  const Ints axes = squeezed_axes(s.node());
  Ints kept = iota(s.type(0).rank());
  std::erase_if(kept, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  const int32_t shape = s.add(Builtin::Gather, {shape_of(s, 0), s.ints(kept)}, index_vector(std::ssize(kept)),
                              {OptionsType::Gather, {0}});
  s.write(Builtin::Reshape, {s.in(0), shape});
}

void transpose(Site& s) {
  Ints order = fixed_ints(s.node().input(1));
  for (int64_t& axis : order) axis = normalize_axis(axis, std::ssize(order));
  s.write(Builtin::Transpose, {s.in(0), s.ints(order)});
}

void concat(Site& s) {
  const int64_t axis = fixed_axis(s.node().input(0), s.result().rank());
  s.write(Builtin::Concatenation, s.all(1), {OptionsType::Concatenation, {narrow(axis)}});
}

void split(Site& s) {
  const int32_t count = narrow(op_of<ops::Split>(s.node()).count);
  if (s.node().inputs().size() == 2)
    return s.write(Builtin::Split, {s.narrowed(1), s.in(0)}, {OptionsType::Split, {count}});
  s.write(Builtin::SplitV, {s.in(0), s.narrowed(2), s.narrowed(1)}, {OptionsType::SplitV, {count}});
}

void pad(Site& s) {
  const ops::Pad::Mode mode = op_of<ops::Pad>(s.node()).mode;
  const Indices inputs = ops::joined({s.in(0), s.narrowed(1)}, s.all(2));
  if (mode == ops::Pad::Mode::Constant) return s.write(inputs.size() > 2 ? Builtin::PadV2 : Builtin::Pad, inputs);
  s.write(Builtin::MirrorPad, inputs, {OptionsType::MirrorPad, {flag(mode == ops::Pad::Mode::Symmetric)}});
}

void strided_slice(Site& s) {
  const auto& op = op_of<PlainSlice>(s.node());
  s.write(Builtin::StridedSlice, {s.in(0), s.narrowed(1), s.narrowed(2), s.narrowed(3)},
          {OptionsType::StridedSlice, {narrow(op.begin_mask), narrow(op.end_mask)}});
}

void gather(Site& s) {
  const int64_t axis = fixed_axis(s.node().input(2), s.type(0).rank());
  s.write(Builtin::Gather, {s.in(0), s.in(1)}, {OptionsType::Gather, {narrow(axis)}});
}

/// The most axes that the kernel handles.
int64_t most_axes(const Node& node) {
  const bool broadcasts = node.inputs().size() > 1 && !same_shape(node.input(0)->type, node.input(1)->type);
  if (is_one_of(node, "Add Sub Mul Transpose")) return 6;
  if (is_one_of(node, "Div Maximum Minimum Select Slice Pad MatMul")) return 5;
  return broadcasts && (node.as<ops::Binary>() || node.as<ops::PRelu>()) ? 4 : 8;
}

bool has_kernel_for_dtype(const Node& node) {
  const DType dtype = data_dtype(node);
  if (is_one_of(node, "And Or Not")) return dtype == DType::Bool;
  if (dtype == DType::Float32 || node.op().is_view() || is_one_of(node, "Cast Shape")) return true;
  if (!is_index(dtype) || is_one_of(node, "Abs MatMul ResizeNearest Clamp")) return false;
  return dtype == DType::Int32 || !is_one_of(node, "Div FloorDiv Pow ArgMax ArgMin");
}

bool takes_window(const Node& node) {
  const std::optional<Geometry> geometry = geometry_of(node);
  if (!geometry || !(geometry->window.same || geometry->window.is_valid_padding())) return false;
  const int64_t rank = geometry->window.rank();
  for (const int64_t axis : iota(rank)) {
    if (geometry->reach(axis) > INT32_MAX) return false;
  }
  if (node.as<ops::Pool>()) return rank == 2 && !geometry->is_dilated();
  if (const auto* op = node.as<ops::ConvTranspose>())
    return rank >= 2 && !op->growth && op->groups == 1 && !geometry->is_dilated();
  return rank == 2 || (rank == 3 && geometry->groups == 1);
}

}  // namespace

std::optional<Builtin> twin_of(const Node& node) {
  using enum Builtin;
  static const std::map<std::string_view, Builtin> kTwins = {{"Abs", Abs},
                                                             {"Neg", Neg},
                                                             {"Sqrt", Sqrt},
                                                             {"Exp", Exp},
                                                             {"Log", Log},
                                                             {"Sin", Sin},
                                                             {"Cos", Cos},
                                                             {"Tanh", Tanh},
                                                             {"Floor", Floor},
                                                             {"Ceil", Ceil},
                                                             {"Round", Round},
                                                             {"Sigmoid", Logistic},
                                                             {"Elu", Elu},
                                                             {"HardSwish", HardSwish},
                                                             {"Not", LogicalNot},
                                                             {"Add", Add},
                                                             {"Sub", Sub},
                                                             {"Mul", Mul},
                                                             {"Div", Div},
                                                             {"FloorDiv", FloorDiv},
                                                             {"FloorMod", FloorMod},
                                                             {"Pow", Pow},
                                                             {"Atan2", Atan2},
                                                             {"Maximum", Maximum},
                                                             {"Minimum", Minimum},
                                                             {"And", LogicalAnd},
                                                             {"Or", LogicalOr},
                                                             {"Equal", Equal},
                                                             {"NotEqual", NotEqual},
                                                             {"Less", Less},
                                                             {"LessEqual", LessEqual},
                                                             {"Greater", Greater},
                                                             {"GreaterEqual", GreaterEqual},
                                                             {"Select", SelectV2},
                                                             {"LogSoftmax", LogSoftmax},
                                                             {"Range", Range},
                                                             {"Tile", Tile},
                                                             {"GatherNd", GatherNd},
                                                             {"NonZero", Where}};
  const auto found = kTwins.find(node.op().name());
  return found == kTwins.end() ? std::nullopt : std::optional(found->second);
}

const Emitters<Site>& emitters() {
  static const Emitters<Site> kEmitters = {
      {"If",
       [](Site& s) {
         s.write(Builtin::If, s.all(), {OptionsType::If, {s.region(0), s.region(1)}});
       }},
      {"While",
       [](Site& s) {
         s.write(Builtin::While, s.all(), {OptionsType::While, {s.region(0), s.region(1)}});
       }},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"MaxPool", pool},
      {"AveragePool", pool},
      {"ResizeBilinear", resize},
      {"ResizeNearest", resize},
      {"Lrn", lrn},
      {"DepthToSpace",
       [](Site& s) {
         s.write(Builtin::DepthToSpace, s.all(),
                 {OptionsType::DepthToSpace, {narrow(op_of<ops::DepthToSpace>(s.node()).block)}});
       }},
      {"SpaceToDepth",
       [](Site& s) {
         s.write(Builtin::SpaceToDepth, s.all(),
                 {OptionsType::SpaceToDepth, {narrow(op_of<ops::SpaceToDepth>(s.node()).block)}});
       }},
      {"Clamp",
       [](Site& s) { s.write(op_of<ops::Clamp>(s.node()).high == 6 ? Builtin::Relu6 : Builtin::Relu, s.all()); }},
      {"PRelu", prelu},
      {"Gelu",
       [](Site& s) {
         s.write(Builtin::Gelu, s.all(), {OptionsType::Gelu, {flag(false)}});
       }},
      {"GeluTanh",
       [](Site& s) {
         s.write(Builtin::Gelu, s.all(), {OptionsType::Gelu, {flag(true)}});
       }},
      {"Cast", cast},
      {"Softmax",
       [](Site& s) {
         s.write(Builtin::Softmax, s.all(), {OptionsType::Softmax, {1.0F}});
       }},
      {"MatMul", matmul},
      {"ReduceSum", reduce},
      {"ReduceMean", reduce},
      {"ReduceProd", reduce},
      {"ReduceMax", reduce},
      {"ReduceMin", reduce},
      {"ArgMax", arg_extreme},
      {"ArgMin", arg_extreme},
      {"Cumsum", cumsum},
      {"TopK",
       [](Site& s) {
         s.write(Builtin::TopKV2, {s.in(0), s.narrowed(1)});
       }},
      {"Shape",
       [](Site& s) {
         s.write(Builtin::Shape, s.all(), {OptionsType::Shape, {code_of(s.result().dtype)}});
       }},
      {"Reshape", reshape},
      {"Squeeze", squeeze},
      {"ExpandDims",
       [](Site& s) {
         s.write(Builtin::ExpandDims, {s.in(0), s.narrowed(1)});
       }},
      {"Transpose", transpose},
      {"Concat", concat},
      {"Split", split},
      {"Broadcast",
       [](Site& s) {
         s.write(Builtin::BroadcastTo, {s.in(0), s.narrowed(1)});
       }},
      {"Pad", pad},
      {"Slice",
       [](Site& s) {
         s.write(Builtin::Slice, {s.in(0), s.narrowed(1), s.narrowed(2)});
       }},
      {"PlainSlice", strided_slice},
      {"Gather", gather},
      {"RandomUniform",
       [](Site& s) {
         s.write(Builtin::RandomUniform, {s.narrowed(0)}, {OptionsType::Random, {}});
       }},
      {"RandomNormal",
       [](Site& s) {
         s.write(Builtin::RandomStandardNormal, {s.narrowed(0)}, {OptionsType::Random, {}});
       }},
  };
  return kEmitters;
}

bool takes(const Node& node) {
  if ((!twin_of(node) && !emitters().contains(node.op().name())) || !has_common_form(node)) return false;
  const Type& result = node.output()->type;
  if (!has_kernel_for_dtype(node) || !result.has_rank() || result.rank() > most_axes(node)) return false;
  if (is_one_of(node, "Conv ConvTranspose MaxPool AveragePool")) return takes_window(node);
  if (is_one_of(node, "Atan2")) return same_shape(node.input(0)->type, node.input(1)->type);
  if (const auto* op = node.as<ops::Clamp>()) return *op == ops::Clamp{0} || *op == ops::Clamp{0, 6};
  if (const auto* op = node.as<ops::Softmax>()) return normalize_axis(op->axis, result.rank()) == result.rank() - 1;
  if (const auto* op = node.as<ops::Gather>()) return op->batch_dims == 0;
  return true;
}

}  // namespace thaw::exporting::tflite
