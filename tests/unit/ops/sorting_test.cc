// TopK, Unique and NotIn against the plainest way to compute them, on more elements than the conformance cases have.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "ops/reduce.h"
#include "ops/search.h"

namespace thaw::ops {
namespace {

/// With many ties, both zeros and NaNs.
std::vector<float> few_values(int64_t count, unsigned kinds) {
  std::minstd_rand random(count);
  std::vector<float> values(count);
  for (float& value : values) {
    const auto kind = static_cast<float>(random() % kinds);
    value = kind == 1 ? NAN : kind == 2 ? -0.0F : kind;
  }
  return values;
}

TEST(TopK, KeepsTiesInOrderAndPutsNaNLast) {
  constexpr int64_t kLength = 700;
  const std::vector<float> values = few_values(2 * kLength, 40);
  for (const int64_t k : {1, 5, 32, 63, 64, 349, 350, 699, 700}) {
    Ints expected;
    for (const float* row : {values.data(), values.data() + kLength}) {
      Ints order = iota(kLength);
      std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return std::isnan(row[i]) ? -1 : row[i]; });
      expected.insert(expected.end(), order.begin(), order.begin() + k);
    }
    EXPECT_EQ(to_ints(Op(TopK{})(std::vector{Tensor({2, kLength}, values), scalar_tensor(k)})[1]), expected) << k;
  }
}

TEST(Unique, NumbersSlicesByTheirFirstAppearance) {
  constexpr int64_t kCount = 600;
  const std::vector<float> values = few_values(2 * kCount * 2, 5);
  const auto slice = [&](int64_t i) {
    return std::vector{values[2 * i], values[2 * i + 1], values[2 * (kCount + i)], values[2 * (kCount + i) + 1]};
  };
  Ints firsts;
  Ints which;
  for (int64_t i = 0; i < kCount; ++i) {
    which.push_back(std::ranges::find(firsts, slice(i), slice) - firsts.begin());
    if (which.back() == std::ssize(firsts)) firsts.push_back(i);
  }
  const std::vector<Tensor> results = Op(Unique{1})(std::vector{Tensor({2, kCount, 2}, values)});
  EXPECT_EQ(to_ints(results[0]), firsts);
  EXPECT_EQ(to_ints(results[1]), which);
}

TEST(Unique, TakesEmptySlicesAsEqual) {
  EXPECT_EQ(to_ints(Op(Unique{})(std::vector{Tensor(DType::Float32, {3, 0})})[2]), Ints{3});
  EXPECT_EQ(to_ints(Op(Unique{})(std::vector{Tensor(DType::String, {0})})[2]), Ints{});
}

TEST(NotIn, KeepsNaNAndTakesBothZerosAsOne) {
  const std::vector<float> values = few_values(500, 30);
  for (const std::vector<float>& others : {std::vector<float>{}, {0, NAN, 7, 7, 29}}) {
    Ints expected = iota(std::ssize(values));
    std::erase_if(expected, [&](int64_t i) { return std::ranges::count(others, values[i]) > 0; });
    EXPECT_EQ(to_ints(Op(NotIn{})(std::vector{vector_tensor(values), vector_tensor(others)})[0]), expected);
  }
}

}  // namespace
}  // namespace thaw::ops
