#include "backends/fusion/exactness.h"

#include "ops/conv.h"
#include "ops/normalize.h"
#include "support/harness.h"

namespace thaw::fusion {
namespace {

using namespace ops;
using enum Binary::Kind;

const Shape kPicture = {1, 8, 8, 8};
const Shape kWeights = {3, 3, 8, 8};

/// Whether a trained convolution may use Winograd's method, with `rest` after it.
bool may_round_before(const std::function<Expr(Trial&, Expr)>& rest) {
  Trial trial(0);
  const Expr y = same_conv(trial, trial.input(kPicture), kWeights);
  trial.set_outputs({rest(trial, y)});
  return filters_that_may_round(trial.graph()).contains(y.value()->producer().input(1)->constant()->bytes().data());
}

bool may_round_with(const std::function<float(int64_t)>& weight_at) {
  Trial trial(0);
  Tensor weights(DType::Float32, kWeights);
  for (int64_t i = 0; i < weights.size(); ++i) weights.data<float>()[i] = weight_at(i);
  const Expr x = trial.input(kPicture);
  trial.set_outputs({emit(Conv{Window::plain(2)}, {x, x.with(weights)})});
  return !filters_that_may_round(trial.graph()).empty();
}

TEST(Exactness, DesignedFiltersAreAppliedDirectly) {
  EXPECT_FALSE(may_round_with([](int64_t) { return 1.0F; }));
  EXPECT_FALSE(may_round_with([](int64_t i) { return static_cast<float>(i % 201 - 100) / 8; }));
  EXPECT_FALSE(may_round_with([](int64_t i) { return static_cast<float>((i % 5) * (i % 8 + 1)) / 273; }));
  // As weights that were trained and then quantized to eight bits.
  EXPECT_TRUE(may_round_with([](int64_t i) { return static_cast<float>(i % 201 - 100) * 0.0013F; }));
}

TEST(Exactness, ShowsThroughElementwiseOpsMovesAndPools) {
  EXPECT_FALSE(may_round_before([](Trial&, Expr y) { return binary(Greater, relu6(y) * 2, 0); }));
  EXPECT_FALSE(may_round_before([](Trial&, Expr y) { return cast(transpose(y, {0, 3, 1, 2}), DType::UInt8); }));
  EXPECT_FALSE(may_round_before([](Trial&, Expr y) { return select(binary(Greater, y, 0), y, 1); }));
  EXPECT_FALSE(may_round_before([](Trial&, Expr y) { return 1 / (y + 1e-8); }));
  EXPECT_FALSE(may_round_before([](Trial&, Expr y) {
    return unary(Unary::Kind::Floor, emit(Pool{Pool::Kind::Max, {2, 2}, Window::plain(2)}, {y}));
  }));
}

TEST(Exactness, DoesNotShowInSmoothResultsOrBehindATrainedLayer) {
  EXPECT_TRUE(may_round_before([](Trial&, Expr y) { return relu6(y) / 3; }));
  EXPECT_TRUE(may_round_before([](Trial&, Expr y) { return select(binary(Greater, y, 0), y, y * 0.1); }));
  EXPECT_TRUE(may_round_before([](Trial&, Expr y) { return shape_of(y); }));
  EXPECT_TRUE(may_round_before([](Trial&, Expr y) {
    return emit(ArgExtreme{}, {emit(Softmax{}, {y}), y.integer(3)});
  }));
  EXPECT_TRUE(may_round_before([](Trial& trial, Expr y) { return binary(Greater, same_conv(trial, y, kWeights), 0); }));
  EXPECT_TRUE(may_round_before([](Trial&, Expr y) { return y / reduce(Reduce::Kind::Mean, y * y, {1, 2}, true); }));
}

TEST(Exactness, ShowsThroughTheValuesThatALoopSwaps) {
  const auto after_loop = [](size_t compared) {
    return [=](Trial& trial, Expr y) {
      const Exprs results = loop(
          {y.integer(0), y, trial.input(kPicture), trial.input(kPicture)},
          [](const Exprs& state) { return binary(Less, state[0], 3); },
          [](const Exprs& state) {
            return Exprs{state[0] + 1, state[2], state[1] * 2, state[3] * 2};
          });
      return binary(Equal, results[compared], 0);
    };
  };
  EXPECT_FALSE(may_round_before(after_loop(2)));
  EXPECT_TRUE(may_round_before(after_loop(3)));
}

}  // namespace
}  // namespace thaw::fusion
