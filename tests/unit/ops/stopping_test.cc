// Kernels that sort, hash or search can be stopped halfway. No clock is read: the limit on folding stands in for a
// deadline, since count_work heeds both.

#include <random>

#include "core/budget.h"
#include "ops/ctc.h"
#include "ops/formatting.h"
#include "ops/lookup.h"
#include "ops/reduce.h"
#include "ops/regex.h"
#include "ops/search.h"
#include "ops/strings.h"
#include "ops/suppression.h"
#include "support/files.h"

namespace thaw::ops {
namespace {

constexpr int64_t kCount = 100'000;
/// About the comparisons of a sort, or of a search for each element.
constexpr int64_t kSortWork = 12 * kCount;

Tensor shuffled(DType dtype, const Shape& shape = {kCount}) {
  Ints numbers = iota(element_count(shape));
  std::shuffle(numbers.begin(), numbers.end(), std::minstd_rand());
  const Tensor tensor(shape, numbers);
  return dtype == DType::String ? Op(AsString{})(std::vector{tensor})[0] : converted(tensor, dtype);
}

/// What `action` has counted when it ends, or is stopped for going beyond `allowed`.
int64_t work_done(const std::function<void()>& action, int64_t allowed) {
  const Budget budget({.folding = allowed});
  const Stop never;
  const Budget::Term term(budget, never);
  const Folding folding;
  const bool is_stopped = refuses(action, "The limit is folding=");
  EXPECT_EQ(is_stopped, term.folded > allowed);
  return term.folded;
}

void expect_to_stop(const std::function<void()>& action, int64_t least_work) {
  constexpr int64_t kLongestStretch = 10'000;
  const int64_t whole = work_done(action, INT64_MAX);
  EXPECT_GE(whole, least_work - kLongestStretch);
  for (const int64_t allowed : {whole / 2, whole / 10 * 9})
    EXPECT_LE(work_done(action, allowed), allowed + kLongestStretch);

  std::stop_source source;
  const auto cancel_and_go_on = [&] {
    source.request_stop();
    action();
  };
  EXPECT_TRUE(refuses([&] { Budget({}).govern(cancel_and_go_on, {.cancellation = source.get_token()}); }, "cancelled"));
  EXPECT_TRUE(refuses([&] { Budget({}).govern(action, {std::chrono::steady_clock::time_point()}); }, "deadline"));
}

void expect_to_stop(const Op& op, const std::vector<Tensor>& inputs, int64_t least_work) {
  SCOPED_TRACE(text("{} of {}", op.name(), inputs[0]));
  expect_to_stop([&] { op(inputs); }, least_work);
}

TEST(Stopping, Sorts) {
  expect_to_stop(TopK{}, {shuffled(DType::Float32), scalar_tensor(kCount)}, kSortWork);
  expect_to_stop(TopK{}, {shuffled(DType::Int64), scalar_tensor(1)}, kCount);
  expect_to_stop(TopK{}, {shuffled(DType::Float32, {kCount / 2, 2}), scalar_tensor(1)}, kCount);
  for (const DType dtype : {DType::Int64, DType::String})
    expect_to_stop([keys = shuffled(dtype)] { ascending_order(keys); }, kSortWork);
}

TEST(Stopping, Hashes) {
  for (const DType dtype : {DType::Int32, DType::Float32, DType::String}) {
    expect_to_stop(Unique{}, {shuffled(dtype)}, kCount);
    expect_to_stop(Unique{}, {shuffled(dtype, {2, kCount / 2})}, kCount);
    expect_to_stop(NotIn{}, {shuffled(dtype), shuffled(dtype, {1})}, kCount);
    expect_to_stop(NotIn{}, {shuffled(dtype, {1}), shuffled(dtype)}, kCount);
  }
  expect_to_stop(MeasureStrings{MeasureStrings::Kind::Fingerprint}, {shuffled(DType::String)}, kCount);
}

TEST(Stopping, Searches) {
  const Tensor table = vector_tensor(iota(kCount));
  expect_to_stop(SearchSorted{}, {table, shuffled(DType::Int64)}, kSortWork);
  expect_to_stop(FindKey{}, {shuffled(DType::Int64), table}, kSortWork);
  const Tensor pattern(Shape{}, std::vector<std::string>{".*"});
  expect_to_stop(ReplaceMatches{Compiled<Regex>(&pattern)}, {shuffled(DType::String), pattern, pattern}, kCount);
  const Tensor logits = Tensor(DType::Float32, {20, 1, 4});
  expect_to_stop(CtcBeamSearch{.width = 1000}, {logits, vector_tensor(std::vector<int32_t>{20})}, kCount);
}

TEST(Stopping, Suppression) {
  const Tensor one = scalar_tensor(1);
  const Tensor half = scalar_tensor(0.5F);
  const Tensor none = scalar_tensor(-1.0F);
  expect_to_stop(NonMaxSuppression{},
                 {Tensor(DType::Float32, {kCount, 4}), shuffled(DType::Float32), one, half, none, scalar_tensor(0.0F)},
                 2 * kCount);
  // Each class keeps its one box, and then all are sorted.
  expect_to_stop(CombinedSuppression{},
                 {Tensor(DType::Float32, {1, 1, 1, 4}), shuffled(DType::Float32, {1, 1, kCount}), one, one, half, none},
                 kSortWork);
}

}  // namespace
}  // namespace thaw::ops
