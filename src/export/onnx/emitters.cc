#include <array>

#include "export/canonical_ops.h"
#include "export/onnx/writer.h"

namespace thaw::exporting::onnx {
namespace {

int64_t flag(bool value) { return value ? 1 : 0; }

Attributes window_attributes(const Node& node) {
  const Geometry& geometry = node.as<Rearranged>()->geometry;
  Attributes attributes{{"kernel_shape", geometry.kernel}, {"strides", geometry.window.strides}};
  if (geometry.is_dilated()) attributes.push_back({"dilations", geometry.window.dilations});
  if (geometry.groups > 1) attributes.push_back({"group", geometry.groups});
  Ints after = geometry.after;
  for (int64_t& amount : after) amount = std::max<int64_t>(amount, 0);
  attributes.push_back(geometry.is_fixed ? Attribute{"pads", ops::joined(geometry.before, after)}
                                         : Attribute{"auto_pad", "SAME_UPPER"});
  return attributes;
}

void conv_transpose(Site& s) {
  const size_t bias = op_of<ops::ConvTranspose>(s.node()).bias_input();
  Ints added = s.node().as<Rearranged>()->geometry.after;
  for (int64_t& amount : added) amount = std::max<int64_t>(-amount, 0);
  s.write("ConvTranspose", ops::joined({s.in(0), s.in(1)}, s.all(bias)),
          ops::joined(window_attributes(s.node()), {{"output_padding", added}}));
}

void resize(Site& s) {
  const auto& op = op_of<ops::Resize>(s.node());
  const bool is_nearest = op.method == ops::Resize::Method::Nearest;
  constexpr std::array kSamplings{"asymmetric", "align_corners", "half_pixel"};
  Strings inputs{s.in(0), ""};
  if (op.factors) {
    inputs.push_back(s.constant(converted(vector_tensor(ops::joined({1, 1}, *op.factors)), DType::Float32)));
  } else {
    const std::string planes = s.add("Shape", {s.in(0)}, {{"end", 2}});
    inputs.insert(inputs.end(), {"", s.add("Concat", {planes, s.sizes(1)}, {{"axis", 0}})});
  }
  s.write("Resize", inputs,
          {{"mode", is_nearest ? "nearest" : "linear"},
           {"nearest_mode", "floor"},
           {"coordinate_transformation_mode", kSamplings.at(is_nearest ? 0 : static_cast<size_t>(op.sampling))}});
}

void lrn(Site& s) {
  const auto& op = op_of<ops::Lrn>(s.node());
  const int64_t size = 2 * op.radius + 1;
  s.write("LRN", {s.in(0)},
          {{"size", size}, {"alpha", op.alpha * static_cast<float>(size)}, {"beta", op.beta}, {"bias", op.bias}});
}

void clamp(Site& s) {
  const auto& op = op_of<ops::Clamp>(s.node());
  if (op == ops::Clamp{0}) return s.write("Relu", {s.in(0)});
  s.write("Clip", {s.in(0), s.scalar(op.low), s.scalar(op.high)});
}

void prelu(Site& s) {
  const Tensor* slope = s.node().input(1)->constant();
  if (!slope || slope->size() != 1) return s.write("PRelu", s.all());
  s.write("LeakyRelu", {s.in(0)}, {{"alpha", static_cast<float>(to_double(*slope))}});
}

void reduce(Site& s) {
  const auto& op = op_of<ops::Reduce>(s.node());
  const Ints axes = distinct_axes(fixed_ints(s.node().input(1)), s.type(0).rank());
  // ONNX Runtime keeps its blocked layout through a pool, and not through a reduction.
  if (op.kind == ops::Reduce::Kind::Mean && s.type(0).has_rank(4) && axes == Ints{2, 3} &&
      s.type(0).dtype == DType::Float32) {
    if (op.keep_dims) return s.write("GlobalAveragePool", {s.in(0)});
    return s.write("Squeeze", {s.add("GlobalAveragePool", {s.in(0)}), s.ints(axes)});
  }
  s.write(op.name(), {s.in(0), s.ints(axes)}, {{"keepdims", flag(op.keep_dims)}});
}

void arg_extreme(Site& s) {
  const int64_t axis = fixed_axis(s.node().input(1), s.type(0).rank());
  s.write_index(s.node().op().name(), {s.in(0)}, {{"axis", axis}, {"keepdims", 0}});
}

void cumsum(Site& s) {
  const auto& op = op_of<ops::Cumulative>(s.node());
  s.write("CumSum", s.all(), {{"exclusive", flag(op.exclusive)}, {"reverse", flag(op.reverse)}});
}

void top_k(Site& s) {
  const Strings best = s.add_many("TopK", {s.in(0), s.sizes(1)}, {}, 2);
  s.bind(0, best[0]);
  if (!s.node().output(1)->uses().empty()) s.bind(1, s.add("Cast", {best[1]}, {{"to", code_of(DType::Int32)}}));
}

void split(Site& s) {
  const Attribute axis{"axis", fixed_axis(s.node().input(1), s.type(0).rank())};
  if (s.node().inputs().size() > 2) return s.write("Split", {s.in(0), s.sizes(2)}, {axis});
  s.write("Split", {s.in(0)}, {axis, {"num_outputs", op_of<ops::Split>(s.node()).count}});
}

void squeeze(Site& s) {
  const Ints axes = squeezed_axes(s.node());
  axes.empty() ? s.bind(0, s.in(0)) : s.write("Squeeze", {s.in(0), s.ints(axes)});
}

void transpose(Site& s) {
  Ints order = fixed_ints(s.node().input(1));
  for (int64_t& axis : order) axis = normalize_axis(axis, std::ssize(order));
  order.empty() ? s.bind(0, s.in(0)) : s.write("Transpose", {s.in(0)}, {{"perm", order}});
}

// ONNX lists what comes before every axis, and then what comes after.
void pad(Site& s) {
  const Tensor* fixed = s.node().input(1)->constant();
  std::string amounts;
  if (fixed) {
    amounts = s.ints(to_ints(Op(ops::Transpose{})({*fixed, vector_tensor(Ints{1, 0})})[0]));
  } else {
    amounts = s.add("Reshape", {s.add("Transpose", {s.in_as(1, DType::Int64)}), s.ints({-1})});
  }
  const bool reflects = op_of<ops::Pad>(s.node()).mode == ops::Pad::Mode::Reflect;
  s.write("Pad", ops::joined({s.in(0), amounts}, s.all(2)), {{"mode", reflects ? "reflect" : "constant"}});
}

void non_zero(Site& s) { s.write("Transpose", {s.add("NonZero", {s.in(0)})}, {{"perm", Ints{1, 0}}}); }

void suppress(Site& s) {
  const std::string boxes = s.add("Unsqueeze", {s.in(0), s.ints({0})});
  const std::string scores = s.add("Unsqueeze", {s.in(1), s.ints({0, 1})});
  const std::string kept = s.add("NonMaxSuppression", {boxes, scores, s.sizes(2), s.in_as(3, DType::Float32, true),
                                                       s.in_as(4, DType::Float32, true)});
  s.write_index("Gather", {kept, s.constant(scalar_tensor(int64_t{2}))}, {{"axis", 1}});
}

void random(Site& s) { s.write(text("{}Like", s.node().op().name()), {s.add("ConstantOfShape", {s.sizes(0)})}); }

void softmax(Site& s) { s.write(s.node().op().name(), s.all(), {{"axis", op_of<ops::Softmax>(s.node()).axis}}); }

bool has_kernel_for_dtype(const Node& node) {
  const DType dtype = data_dtype(node);
  if (dtype == DType::Float32 || node.op().is_view() || is_one_of(node, "Cast Shape")) return true;
  if (is_one_of(node, "And Or Xor Not")) return true;
  if (dtype != DType::Float64 && !is_index(dtype)) return is_one_of(node, "Transpose Concat Split Gather Tile");
  if (is_one_of(node, "DepthToSpace SpaceToDepth ResizeNearest")) return false;
  return is_index(dtype) ? !is_one_of(node, "Reciprocal Clamp Einsum")
                         : !is_one_of(node,
                                      "Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erf Elu Selu Softplus Softsign "
                                      "HardSwish NonZero");
}

}  // namespace

std::string_view twin_of(const Node& node) {
  static const std::map<std::string_view, std::string_view> kRenamed = {
      {"Maximum", "Max"}, {"Minimum", "Min"},  {"LessEqual", "LessOrEqual"}, {"GreaterEqual", "GreaterOrEqual"},
      {"IsNan", "IsNaN"}, {"Select", "Where"}, {"FloorMod", "Mod"}};
  static const std::map<std::string_view, std::string_view> kBitwise = {
      {"And", "BitwiseAnd"}, {"Or", "BitwiseOr"}, {"Xor", "BitwiseXor"}, {"Not", "BitwiseNot"}};
  const std::string_view name = node.op().name();
  if (kBitwise.contains(name)) return data_dtype(node) == DType::Bool ? name : kBitwise.at(name);
  if (kRenamed.contains(name)) return kRenamed.at(name);
  const bool is_namesake = is_one_of(node,
                                     "Abs Neg Reciprocal Sqrt Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh "
                                     "Acosh Atanh Erf Floor Ceil Round Sigmoid Elu Selu Softplus Softsign HardSwish "
                                     "IsInf Add Sub Mul Div Pow Equal Less Greater MatMul Range");
  return is_namesake ? name : std::string_view();
}

const Emitters<Site>& emitters() {
  static const Emitters<Site> kEmitters = {
      {"If", [](Site& s) { s.write_if(); }},
      {"While", [](Site& s) { s.write_while(); }},
      {"Conv", [](Site& s) { s.write("Conv", s.all(), window_attributes(s.node())); }},
      {"ConvTranspose", conv_transpose},
      {"MaxPool", [](Site& s) { s.write("MaxPool", s.all(), window_attributes(s.node())); }},
      {"AveragePool", [](Site& s) { s.write("AveragePool", s.all(), window_attributes(s.node())); }},
      {"ResizeBilinear", resize},
      {"ResizeNearest", resize},
      {"Lrn", lrn},
      {"DepthToSpace",
       [](Site& s) {
         s.write("DepthToSpace", s.all(), {{"blocksize", op_of<ops::DepthToSpace>(s.node()).block}});
       }},
      {"SpaceToDepth",
       [](Site& s) {
         s.write("SpaceToDepth", s.all(), {{"blocksize", op_of<ops::SpaceToDepth>(s.node()).block}});
       }},
      {"Clamp", clamp},
      {"PRelu", prelu},
      {"Mod",
       [](Site& s) {
         s.write("Mod", s.all(), {{"fmod", 1}});
       }},
      {"Cast",
       [](Site& s) {
         s.write("Cast", s.all(), {{"to", code_of(s.result().dtype)}});
       }},
      {"Softmax", softmax},
      {"LogSoftmax", softmax},
      {"Einsum",
       [](Site& s) {
         s.write("Einsum", s.all(), {{"equation", op_of<ops::Einsum>(s.node()).equation}});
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
      {"Shape", [](Site& s) { s.write_index("Shape", s.all()); }},
      {"Reshape",
       [](Site& s) {
         s.write("Reshape", {s.in(0), s.sizes(1)}, {{"allowzero", 1}});
       }},
      {"Squeeze", squeeze},
      {"ExpandDims",
       [](Site& s) {
         s.write("Unsqueeze", {s.in(0), s.sizes(1)});
       }},
      {"Transpose", transpose},
      {"Concat",
       [](Site& s) {
         s.write("Concat", s.all(1), {{"axis", fixed_axis(s.node().input(0), s.result().rank())}});
       }},
      {"Split", split},
      {"Broadcast",
       [](Site& s) {
         s.write("Expand", {s.in(0), s.sizes(1)});
       }},
      {"Tile",
       [](Site& s) {
         s.write("Tile", {s.in(0), s.sizes(1)});
       }},
      {"Pad", pad},
      {"PlainSlice",
       [](Site& s) {
         s.write("Slice", {s.in(0), s.in(1), s.in(2), s.ints(iota(s.type(0).rank())), s.in(3)});
       }},
      {"Gather",
       [](Site& s) {
         s.write("Gather", {s.in(0), s.in(1)}, {{"axis", fixed_axis(s.node().input(2), s.type(0).rank())}});
       }},
      {"GatherNd",
       [](Site& s) {
         s.write("GatherND", {s.in(0), s.in_as(1, DType::Int64)});
       }},
      {"ScatterNd",
       [](Site& s) {
         s.write("ScatterND", {s.in(0), s.in_as(1, DType::Int64), s.in(2)});
       }},
      {"NonZero", non_zero},
      {"NonMaxSuppression", suppress},
      {"RandomUniform", random},
      {"RandomNormal", random},
  };
  return kEmitters;
}

bool takes(const Node& node) {
  if (twin_of(node).empty() && !emitters().contains(node.op().name())) return false;
  if (!has_common_form(node) || !has_kernel_for_dtype(node)) return false;
  if (is_one_of(node, "Conv ConvTranspose MaxPool AveragePool")) return has_usual_padding(node);
  if (is_one_of(node, "ResizeNearest")) return repeats_pixels(node);
  if (is_one_of(node, "Mod FloorMod")) return is_one_of(node, "Mod") == is_float(data_dtype(node));
  if (const auto* op = node.as<ops::MatMul>()) return !op->transpose_a && !op->transpose_b;
  if (const auto* op = node.as<ops::Gather>()) return op->batch_dims == 0;
  if (const auto* op = node.as<ops::Pad>()) return op->mode != ops::Pad::Mode::Symmetric;
  if (node.as<ops::Split>() && node.inputs().size() > 2)
    return node.input(2)->constant() && std::ranges::count(fixed_ints(node.input(2)), -1) == 0;
  return true;
}

}  // namespace thaw::exporting::onnx
