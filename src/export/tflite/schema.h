// The numbers of TFLite's schema that thaw writes.

#pragma once

#include <array>

#include "core/dtype.h"

namespace thaw::exporting::tflite {

// clang-format off
enum class Builtin : std::uint8_t {
  Add = 0, AveragePool2d = 1, Concatenation = 2, Conv2d = 3, DepthwiseConv2d = 4, DepthToSpace = 5, Dequantize = 6,
  Floor = 8, FullyConnected = 9, LocalResponseNormalization = 13, Logistic = 14, MaxPool2d = 17, Mul = 18, Relu = 19,
  Relu6 = 21, Reshape = 22, ResizeBilinear = 23, Softmax = 25, SpaceToDepth = 26, Tanh = 28, Pad = 34, Gather = 36,
  Transpose = 39, Mean = 40, Sub = 41, Div = 42, StridedSlice = 45, Exp = 47, TopKV2 = 48, Split = 49, LogSoftmax = 50,
  Cast = 53, Prelu = 54, Maximum = 55, ArgMax = 56, Minimum = 57, Less = 58, Neg = 59, PadV2 = 60, Greater = 61,
  GreaterEqual = 62, LessEqual = 63, Slice = 65, Sin = 66, TransposeConv = 67, Tile = 69, ExpandDims = 70, Equal = 71,
  NotEqual = 72, Log = 73, Sum = 74, Sqrt = 75, Shape = 77, Pow = 78, ArgMin = 79, ReduceProd = 81, ReduceMax = 82,
  LogicalOr = 84, LogicalAnd = 86, LogicalNot = 87, ReduceMin = 89, FloorDiv = 90, FloorMod = 95, Range = 96,
  ResizeNearestNeighbor = 97, LeakyRelu = 98, MirrorPad = 100, Abs = 101, SplitV = 102, Ceil = 104, GatherNd = 107,
  Cos = 108, Where = 109, Elu = 111, Round = 116, HardSwish = 117, If = 118, While = 119,
  SelectV2 = 123, BatchMatMul = 126, Cumsum = 128, BroadcastTo = 130, Conv3d = 132, Conv3dTranspose = 141,
  RandomStandardNormal = 146, RandomUniform = 148, Gelu = 150, Atan2 = 156,
};

enum class OptionsType : std::uint8_t {
  None = 0, Conv2d = 1, DepthwiseConv2d = 2, Pool2d = 5, FullyConnected = 8, Softmax = 9, Concatenation = 10,
  LocalResponseNormalization = 13, ResizeBilinear = 15, SpaceToDepth = 19, Gather = 23, Reducer = 27,
  StridedSlice = 32, Split = 35, ArgMax = 40, TransposeConv = 49, Shape = 55, ArgMin = 57, ResizeNearestNeighbor = 74,
  LeakyRelu = 75, MirrorPad = 77, SplitV = 79, If = 92, While = 93, DepthToSpace = 94, BatchMatMul = 101, Cumsum = 102,
  Conv3d = 106, Random = 114, Gelu = 116,
};
// clang-format on

constexpr std::int8_t kSame = 0;
constexpr std::int8_t kValid = 1;
constexpr std::int8_t kNoActivation = 0;

/// TensorType
inline std::int8_t code_of(DType dtype) {
  constexpr std::array<std::int8_t, 13> kCodes{0, 10, 1, 18, 9, 7, 2, 4, 3, 16, 15, 12, 6};
  return kCodes.at(static_cast<size_t>(dtype));
}

}  // namespace thaw::exporting::tflite
