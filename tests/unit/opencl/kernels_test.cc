// The ops that have kernels on the device only. The tests in ../backends cover the others.

#include <algorithm>
#include <cmath>

#include "opencl/rig.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/rules.h"
#include "ops/slice.h"
#include "support/files.h"

namespace thaw::opencl {
namespace {

using namespace ops;

/// Checks the outputs, and that one segment computes them.
void check_on_device(Trial& trial, const Exprs& outputs) {
  trial.check(outputs);
  const std::string steps = steps_of(trial);
  EXPECT_TRUE(steps.starts_with('[') && steps.find(']') == steps.size() - 1) << steps;
}

TEST(Movement, SlicesAndRepeats) {
  for_trials(40, [](Trial& trial) {
    const int64_t rank = trial.between(1, 4);
    const Shape shape = trial.shape(rank, 2, 40 / rank / rank + 2);
    const Expr x = trial.input(shape);
    Ints starts;
    Ints steps;
    for (const int64_t size : shape) {
      starts.push_back(trial.between(0, size - 1));
      steps.push_back(trial.one_of({1, 1, 2, -1, -3}));
    }
    const StridedSlice to_the_ends{.end_mask = 15};
    check_on_device(trial, {emit(Slice(), {x, x.ints(starts), x.ints(Ints(rank, -1))}),
                            emit(to_the_ends, {x, x.ints(starts), x.ints(starts), x.ints(steps)}),
                            emit(Reverse(), {x, x.ints({trial.between(-rank, rank - 1)})}),
                            emit(Tile(), {x, x.ints(trial.shape(rank, 1, 3))}),
                            broadcast_to(expand_dims(x, -1), x.ints(joined(joined({2}, shape), {9})))});
  });
}

TEST(Movement, PadsInEveryMode) {
  for_trials(60, [](Trial& trial) {
    const int64_t rank = trial.between(1, 4);
    const Expr x = trial.input(trial.shape(rank, 3, 30 / rank));
    const Pad pad{trial.one_of({Pad::Mode::Constant, Pad::Mode::Reflect, Pad::Mode::Symmetric})};
    Exprs inputs = {x, x.with(vector_tensor(trial.shape(2 * rank, 0, 2)).reshaped({rank, 2}))};
    if (pad.mode == Pad::Mode::Constant && trial.chance(2)) inputs.push_back(trial.input(Shape{}));
    check_on_device(trial, {emit(pad, inputs)});
  });
}

TEST(Movement, BlocksAndGathers) {
  for_trials(20, [](Trial& trial) {
    const int64_t block = trial.between(2, 3);
    const Expr x = trial.input(Shape{2, block * 2, block * 3, block * block * trial.between(1, 5)});
    const Expr indices = trial.input(Tensor({2, 2}, trial.shape(4, 0, 1)));
    check_on_device(trial, {emit(SpaceToDepth{block}, {x}), emit(DepthToSpace{block}, {x}),
                            gather(x, indices, trial.between(-4, 3))});
  });
}

TEST(Movement, SpaceToBatchAndBack) {
  for_trials(30, [](Trial& trial) {
    const int64_t rank = trial.between(1, 3);
    const Ints block = trial.shape(rank, 1, 3);
    const Ints margins = trial.shape(2 * rank, 0, 2);
    Shape space = {2};
    for (int64_t i = 0; i < rank; ++i)
      space.push_back(block[i] * trial.between(5, 6) - margins[2 * i] - margins[2 * i + 1]);
    const Expr x = trial.input(joined(space, trial.shape(trial.between(0, 2), 1, 5)));
    const Expr amounts = x.with(Tensor({rank, 2}, margins));
    const Expr batch = emit(SpaceToBatch(), {x, x.ints(block), amounts});
    check_on_device(trial, {batch, emit(BatchToSpace(), {batch, x.ints(block), amounts})});
  });
}

TEST(Movement, MoreAxesThanAKernelWalks) {
  Trial trial(0);
  const Expr x = trial.input(Shape{2, 3, 2, 3, 2, 3, 2, 3});
  check_on_device(trial, {transpose(x, {7, 6, 5, 4, 3, 2, 1, 0}), x + trial.input(Shape{2, 1, 2, 1, 2, 1, 2, 1})});
}

TEST(Movement, LaunchesOverTheShortestAxesOrRefuses) {
  const auto reversed = [](Trial& trial, const Shape& shape) {
    Ints order = iota(std::ssize(shape));
    std::ranges::reverse(order);
    return transpose(trial.input(shape), order);
  };
  Trial few(0);
  check_on_device(few, {reversed(few, {2, 2, 2, 2, 2, 2, 70, 70}), reversed(few, {70, 70, 2, 2, 2, 2, 2, 2})});
  Trial many(0);
  many.set_outputs({reversed(many, Shape(19, 2))});
  EXPECT_TRUE(refuses([&] { Runner(many).run(many.inputs()); }, "too many axes"));
}

TEST(Movement, AStepThatIsNeverTakenMayBeHuge) {
  Trial trial(0);
  const Expr x = trial.input(Shape{3, 5});
  check_on_device(trial,
                  {emit(StridedSlice{.end_mask = 3}, {x, x.ints({1, 0}), x.ints({0, 0}), x.ints({INT64_MAX / 2, 2})})});
}

TEST(Movement, CastsRoundToHalvesAsTheReferenceDoes) {
  Trial trial(0);
  const Expr half = cast(trial.input(Shape{37, 5}) * 8, DType::Float16);
  check_on_device(trial, {transpose(half, {1, 0}), cast(half, DType::Float32)});
}

TEST(Pointwise, ComparisonsAndSelect) {
  using enum Binary::Kind;
  for (const auto kind : {Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual}) {
    Trial trial(0);
    const Tensor numbers = vector_tensor<float>({-INFINITY, -1, -0.F, 0, 0.5, 1, 2, 3, INFINITY, NAN});
    const Expr x = trial.input(numbers);
    const Expr holds = binary(kind, x, trial.input(numbers.reshaped({10, 1})));
    const Expr given = trial.input(converted(numbers, DType::Bool));
    check_on_device(trial, {holds, select(holds, x, 7), select(given, 1, x), cast(holds, DType::Float32)});
  }
}

TEST(Reduce, ProductsAndLongAxes) {
  Trial trial(0);
  const Expr x = trial.input(Shape{90, 110, 3}) * 0.001 + 1;
  check_on_device(trial, {reduce(Reduce::Kind::Prod, x, {1}), reduce(Reduce::Kind::Mean, x, {0, 1}),
                          reduce(Reduce::Kind::Sum, reshape(x, {-1}), {0})});
}

TEST(Convolution, TransposedInGroups) {
  for_trials(40, [](Trial& trial) {
    const Shape kernel = trial.shape(2, 1, 4);
    const Window window = trial.window(kernel, 4, 2);
    const int64_t groups = trial.between(2, 11);
    const int64_t inputs = trial.one_of({1, 1, 5});
    const int64_t outputs = trial.one_of({1, 1, 3});
    const Shape y = joined(joined({2}, trial.shape(2, 7, 12)), {groups * outputs});
    const Expr x = trial.input(joined(joined({2}, Sliding(window, spatial(y), kernel).output), {groups * inputs}));
    const Expr weights = trial.constant(joined(kernel, {outputs, groups * inputs}));
    check_on_device(trial, {emit(ConvTranspose{window, groups}, {x, weights, x.ints(y), trial.constant({y.back()})})});
  });
}

}  // namespace
}  // namespace thaw::opencl
