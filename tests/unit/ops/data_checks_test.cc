// Kernels whose sizes or indices come from data refuse bad ones. The conformance cases cover good data.

#include <gtest/gtest.h>

#include "media/decode_ops.h"
#include "ops/ctc.h"
#include "ops/diagonal.h"
#include "ops/movement.h"
#include "ops/quantization.h"
#include "ops/resample.h"
#include "ops/search.h"
#include "ops/segment.h"
#include "ops/sparse.h"
#include "ops/spectral.h"
#include "ops/tensor_list.h"
#include "support/files.h"

namespace thaw::ops {
namespace {

Tensor floats(const Shape& shape) { return {DType::Float32, shape}; }
Tensor ints(const Ints& numbers) { return vector_tensor(numbers); }
Tensor pairs(const Ints& numbers) { return ints(numbers).reshaped({std::ssize(numbers) / 2, 2}); }

testing::AssertionResult says(const Op& op, const std::vector<Tensor>& inputs, const std::string& words) {
  return refuses([&] { op(inputs); }, words);
}

TEST(DataChecks, Segments) {
  EXPECT_TRUE(says(SegmentReduce{.sorted = true}, {floats({2}), ints({1, 0})}, "sorted"));
  EXPECT_TRUE(says(SegmentReduce{}, {floats({2}), ints({0, 3}), scalar_tensor(3)}, "3 is not below 3"));
  EXPECT_TRUE(says(SegmentReduce{}, {floats({2}), ints({0, 0, 0}), scalar_tensor(3)}, "do not number the rows"));
  EXPECT_TRUE(says(Bincount{}, {ints({-1}), scalar_tensor(3), floats({0})}, "negative"));
  EXPECT_TRUE(says(Bincount{}, {ints({1}), scalar_tensor(3), floats({2})}, "cannot weigh"));
  EXPECT_TRUE(says(Partition{2}, {floats({1}), ints({2})}, "no partition 2"));
  EXPECT_TRUE(says(Stitch{}, {ints({-1}), floats({1})}, "out of range"));
}

TEST(DataChecks, SparseTensors) {
  const Tensor shape = ints({2, 3});
  EXPECT_TRUE(says(SparseToDense{}, {pairs({0, 3}), shape, floats({1}), floats({})}, "[0,3] is outside"));
  EXPECT_TRUE(says(SparseToDense{}, {pairs({1, 0, 1, 0}), shape, floats({2}), floats({})}, "repeated"));
  EXPECT_TRUE(says(SparseReshape{}, {pairs({0, 0}), shape, ints({4, -1})}, "cannot reshape"));
  EXPECT_TRUE(says(SparseFillEmptyRows{}, {pairs({2, 0}), floats({1}), shape, floats({})}, "no row 2"));
}

TEST(DataChecks, Sizes) {
  EXPECT_TRUE(says(Fft{.real = true}, {floats({4}), ints({8})}, "too short"));
  EXPECT_TRUE(says(Mfcc{20, 4000, 8, 4}, {floats({1, 1, 9}), scalar_tensor(2000)}, "does not reach"));
  EXPECT_TRUE(says(CtcGreedyDecode{}, {floats({2, 1, 3}), vector_tensor<int32_t>({3})}, "exceeds"));
  EXPECT_TRUE(says(GetDiagonals{{3, 3}}, {floats({3, 3}), floats({})}, "lacks"));
  EXPECT_TRUE(says(SetDiagonals{}, {floats({3, 3}), floats({2})}, "does not fill"));
  EXPECT_TRUE(says(Dequantize{.axis = 0}, {Tensor(DType::UInt8, {3}), floats({2}), floats({2})}, "range"));
  EXPECT_TRUE(says(ScaleAndTranslate{}, {floats({1, 2, 2, 1}), ints({2, 2}), floats({2}), floats({2})}, "positive"));
  EXPECT_TRUE(says(ResizeFiltered{}, {floats({1, 0, 2, 1}), ints({2, 2})}, ""));
}

TEST(DataChecks, SizesThatOverflow) {
  EXPECT_TRUE(says(Tile{}, {floats({3}), ints({INT64_MAX})}, "too large"));
  EXPECT_TRUE(says(Pad{}, {floats({3}), pairs({INT64_MAX, INT64_MAX})}, "too large"));
  EXPECT_TRUE(says(Split{2}, {floats({3}), scalar_tensor(0), ints({INT64_MAX, 4})}, "too large"));
  EXPECT_TRUE(says(Fft{}, {Tensor(DType::Complex64, {1000003})}, "prime factor"));
}

TEST(TensorList, ShrinksWithoutVisitingWhatWasNeverWritten) {
  TensorList list(DType::Int64, std::nullopt, 0, true);
  for (const int64_t index : {3, 9, INT32_MAX - 1}) list.set(index, scalar_tensor(index));
  list.resize(9);
  list.resize(INT32_MAX);
  EXPECT_EQ(to_int(list.get(3)), 3);
  EXPECT_FALSE(list.get(9).has_value());
  EXPECT_FALSE(list.get(INT32_MAX - 1).has_value());
}

TEST(DataChecks, Files) {
  using std::string_literals::operator""s;
  const std::string wav = "RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1F\0\0\0\0\0\0\2\0\x10\0data\2\0\0\0\0\x40"s;
  EXPECT_TRUE(identical(Op(media::DecodeWav{})({scalar_tensor(wav)})[0], Tensor({1, 1}, std::vector{0.5F})));
  for (size_t size = 0; size < wav.size(); ++size) {
    EXPECT_TRUE(says(media::DecodeWav{}, {scalar_tensor(wav.substr(0, size))}, "WAV")) << size;
  }
  EXPECT_TRUE(says(media::DecodePicture{}, {scalar_tensor(wav)}, "not a JPEG"));
  EXPECT_TRUE(says(media::DecodeRaw{}, {vector_tensor<std::string>({"a", "ab"})}, "differ in length"));
}

TEST(Unique, TakesBothZerosAsOneAndEveryNanAsNew) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(to_ints(Op(Unique{})({vector_tensor<float>({0, nan, -0.0F, nan})})[1]), (Ints{0, 1, 0, 2}));
}

}  // namespace
}  // namespace thaw::ops
