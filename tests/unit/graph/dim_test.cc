#include "graph/dim.h"

#include <thread>

#include "support/files.h"

namespace thaw {
namespace {

TEST(Dim, EqualExpressionsCompareEqual) {
  const Dim h = Dim::unknown();
  const Dim w = Dim::unknown();
  EXPECT_EQ((h + 1) * (w - 1), w * h + w - h - 1);
  EXPECT_EQ(floor_div(h * 4 + 3, 2), h * 2 + 1);
  EXPECT_EQ(exact_div(h * w * 6, w * 3), h * 2);
  EXPECT_EQ(floor_mod(h + floor_mod(h * -1, 3), 3), 0);
  EXPECT_NE(h, w);
  EXPECT_NE(floor_div(h, 2) * 2, h);
  EXPECT_FALSE(exact_div(h + 1, 2));
}

TEST(Dim, KnowsOnlyWhatItCanProve) {
  const Dim h = Dim::unknown();
  EXPECT_EQ(max(h, 0), h);
  EXPECT_EQ(min(h + 2, h), h);
  EXPECT_NE(max(h - 1, 0), h - 1);
  EXPECT_FALSE((h - 1).is_nonnegative());
  EXPECT_TRUE(refuses([] { return Dim(int64_t{1} << 62) * 4; }, "too large"));
}

TEST(Dim, WhatIsNoPolynomialIsInterned) {
  const Dim h = Dim::unknown();
  const Dim w = Dim::unknown();
  EXPECT_EQ(ceil_div(ceil_div(h, 2), 2) - ceil_div(floor_div(h + 1, 2), 2), 0);
  EXPECT_EQ(max(h, w) * min(h, 7), min(h, 7) * max(h, w));
  EXPECT_NE(max(h, w), min(h, w));
  EXPECT_NE(floor_div(h, 2), floor_div(h, 3));
  EXPECT_NE(floor_div(h, 2), floor_div(w, 2));
}

TEST(Dim, AnExpressionStaysInternedWhileOthersComeAndGo) {
  const Dim h = Dim::unknown();
  const Dim half = floor_div(h, 2);
  for (int i = 0; i < 1000; ++i) ASSERT_NE(floor_div(Dim::unknown(), 2), half);
  EXPECT_EQ(floor_div(h, 2), half);
}

TEST(Dim, ThreadsInternTheSameExpressions) {
  const Dim h = Dim::unknown();
  const auto quotients = [&] {
    Dims all;
    for (int64_t divisor = 2; divisor < 500; ++divisor) all.push_back(floor_div(h, divisor));
    return all;
  };
  Dims theirs;
  std::thread other([&] { theirs = quotients(); });
  const Dims ours = quotients();
  other.join();
  EXPECT_EQ(ours, theirs);
}

TEST(Dim, EvaluatesToWhatTheNumbersWouldGive) {
  const auto formula = [](const Dim& h, const Dim& w) {
    return max(ceil_div(h - 4, 2), 0) * min(w, 7) - floor_mod(h * w * -1 + 1, 3) + floor_div(w - h, 4);
  };
  const Dim h = Dim::unknown();
  const Dim w = Dim::unknown();
  const Dim symbolic = formula(h, w);
  for (int64_t height = 0; height < 12; ++height) {
    for (int64_t width = 0; width < 12; ++width) {
      SymbolValues values;
      values.bind(h, height);
      values.bind(w, width);
      ASSERT_EQ(symbolic.evaluate(values), formula(height, width).number()) << height << " by " << width;
    }
  }
}

TEST(Dim, HasNoValueWhileASymbolIsOpenOrWhereItOverflows) {
  const Dim h = Dim::unknown();
  const Dim w = Dim::unknown();
  SymbolValues values;
  values.bind(h, int64_t{1} << 62);
  EXPECT_EQ(Dim(5).evaluate(values), 5);
  EXPECT_EQ((h + w).evaluate(values), std::nullopt);
  EXPECT_EQ(min(h, w).evaluate(values), std::nullopt);
  EXPECT_EQ((h * h).evaluate(values), std::nullopt);
  EXPECT_EQ((h + (int64_t{1} << 62)).evaluate(values), std::nullopt);
}

TEST(SymbolValues, OnlyALoneSymbolIsDecidedAndAllElseIsChecked) {
  const Dim h = Dim::unknown();
  SymbolValues values;
  for (const Dim& expression : {h * 2, h + 1, h * h, floor_div(h, 2)}) EXPECT_TRUE(values.bind(expression, 4));
  EXPECT_EQ(h.evaluate(values), std::nullopt);
  EXPECT_TRUE(values.bind(h, 3));
  EXPECT_TRUE(values.bind(h * 2, 6));
  EXPECT_FALSE(values.bind(h * 2, 4));
  EXPECT_FALSE(values.bind(h, 4));
  EXPECT_FALSE(values.bind(7, 8));
  EXPECT_EQ(h.evaluate(values), 3);
}

}  // namespace
}  // namespace thaw
