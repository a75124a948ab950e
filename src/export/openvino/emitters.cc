#include <array>
#include <cmath>

#include "export/canonical_ops.h"
#include "export/openvino/writer.h"

namespace thaw::exporting::openvino {
namespace {

Attributes window_attributes(const Geometry& geometry) {
  Ints after = geometry.after;
  for (int64_t& amount : after) amount = std::max<int64_t>(amount, 0);
  return {{"strides", geometry.window.strides},
          {"pads_begin", geometry.before},
          {"pads_end", after},
          {"auto_pad", geometry.is_fixed ? "explicit" : "same_upper"}};
}

Port reshaped(Site& s, size_t input, const Shape& shape) {
  if (const Tensor* tensor = s.node().input(input)->constant()) return s.constant(tensor->reshaped(shape));
  return s.add({"Reshape"}, {s.in(input), s.ints(shape)}, {{"special_zero", false}});
}

/// Groups get an axis of their own in the weights, and the bias is a layer of its own.
void convolve(Site& s, Kind plain, Kind grouped, Attributes attributes, size_t bias) {
  const Geometry& geometry = s.node().as<Rearranged>()->geometry;
  attributes = ops::joined(attributes, window_attributes(geometry));
  attributes.emplace_back("dilations", geometry.window.dilations);
  Shape shape = *s.type(1).shape();
  Shape per_channel(shape.size(), 1);
  per_channel[1] = plain.type == std::string_view("Convolution") ? shape[0] : shape[1] * geometry.groups;
  shape[0] /= geometry.groups;
  const Port product =
      geometry.groups == 1
          ? s.write(plain, {s.in(0), s.in(1)}, attributes)[0]
          : s.write(grouped, {s.in(0), reshaped(s, 1, ops::joined({geometry.groups}, shape))}, attributes)[0];
  if (bias < s.node().inputs().size())
    s.write({"Add"}, {product, reshaped(s, bias, per_channel)}, {{"auto_broadcast", "numpy"}});
}

void conv_transpose(Site& s) {
  Ints added = s.node().as<Rearranged>()->geometry.after;
  for (int64_t& amount : added) amount = std::max<int64_t>(-amount, 0);
  convolve(s, {"ConvolutionBackpropData"}, {"GroupConvolutionBackpropData"}, {{"output_padding", added}},
           op_of<ops::ConvTranspose>(s.node()).bias_input());
}

/// In its usual mode, a Broadcast is moved past the arithmetic that follows, and a size of 0 then becomes 1.
Port broadcast(Site& s, Port x, int64_t from_rank, const Port& shape) {
  Ints axes = ops::part(iota(s.result().rank()), s.result().rank() - std::max<int64_t>(from_rank, 1));
  if (from_rank == 0) x = s.add({"Unsqueeze"}, {x, s.ints({0})});
  return s.add({"Broadcast", 3}, {x, shape, s.ints(axes)}, {{"mode", "explicit"}});
}

void broadcast_to(Site& s) {
  if (s.result().shape()) {
    s.write({"Broadcast", 3}, {s.in(0), s.flat(1)}, {{"mode", "numpy"}});
  } else {
    s.bind(0, broadcast(s, s.in(0), s.type(0).rank(), s.flat(1)));
  }
}

void pool(Site& s) {
  const Geometry& geometry = s.node().as<Rearranged>()->geometry;
  Attributes attributes =
      ops::joined(window_attributes(geometry), {{"kernel", geometry.kernel}, {"rounding_type", "floor"}});
  const bool is_max = op_of<ops::Pool>(s.node()).kind == ops::Pool::Kind::Max;
  if (!is_max) attributes.emplace_back("exclude-pad", true);
  const Kind kind{is_max ? "MaxPool" : "AvgPool"};
  if (s.type(0).dim(0).is_number()) {
    s.write(kind, s.all(), attributes);
    return;
  }
  // An empty batch would end the run without a word, and leave the last run's results. So it gets one blank picture.
  const auto sizes = [&](Kind step, const Ports& inputs, const Attributes& more = {}) {
    return s.add_many(step, inputs, more, {{DType::Int64}})[0];
  };
  const Port shape = s.shape_of(s.in(0));
  const Port batch = sizes({"Slice", 8}, {shape, s.ints({0}), s.ints({1}), s.ints({1})});
  const Port rest = sizes({"Slice", 8}, {shape, s.ints({1}), s.ints({s.type(0).rank()}), s.ints({1})});
  const Port lacking = sizes({"Subtract"}, {s.ints({1}), sizes({"Minimum"}, {batch, s.ints({1})})});
  const Port blank =
      broadcast(s, s.constant(scalar_tensor(0.0F)), 0, sizes({"Concat"}, {lacking, rest}, {{"axis", 0}}));
  const Port pooled = s.add(kind, {s.add({"Concat"}, {s.in(0), blank}, {{"axis", 0}})}, attributes);
  s.write({"Slice", 8}, {pooled, s.ints({0}), batch, s.ints({1})});
}

void resize(Site& s) {
  const auto& op = op_of<ops::Resize>(s.node());
  const bool is_nearest = op.method == ops::Resize::Method::Nearest;
  constexpr std::array kSamplings{"asymmetric", "align_corners", "half_pixel"};
  const Port amounts = op.factors ? s.constant(converted(vector_tensor(*op.factors), DType::Float32)) : s.in(1);
  s.write({"Interpolate", 11}, {s.in(0), amounts, s.ints({2, 3})},
          {{"mode", is_nearest ? "nearest" : "linear_onnx"},
           {"shape_calculation_mode", op.factors ? "scales" : "sizes"},
           {"coordinate_transformation_mode", kSamplings.at(is_nearest ? 0 : static_cast<size_t>(op.sampling))},
           {"nearest_mode", "floor"},
           {"pads_begin", Ints(4)},
           {"pads_end", Ints(4)}});
}

void lrn(Site& s) {
  const auto& op = op_of<ops::Lrn>(s.node());
  const int64_t size = 2 * op.radius + 1;
  s.write({"LRN"}, {s.in(0), s.ints({1})},
          {{"size", size}, {"alpha", op.alpha * static_cast<float>(size)}, {"beta", op.beta}, {"bias", op.bias}});
}

template <class T>
void move_blocks(Site& s) {
  s.write({std::string(T::kName).c_str()}, s.all(),
          {{"block_size", op_of<T>(s.node()).block}, {"mode", "blocks_first"}});
}

void clamp(Site& s) {
  const auto& op = op_of<ops::Clamp>(s.node());
  op == ops::Clamp{0} ? s.write({"ReLU"}, s.all()) : s.write({"Clamp"}, s.all(), {{"min", op.low}, {"max", op.high}});
}

// A vector of slopes would be laid along axis 1.
void prelu(Site& s) {
  const Ints added = iota(s.type(0).rank() - s.type(1).rank());
  s.write({"PReLU"}, {s.in(0), added.empty() ? s.in(1) : s.add({"Unsqueeze"}, {s.in(1), s.ints(added)})});
}

void divide(Site& s) { s.write({"Divide"}, s.all(), {{"auto_broadcast", "numpy"}, {"m_pythondiv", false}}); }

void cast(Site& s) {
  const Port port = s.write({"Convert"}, s.all(), {{"destination_type", name_of(s.result().dtype)}})[0];
  if (!s.node().input(0)->constant()) return;
  pugi::xml_node mark = port.element.parent().parent().append_child("rt_info").append_child("attribute");
  mark.append_attribute("name") = "decompression";
  mark.append_attribute("version") = 0;
}

void softmax(Site& s) {
  const auto& op = op_of<ops::Softmax>(s.node());
  s.write(op.log ? Kind{"LogSoftmax", 5} : Kind{"SoftMax"}, s.all(),
          {{"axis", normalize_axis(op.axis, s.type(0).rank())}});
}

void matmul(Site& s) {
  const auto& op = op_of<ops::MatMul>(s.node());
  s.write({"MatMul"}, s.all(), {{"transpose_a", op.transpose_a}, {"transpose_b", op.transpose_b}});
}

void reduce(Site& s) {
  const auto& op = op_of<ops::Reduce>(s.node());
  const Ints axes = distinct_axes(fixed_ints(s.node().input(1)), s.type(0).rank());
  s.write({std::string(op.name()).c_str()}, {s.in(0), s.ints(axes)}, {{"keep_dims", op.keep_dims}});
}

Ports top(Site& s, const Port& count, int64_t axis, bool largest, DType index) {
  const Attributes attributes{{"axis", axis},
                              {"mode", largest ? "max" : "min"},
                              {"sort", "value"},
                              {"index_element_type", name_of(index)},
                              {"stable", true}};
  return s.add_many({"TopK", 11}, {s.in(0), count}, attributes, {s.type(0).without_shape(), {index}});
}

void arg_extreme(Site& s) {
  const int64_t axis = fixed_axis(s.node().input(1), s.type(0).rank());
  const Port first = top(s, s.integer(1), axis, op_of<ops::ArgExtreme>(s.node()).largest, s.result().dtype)[1];
  s.write({"Squeeze"}, {first, s.ints({axis})});
}

void top_k(Site& s) {
  const Ports best = top(s, s.in(1), s.type(0).rank() - 1, true, DType::Int32);
  s.bind(0, best[0]);
  s.bind(1, best[1]);
}

void cumsum(Site& s) {
  const auto& op = op_of<ops::Cumulative>(s.node());
  s.write({"CumSum", 3}, s.all(), {{"exclusive", op.exclusive}, {"reverse", op.reverse}});
}

void concat(Site& s) { s.write({"Concat"}, s.all(1), {{"axis", fixed_axis(s.node().input(0), s.result().rank())}}); }

void split(Site& s) {
  const Ports inputs{s.in(0), s.integer(fixed_axis(s.node().input(1), s.type(0).rank()))};
  const Dim size = s.result().dim(fixed_axis(s.node().input(1), s.type(0).rank()));
  if (s.node().inputs().size() > 2) {
    s.write({"VariadicSplit"}, ops::joined(inputs, s.all(2)));
  } else if (size.is_number()) {
    // OpenVINO takes a Split in four for the gates of an LSTM cell, and throws on some that it finds.
    s.write({"VariadicSplit"}, ops::joined(inputs, {s.ints(Ints(s.node().output_count(), size.number()))}));
  } else {
    s.write({"Split"}, inputs, {{"num_splits", s.node().output_count()}});
  }
}

void squeeze(Site& s) {
  const Ints axes = squeezed_axes(s.node());
  s.bind(0, axes.empty() ? s.in(0) : s.write({"Squeeze"}, {s.in(0), s.ints(axes)})[0]);
}

void transpose(Site& s) {
  Ints order = fixed_ints(s.node().input(1));
  for (int64_t& axis : order) axis = normalize_axis(axis, std::ssize(order));
  s.write({"Transpose"}, {s.in(0), s.ints(order)});
}

void pad(Site& s) {
  const auto side = [&](int64_t column) {
    if (const Tensor* amounts = s.node().input(1)->constant())
      return s.constant(Op(ops::Gather{})({*amounts, scalar_tensor(column), scalar_tensor(1)})[0]);
    return s.add_many({"Gather", 8}, {s.in(1), s.integer(column), s.integer(1)}, {{"batch_dims", 0}},
                      {s.type(1).without_shape()})[0];
  };
  constexpr std::array kModes{"constant", "reflect", "symmetric"};
  const Ports inputs{s.in(0), side(0), side(1)};
  s.write({"Pad"}, ops::joined(inputs, s.all(2)),
          {{"pad_mode", kModes.at(static_cast<size_t>(op_of<ops::Pad>(s.node()).mode))}});
}

void gather(Site& s) {
  s.write({"Gather", 8}, {s.in(0), s.in(1), s.integer(fixed_axis(s.node().input(2), s.type(0).rank()))},
          {{"batch_dims", op_of<ops::Gather>(s.node()).batch_dims}});
}

void suppress(Site& s) {
  const Port boxes =
      s.add_many({"Reshape"}, {s.in(0), s.ints({1, -1, 4})}, {{"special_zero", false}}, {{DType::Float32}})[0];
  const Port scores = s.add_many({"Unsqueeze"}, {s.in(1), s.ints({0, 1})}, {}, {{DType::Float32}})[0];
  // An overlap that equals the threshold must not remove a box.
  using Limits = std::numeric_limits<float>;
  Port threshold =
      s.add_many({"Multiply"}, {s.in(3), s.constant(scalar_tensor(1 + Limits::epsilon()))}, {}, {s.type(3)})[0];
  threshold = s.add_many({"Maximum"}, {threshold, s.constant(scalar_tensor(Limits::min()))}, {}, {s.type(3)})[0];
  const Ports kept = s.add_many({"NonMaxSuppression", 9}, {boxes, scores, s.in(2), threshold, s.in(4)},
                                {{"box_encoding", "corner"}, {"sort_result_descending", false}, {"output_type", "i32"}},
                                {{DType::Int32}, {DType::Float32}, {DType::Int32}});
  s.bind(0, s.add({"Gather", 8}, {kept[0], s.integer(2), s.integer(1)}, {{"batch_dims", 0}}));
}

void random_uniform(Site& s) {
  s.write({"RandomUniform", 8}, {s.in(0), s.constant(scalar_tensor(0.0F)), s.constant(scalar_tensor(1.0F))},
          {{"output_type", "f32"}, {"global_seed", 0}, {"op_seed", 0}});
}

}  // namespace

Kind twin_of(const Node& node) {
  static const std::map<std::string_view, Kind> kTwins = {{"Abs", {"Abs"}},
                                                          {"Sqrt", {"Sqrt"}},
                                                          {"Exp", {"Exp"}},
                                                          {"Log", {"Log"}},
                                                          {"Sin", {"Sin"}},
                                                          {"Cos", {"Cos"}},
                                                          {"Tan", {"Tan"}},
                                                          {"Asin", {"Asin"}},
                                                          {"Acos", {"Acos"}},
                                                          {"Atan", {"Atan"}},
                                                          {"Sinh", {"Sinh"}},
                                                          {"Cosh", {"Cosh"}},
                                                          {"Tanh", {"Tanh"}},
                                                          {"Asinh", {"Asinh", 4}},
                                                          {"Acosh", {"Acosh", 4}},
                                                          {"Atanh", {"Atanh", 4}},
                                                          {"Erf", {"Erf"}},
                                                          {"Floor", {"Floor"}},
                                                          {"Ceil", {"Ceiling"}},
                                                          {"Sigmoid", {"Sigmoid"}},
                                                          {"Softplus", {"SoftPlus", 4}},
                                                          {"Swish", {"Swish", 4}},
                                                          {"HardSwish", {"HSwish", 4}},
                                                          {"IsNan", {"IsNaN", 10}},
                                                          {"IsFinite", {"IsFinite", 10}},
                                                          {"Not", {"LogicalNot"}},
                                                          {"Add", {"Add"}},
                                                          {"Sub", {"Subtract"}},
                                                          {"Mul", {"Multiply"}},
                                                          {"Mod", {"Mod"}},
                                                          {"Pow", {"Power"}},
                                                          {"Maximum", {"Maximum"}},
                                                          {"Minimum", {"Minimum"}},
                                                          {"And", {"LogicalAnd"}},
                                                          {"Or", {"LogicalOr"}},
                                                          {"Xor", {"LogicalXor"}},
                                                          {"Equal", {"Equal"}},
                                                          {"NotEqual", {"NotEqual"}},
                                                          {"Less", {"Less"}},
                                                          {"LessEqual", {"LessEqual"}},
                                                          {"Greater", {"Greater"}},
                                                          {"GreaterEqual", {"GreaterEqual"}},
                                                          {"Select", {"Select"}}};
  static const std::map<std::string_view, Kind> kBitwise = {
      {"And", {"BitwiseAnd", 13}}, {"Or", {"BitwiseOr", 13}}, {"Xor", {"BitwiseXor", 13}}, {"Not", {"BitwiseNot", 13}}};
  const std::string_view name = node.op().name();
  if (kBitwise.contains(name) && data_dtype(node) != DType::Bool) return kBitwise.at(name);
  return kTwins.contains(name) ? kTwins.at(name) : Kind{};
}

const Emitters<Site>& emitters() {
  static const Emitters<Site> kEmitters = {
      {"If", [](Site& s) { s.write_if(); }},
      {"While", [](Site& s) { s.write_while(); }},
      {"Conv", [](Site& s) { convolve(s, {"Convolution"}, {"GroupConvolution"}, {}, 2); }},
      {"ConvTranspose", conv_transpose},
      {"MaxPool", pool},
      {"AveragePool", pool},
      {"ResizeBilinear", resize},
      {"ResizeNearest", resize},
      {"Lrn", lrn},
      {"DepthToSpace", move_blocks<ops::DepthToSpace>},
      {"SpaceToDepth", move_blocks<ops::SpaceToDepth>},
      {"Clamp", clamp},
      {"PRelu", prelu},
      {"Elu",
       [](Site& s) {
         s.write({"Elu"}, s.all(), {{"alpha", 1}});
       }},
      {"Gelu",
       [](Site& s) {
         s.write({"Gelu", 7}, s.all(), {{"approximation_mode", "ERF"}});
       }},
      {"GeluTanh",
       [](Site& s) {
         s.write({"Gelu", 7}, s.all(), {{"approximation_mode", "TANH"}});
       }},
      {"Round",
       [](Site& s) {
         s.write({"Round", 5}, s.all(), {{"mode", "half_to_even"}});
       }},
      {"Div", divide},
      {"Cast", cast},
      {"Softmax", softmax},
      {"LogSoftmax", softmax},
      {"MatMul", matmul},
      {"Einsum",
       [](Site& s) {
         s.write({"Einsum", 7}, s.all(), {{"equation", op_of<ops::Einsum>(s.node()).equation}});
       }},
      {"ReduceSum", reduce},
      {"ReduceMean", reduce},
      {"ReduceProd", reduce},
      {"ReduceMax", reduce},
      {"ReduceMin", reduce},
      {"ArgMax", arg_extreme},
      {"ArgMin", arg_extreme},
      {"Cumsum", cumsum},
      {"TopK", top_k},
      {"Shape",
       [](Site& s) {
         s.write({"ShapeOf", 3}, s.all(), {{"output_type", name_of(s.result().dtype)}});
       }},
      {"Reshape",
       [](Site& s) {
         s.write({"Reshape"}, {s.in(0), s.flat(1)}, {{"special_zero", false}});
       }},
      {"Squeeze", squeeze},
      {"ExpandDims", [](Site& s) { s.write({"Unsqueeze"}, s.all()); }},
      {"Transpose", transpose},
      {"Concat", concat},
      {"Split", split},
      {"Broadcast", broadcast_to},
      {"Tile", [](Site& s) { s.write({"Tile"}, s.all()); }},
      {"Pad", pad},
      {"Range",
       [](Site& s) {
         s.write({"Range", 4}, s.all(), {{"output_type", name_of(s.result().dtype)}});
       }},
      {"PlainSlice",
       [](Site& s) {
         s.write({"Slice", 8}, s.all());
       }},
      {"Gather", gather},
      {"GatherNd",
       [](Site& s) {
         s.write({"GatherND", 8}, s.all(), {{"batch_dims", 0}});
       }},
      {"ScatterNd",
       [](Site& s) {
         s.write({"ScatterNDUpdate", 4}, s.all());
       }},
      {"NonZero",
       [](Site& s) {
         s.write({"Transpose"}, {s.add({"NonZero", 3}, s.all(), {{"output_type", "i64"}}), s.ints({1, 0})});
       }},
      {"NonMaxSuppression", suppress},
      {"RandomUniform", random_uniform},
  };
  return kEmitters;
}

bool takes(const Node& node) {
  if ((!twin_of(node).type && !emitters().contains(node.op().name())) || !has_common_form(node)) return false;
  if (is_one_of(node, "Greater GreaterEqual") && is_float(data_dtype(node))) return false;  // True for NaN.
  if (is_one_of(node, "Reshape")) return !open_axis_beside_empty(node);                     // It would make the -1 a 0.
  if (is_one_of(node, "Conv ConvTranspose MaxPool AveragePool")) return has_usual_padding(node);
  if (is_one_of(node, "ResizeNearest")) return data_dtype(node) == DType::Float32 && repeats_pixels(node);
  if (const auto* op = node.as<ops::Lrn>()) return op->bias == std::trunc(op->bias);  // It drops the fraction.
  if (is_one_of(node, "MatMul Einsum Mod")) return data_dtype(node) == DType::Float32;
  if (const auto* op = node.as<ops::Clamp>())
    return *op == ops::Clamp{0} || (std::isfinite(op->low) && std::isfinite(op->high));
  return true;
}

}  // namespace thaw::exporting::openvino
