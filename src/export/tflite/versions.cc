#include "export/tflite/versions.h"

#include <array>

namespace thaw::exporting::tflite {
namespace {

/// A version of an operator, and the release that brought it: 205 is 2.5.
struct Version {
  int32_t number = 1;
  int release = 114;  // Nothing older is promised.
};

/// An operator with its tensors.
struct Usage {
  const Operator& op;
  const Subgraph& subgraph;

  const TensorEntry& input(size_t index) const { return subgraph.tensors[op.inputs[index]]; }
  const TensorEntry& output() const { return subgraph.tensors[op.outputs[0]]; }
  const TensorEntry& data() const { return input(op.code == Builtin::Split ? 1 : 0); }
  bool is(DType dtype) const { return data().dtype == dtype; }
  bool has_over(size_t axes) const { return std::max(data().shape.size(), output().shape.size()) > axes; }
  const schema::OptionsUnion& options() const { return op.options.options; }
};

Version first_version(Builtin code) {
  using enum Builtin;
  static const std::map<Builtin, int> kReleases = {{HardSwish, 115},
                                                   {If, 115},
                                                   {While, 115},
                                                   {DepthToSpace, 201},
                                                   {NonMaxSuppressionV4, 201},
                                                   {ScatterNd, 201},
                                                   {SelectV2, 202},
                                                   {BatchMatMul, 203},
                                                   {Cumsum, 204},
                                                   {Conv3d, 205},
                                                   {Conv3dTranspose, 206},
                                                   {RandomStandardNormal, 208},
                                                   {RandomUniform, 208},
                                                   {Gelu, 209},
                                                   {Atan2, 210},
                                                   {UnsortedSegmentSum, 210},
                                                   {UnsortedSegmentProd, 210},
                                                   {UnsortedSegmentMax, 210},
                                                   {UnsortedSegmentMin, 211},
                                                   {BitwiseXor, 213}};
  if (code == BroadcastTo) return {2, 205};  // It has no version 1.
  return kReleases.contains(code) ? Version{1, kReleases.at(code)} : Version{};
}

Version version_for_int8(Builtin code) {
  using enum Builtin;
  static const std::map<Builtin, Version> kVersions = {
      {Conv2d, {3}},           {DepthwiseConv2d, {3}}, {ResizeBilinear, {3, 202}}, {ResizeNearestNeighbor, {3, 203}},
      {Relu, {2, 201}},        {MirrorPad, {2, 203}},  {SplitV, {2, 203}},         {DepthToSpace, {2, 205}},
      {BroadcastTo, {3, 205}}, {Tile, {3, 208}}};
  constexpr std::array kSecond{Add,          AveragePool2d, Concatenation, Dequantize, Gather, Logistic, MaxPool2d,
                               Mean,         Mul,           Pad,           PadV2,      Relu6,  Slice,    Softmax,
                               SpaceToDepth, Split,         StridedSlice,  Sub,        Tanh,   Transpose};
  if (kVersions.contains(code)) return kVersions.at(code);
  return std::ranges::count(kSecond, code) > 0 ? Version{2} : Version{};
}

Version version_of_cast(const Usage& use) {
  const auto has = [&](DType dtype) { return use.is(dtype) || use.output().dtype == dtype; };
  if (has(DType::BFloat16)) return {7, 217};
  if (has(DType::Float64) || has(DType::Float16)) return {5, 212};
  if (has(DType::UInt16)) return {4, 209};
  if (has(DType::Int8)) return {3, 208};
  return has(DType::UInt32) ? Version{2, 207} : Version{};
}

bool magnifies_levels(const Usage& product) {
  const auto scale = [](const TensorEntry& tensor) { return tensor.quantization.scales.at(0); };
  return product.is(DType::Int8) && scale(product.input(0)) * scale(product.input(1)) >= scale(product.output());
}

Version where(bool is_used, Version version) { return is_used ? version : Version{}; }

Version version_for_layer(const Usage& use) {
  using enum Builtin;
  switch (use.op.code) {
    case Conv2d: return where(use.input(1).shape.back() != use.data().shape.back(), {6, 209});  // Groups.
    case DepthwiseConv2d: {
      const auto& options = *use.options().AsDepthwiseConv2dOptions();
      return where(options.dilation_width != 1 || options.dilation_height != 1, {2});
    }
    case FullyConnected:  // Each keeps its input's rank.
      return use.is(DType::Float32) && use.input(1).dtype == DType::Int8 ? Version{12, 217} : Version{5, 200};
    case TransposeConv: return where(use.op.inputs.size() > 3, {3, 203});  // A bias.
    case ResizeBilinear: return where(use.options().AsResizeBilinearOptions()->half_pixel_centers, {3, 202});
    case ResizeNearestNeighbor: {
      const auto& options = *use.options().AsResizeNearestOptions();
      return where(options.half_pixel_centers || options.align_corners, {3, 203});
    }
    default: return {};
  }
}

Version version_for_dtype_and_rank(const Usage& use) {
  using enum Builtin;
  const bool broadcasts_many_axes = use.op.inputs.size() == 2 && use.has_over(4);
  switch (use.op.code) {
    case Add: return where(use.is(DType::Int64), {4, 206});
    case Sub: return use.is(DType::Int64) ? Version{4, 204} : where(broadcasts_many_axes, {3, 203});
    case Mul: return use.is(DType::Int64) ? Version{5, 206} : where(magnifies_levels(use), {3, 115});
    case Div: return where(broadcasts_many_axes, {2, 203});
    case Maximum:
    case Minimum: return where(broadcasts_many_axes, {3, 203});
    case Cast: return version_of_cast(use);
    case Dequantize:
      return use.is(DType::Float16) ? Version{3, 115} : where(use.data().quantization.scales.size() > 1, {5, 207});
    case Transpose: return use.has_over(5) ? Version{6, 212} : where(use.has_over(4), {4, 203});
    case Slice: return where(use.has_over(4), {5, 205});
    case StridedSlice: return where(use.has_over(4), {4, 202});
    case Pad:
    case PadV2: return where(use.has_over(4), {4, 206});
    case Split: return where(use.is(DType::Int32), {3});
    case Range: return where(use.is(DType::Int64), {2, 214});
    case Where: return where(!use.is(DType::Bool), {2, 208});
    default: return {};
  }
}

/// Each version has all that the earlier ones have.
Version needed_version(const Usage& use) {
  const auto order = [](const Version& version) { return std::pair(version.number, version.release); };
  return std::ranges::max({first_version(use.op.code), where(use.is(DType::Int8), version_for_int8(use.op.code)),
                           version_for_layer(use), version_for_dtype_and_rank(use)},
                          {}, order);
}

}  // namespace

int32_t version_of(const Operator& op, const Subgraph& subgraph) { return needed_version({op, subgraph}).number; }

std::string first_runtime_for(const File& file) {
  int release = Version{}.release;
  for (const Subgraph& subgraph : file.subgraphs) {
    for (const Operator& op : subgraph.operators) release = std::max(release, needed_version({op, subgraph}).release);
  }
  return text("{}.{}.0", release / 100, release % 100);
}

}  // namespace thaw::exporting::tflite
