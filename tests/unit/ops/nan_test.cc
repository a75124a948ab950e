// What TensorFlow's maxima make of NaN. Each value is that of TensorFlow 2.19.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ops/conv.h"
#include "ops/segment.h"

namespace thaw::ops {
namespace {

float first_of(const std::vector<Tensor>& results) { return *results[0].data<float>(); }

TEST(MaxPool, SkipsNan) {
  const auto pooled = [](const Ints& kernel, const std::vector<float>& window) {
    Shape shape(kernel.size() + 2, 1);
    std::ranges::copy(kernel, shape.begin() + 1);
    return first_of(Op(Pool{Pool::Kind::Max, kernel, Window::plain(std::ssize(kernel))})({Tensor(shape, window)}));
  };
  EXPECT_EQ(pooled({2, 2}, {NAN, 3, NAN, 1}), 3);
  EXPECT_EQ(pooled({2, 2}, {NAN, NAN, -INFINITY, NAN}), std::numeric_limits<float>::lowest());
  EXPECT_EQ(pooled({1, 2, 2}, {NAN, 3, NAN, 1}), 3);
  EXPECT_EQ(pooled({1, 2, 2}, {NAN, NAN, NAN, NAN}), -INFINITY);
}

TEST(SegmentMax, SkipsNanOnlyInSortedRows) {
  const auto largest = [](bool sorted, int64_t width, const std::vector<float>& column) {
    std::vector<float> rows;
    for (const float value : column) rows.insert(rows.end(), width, value);
    const Op op = SegmentReduce{SegmentReduce::Kind::Max, sorted};
    return first_of(op({Tensor({4, width}, rows), Tensor(DType::Int32, {4}), scalar_tensor(1)}));
  };
  EXPECT_EQ(largest(true, 64, {NAN, 3, NAN, 1}), 3);
  EXPECT_EQ(largest(true, 64, {NAN, NAN, NAN, NAN}), -INFINITY);
  EXPECT_EQ(largest(true, 1, {3, NAN, 2, 1}), 2);
  EXPECT_EQ(largest(false, 64, {3, NAN, 2, 1}), 2);
  EXPECT_TRUE(std::isnan(largest(false, 64, {1, 2, 3, NAN})));
}

}  // namespace
}  // namespace thaw::ops
