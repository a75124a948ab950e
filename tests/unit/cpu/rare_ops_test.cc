// The CPU's kernels for what layers seldom need: transforms, solvers, orders, and products in other dtypes.

#include <cmath>

#include "backends/cpu/backend.h"
#include "backends/cpu/plan/mixed_ops.h"
#include "ops/conv.h"
#include "ops/decompose.h"
#include "ops/linear_algebra.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/rules.h"
#include "ops/search.h"
#include "ops/segment.h"
#include "ops/special.h"
#include "ops/spectral.h"
#include "runtime/executor.h"
#include "support/files.h"
#include "support/harness.h"

namespace thaw::cpu {
namespace {

using namespace ops;

/// Whole numbers from -`most` to `most`, whose sums are exact in any order.
Tensor whole_numbers(Trial& trial, const Shape& shape, int64_t most, DType dtype) {
  Ints numbers(element_count(shape));
  for (int64_t& number : numbers) number = trial.between(-most, most);
  return converted(Tensor(shape, numbers), dtype);
}

Expr complex_input(Trial& trial, const Shape& shape, DType part) {
  const auto each = [&] { return trial.input(whole_numbers(trial, shape, 9, part)); };
  return binary(Binary::Kind::Complex, each(), each());
}

/// The harness allows for rounding only in float32.
Expr as_floats(Expr x) {
  if (is_complex(x.dtype())) x = stack({unary(Unary::Kind::Real, x), unary(Unary::Kind::Imag, x)});
  return cast(x, DType::Float32);
}

void check_fft(Trial& trial, const Shape& batch, const Ints& points, Fft op, DType part) {
  op.rank = std::ssize(points);
  Shape shape = joined(batch, points);
  if (op.real && op.inverse) shape.back() = shape.back() / 2 + 1;
  if (op.real) shape[trial.between(std::ssize(batch), std::ssize(shape) - 1)] += trial.between(0, 2);
  const Expr x = op.real && !op.inverse ? cast(trial.input(shape), part) : complex_input(trial, shape, part);
  trial.check({as_floats(emit(op, op.real ? Exprs{x, x.ints(points)} : Exprs{x}))});
}

TEST(WideReductions, OfLongLines) {
  using enum Reduce::Kind;
  for_trials(60, [](Trial& trial) {
    const DType dtype = trial.one_of({DType::Int32, DType::Float64});
    // Sums of these wrap around in int32, and are exact in float64.
    Tensor x = whole_numbers(trial, {3, trial.between(1, 3), trial.between(60, 200)}, INT32_MAX, dtype);
    if (dtype == DType::Float64)
      x.data<double>()[trial.between(0, x.size() - 1)] = trial.one_of<double>({NAN, INFINITY, -INFINITY});
    const Expr input = trial.input(x);
    const Ints axes = trial.one_of<Ints>({{2}, {1, 2}, {0, 2}});
    Exprs results{reduce(Sum, input, axes), reduce(Max, input, axes), reduce(Min, input, axes)};
    for (Expr& result : results) result = dtype == DType::Float64 ? as_floats(result) : result;
    trial.check(results, {.elementwise = true});
  });
}

TEST(WideReductions, AProductSurvivesFactorsThatWouldOverflowFloat32) {
  for_trials(20, [](Trial& trial) {
    Tensor x = trial.numbers({3, trial.between(64, 200)});
    for (float& factor : x.values<float>()) factor = 1 + factor / 4;
    std::ranges::copy(std::array{1e30F, 1e30F, 1e-30F, -1e-30F}, x.data<float>());
    trial.check({reduce(Reduce::Kind::Prod, trial.input(x), {1})}, {.elementwise = true});
  });
}

TEST(ReferenceKernelsInPieces, GiveWhatTheyGiveInOne) {
  for_trials(3, [](Trial& trial) {
    const Shape shape{trial.between(20, 30), trial.between(60, 70), trial.between(100, 110)};
    const Expr x = trial.input(whole_numbers(trial, shape, 1000, DType::Int64));
    const Expr positive = unary(Unary::Kind::Abs, x) + 1;
    const Expr doubles = cast(positive, DType::Float64);
    trial.check({binary(Binary::Kind::FloorMod, x * x, positive), binary(Binary::Kind::Less, x.ints({7}), x),
                 as_floats(emit(Special{Special::Kind::Digamma}, {doubles})), as_floats(emit(Clamp{5, 500}, {doubles})),
                 emit(ArgExtreme{}, {x, x.integer(1)}), emit(ArgExtreme{}, {doubles, x.integer(-1)}),
                 emit(SearchSorted{}, {x.ints({-500, 0, 3, 800}), x})});
  });
}

TEST(ReferenceKernelsInPieces, StillRefuse) {
  Trial trial(0);
  Ints divisors(1 << 20, 1);
  divisors.back() = 0;
  const Expr x = trial.input(vector_tensor(divisors));
  trial.set_outputs({binary(Binary::Kind::FloorDiv, x, x)});
  runtime::Executor executor(trial.graph(), make_backend({.threads = 2}, std::make_shared<PackedWeights>()),
                             [](Graph&) {});
  EXPECT_TRUE(refuses([&] { executor.run(trial.inputs()); }, "division by zero"));
}

TEST(GatherRuns, CutsAndFillsRunsOfAnyLength) {
  for_trials(40, [](Trial& trial) {
    const Shape runs = joined(trial.shape(trial.between(1, 2), 1, 4), {1});
    const Expr table = trial.input(joined({30}, trial.shape(trial.between(0, 2), 1, 3)));
    const Expr starts = trial.input(whole_numbers(trial, runs, 10, DType::Int64)) + 10;
    const Expr lengths = trial.input(whole_numbers(trial, runs, 12, DType::Int64));
    const Expr columns = range_to(trial.input(scalar_tensor(trial.between(0, 9))));
    const Expr places = select(binary(Binary::Kind::Less, columns, lengths), starts + columns, table.integer(29));
    trial.check({gather(table, places)});
    EXPECT_TRUE(trial.fused_ops().ends_with("GatherRuns"));
  });
}

TEST(GatherRuns, RefusesARowThatTheTableLacks) {
  const auto gather_runs = [](int64_t start, int64_t length, int64_t padding) {
    return Op(GatherRuns{})({Tensor(DType::Float32, {4}), vector_tensor(Ints{start}), vector_tensor(Ints{length}),
                             vector_tensor(iota(3)), scalar_tensor(padding)});
  };
  EXPECT_TRUE(refuses([&] { gather_runs(2, 3, 0); }, "the index 4 is not in"));
  EXPECT_TRUE(refuses([&] { gather_runs(-1, 2, 0); }, "the index -1 is not in"));
  EXPECT_TRUE(refuses([&] { gather_runs(0, 2, 9); }, "the index 9 is not in"));
  EXPECT_EQ(gather_runs(1, 7, 9)[0].shape(), Shape{3});
}

TEST(Fft, AnyLengthsAndAxes) {
  for_trials(200, [](Trial& trial) {
    const int64_t rank = trial.one_of({1, 1, 2, 3});
    check_fft(trial, trial.shape(trial.between(0, 2), 1, 4), trial.shape(rank, 1, rank == 1 ? 150 : 14),
              {.inverse = trial.chance(2), .real = trial.chance(2)}, trial.chance(4) ? DType::Float64 : DType::Float32);
  });
}

TEST(Fft, LongLines) {
  for (const int64_t points : {1 << 14, 9 * 25 * 49, 22 * 101, 1031}) {
    for (const int variant : {0, 1, 2, 3}) {
      Trial trial(variant);
      check_fft(trial, {trial.between(1, 2)}, {points}, {.inverse = variant >= 2, .real = variant % 2 == 1},
                DType::Float32);
    }
  }
}

TEST(Fft, TheFirstBinOfARealSignalHasTheAngleOfARealNumber) {
  for (const int64_t points : {8, 22, 13}) {
    Trial trial(0);
    const Expr x = trial.input(Shape{20, points});
    const Expr spectrum = emit(Fft{.real = true}, {x - 3, x.ints({points})});
    trial.check({unary(Unary::Kind::Angle, gather(spectrum, x.integer(0), 1))}, {.elementwise = true});
  }
}

TEST(Fft, ASpectrumNearTheLargestFloatIsFinite) {
  Trial trial(0);
  const Expr x = trial.input(vector_tensor<float>({2e38F, 0, 0, 0, 0, 0, 0, 0}));
  trial.check({unary(Unary::Kind::Real, emit(Fft{.real = true}, {x, x.ints({8})}))}, {.elementwise = true});
}

TEST(Fft, Spectrogram) {
  for_trials(10, [](Trial& trial) {
    const Spectrogram op{trial.between(2, 600), trial.between(3, 50), trial.chance(2)};
    trial.check({emit(op, {trial.input(Shape{trial.between(600, 2000), trial.between(1, 2)})})});
  });
}

TEST(OtherDtypes, Products) {
  for_trials(40, [](Trial& trial) {
    const DType dtype = trial.one_of({DType::Float64, DType::Int32, DType::Complex64, DType::Complex128});
    const MatMul op{trial.chance(2), trial.chance(2)};
    const auto operand = [&](int64_t rows, int64_t columns, bool transposed) {
      const Shape shape = {trial.between(1, 2), transposed ? columns : rows, transposed ? rows : columns};
      if (is_complex(dtype))
        return complex_input(trial, shape, dtype == DType::Complex64 ? DType::Float32 : DType::Float64);
      return trial.input(whole_numbers(trial, shape, dtype == DType::Int32 ? INT32_MAX : 99, dtype));
    };
    const int64_t depth = trial.one_of({1, 17, 200});
    const Expr product = emit(op, {operand(trial.one_of({1, 7, 205}), depth, op.transpose_a),
                                   operand(depth, trial.between(1, 40), op.transpose_b)});
    trial.check({dtype == DType::Int32 ? product : as_floats(product)});
  });
}

TEST(OtherDtypes, Convolutions) {
  for_trials(30, [](Trial& trial) {
    const DType dtype = trial.one_of({DType::Float64, DType::Int32});
    const Shape kernel = trial.shape(trial.between(1, 3), 1, 3);
    const Shape weights = joined(kernel, trial.shape(2, 1, 19));
    const Shape x = joined(joined({2}, trial.shape(std::ssize(kernel), 5, 8)), {weights[kernel.size()]});
    Exprs inputs;
    for (const Shape& shape : {x, weights, Shape{weights.back()}})
      inputs.push_back(trial.input(whole_numbers(trial, shape, 99, dtype)));
    const Expr y = emit(Conv{trial.window(kernel, 2, 2)}, part(inputs, 0, trial.between(2, 3)));
    trial.check({cast(y, DType::Int64)});
  });
}

TEST(OtherDtypes, Transposes) {
  for (const DType dtype : {DType::Int8, DType::Float16, DType::Int64, DType::Complex128}) {
    Trial trial(0);
    const Expr x = trial.input(whole_numbers(trial, {19, 3, 35}, 99, dtype));
    trial.check({transpose(x, {2, 1, 0}), transpose(x, {1, 0, 2})});
  }
}

TEST(Convolution, LongStridesAndDilations) {
  for (const bool dilates : {false, true}) {
    Trial trial(0);
    Window window = Window::plain(1);
    (dilates ? window.dilations : window.strides) = {700};
    trial.check({emit(Conv{window}, {trial.input(Shape{2, 3000, 3}), trial.constant({3, 3, 5})})});
    EXPECT_EQ(trial.fused_ops(), "Layer");
  }
}

TEST(Convolution, TransposedToFewChannels) {
  for_trials(20, [](Trial& trial) {
    const Shape kernel = {trial.between(1, 2), trial.between(32, 60)};
    Window window = trial.window(kernel, 1, 1);
    window.strides = {trial.between(1, 2), trial.between(1, 50)};
    const Shape y = {2, trial.between(2, 4), trial.between(60, 200), trial.between(1, 2)};
    const Shape x = joined(joined({2}, Sliding(window, spatial(y), kernel).output), {32});
    const Expr input = trial.input(x);
    const Expr sums = emit(ConvTranspose{window},
                           {input, trial.constant(joined(kernel, {y[3], 32})), input.ints(y), trial.constant({y[3]})});
    trial.check({unary(Unary::Kind::Abs, emit(Clamp{-3, 4}, {sums + trial.input(y) * 2}))});
  });
}

TEST(Product, WithAHandfulOfWeights) {
  for_trials(20, [](Trial& trial) {
    const Shape sizes = {trial.between(1, 700), trial.between(1, 3), trial.between(1, 2)};
    const bool transposed = trial.chance(2);
    const Expr weights = trial.constant({sizes[transposed ? 2 : 1], sizes[transposed ? 1 : 2]});
    const Expr product = emit(MatMul{false, transposed}, {trial.input(part(sizes, 0, 2)), weights});
    const Expr sum = product + trial.constant({sizes[2]}) + trial.input(Shape{sizes[0], sizes[2]}) * 2;
    trial.check({unary(Unary::Kind::Tanh, relu6(sum))});
  });
}

/// Two matrices that are far from singular. With `shuffled`, their large elements are off the diagonal.
Tensor tame_matrices(Trial& trial, int64_t side, bool shuffled) {
  Tensor matrices = trial.numbers({2, side, side});
  for (float& value : matrices.values<float>()) value /= side;
  for (int64_t row = 0; row < 2 * side; ++row)
    matrices.data<float>()[row * side + (row + (shuffled ? 7 : 0)) % side] += 1;
  return matrices;
}

TEST(Solvers, AgreeWithTheReference) {
  for_trials(12, [](Trial& trial) {
    const int64_t side = trial.between(24, 70);
    const DType dtype = trial.chance(3) ? DType::Float64 : DType::Float32;
    const Expr any = cast(trial.input(tame_matrices(trial, side, true)), dtype);
    const Expr positive = cast(trial.input(tame_matrices(trial, side, false)), dtype);
    const Expr b = cast(trial.input(Shape{2, side, trial.between(1, 40)}), dtype);
    Exprs results =
        joined({emit(Solve{}, {any, b}), emit(Solve{Solve::Part::Lower}, {positive, b}),
                emit(Solve{Solve::Part::Upper}, {positive, b}), emit(Determinant{}, {any}),
                emit(Determinant{}, {any * 0}), emit(Cholesky{}, {positive}), emit(Cholesky{}, {positive - 0.5})},
               emit_all(Lu{}, {any}));
    for (Expr& result : results) result = as_floats(result);
    trial.check(results);
  });
}

void run_on_each_backend(const Trial& trial, const std::function<void(const std::function<void()>&)>& around) {
  for_each_backend({}, [&](std::unique_ptr<runtime::Backend> backend, float /*looseness*/) {
    runtime::Executor executor(trial.graph(), std::move(backend), [](Graph&) {});
    around([&] { executor.run(trial.inputs()); });
  });
}

TEST(Solvers, RefuseASingularMatrix) {
  for (const auto read : {Solve::Part::Whole, Solve::Part::Lower}) {
    Trial trial(0);
    Tensor matrices = tame_matrices(trial, 30, false);
    std::fill_n(matrices.data<float>() + 90, 30, 0);
    trial.set_outputs({emit(Solve{read}, {trial.input(matrices), trial.input(Shape{2, 30, 1})})});
    run_on_each_backend(trial, [](const auto& run) { EXPECT_TRUE(refuses(run, "not invertible")); });
  }
}

TEST(TopK, KeepsTiesInOrder) {
  for_trials(80, [](Trial& trial) {
    const int64_t length = trial.one_of({1, 9, 100, 3000});
    const DType dtype = trial.one_of({DType::Float32, DType::Int32});
    Tensor x = whole_numbers(trial, {3, length}, trial.one_of({2, INT32_MAX}), dtype);
    for (int64_t i = 0; dtype == DType::Float32 && i < x.size(); i += trial.between(1, 9))
      x.data<float>()[i] = trial.one_of({NAN, -NAN, -0.F, INFINITY, -INFINITY, -INFINITY});
    const Expr input = trial.input(x);
    const int64_t k = trial.one_of({int64_t{1}, trial.between(1, 1 + length / 20), trial.between(1, length), length});
    trial.check(emit_all(TopK{}, {input, input.integer(k)}), {.elementwise = true});
  });
}

TEST(Resize, CropsBytes) {
  Trial trial(0);
  const Expr x = cast(trial.input(whole_numbers(trial, {1, 9, 8, 3}, 255, DType::UInt8)), DType::Float32);
  const CropAndResize op{Resize::Method::Nearest, 7};
  trial.check({emit(op, {x, trial.input(Shape{2, 4}), x.ints({0, 0}), x.ints({5, 6})})});
  EXPECT_EQ(trial.fused_ops(), "CropAndResize");
}

TEST(GatherAndReduce, SparesTheGatheredRows) {
  for_trials(30, [](Trial& trial) {
    using enum SegmentReduce::Kind;
    const Expr table = trial.input(Shape{5, trial.between(1, 40)});
    Expr rows = gather(table, trial.input(vector_tensor(Ints{4, 0, 0, 2})));
    const SegmentReduce op{trial.one_of({Sum, Sum, Mean, Max}), trial.chance(2)};
    const bool weighted = trial.chance(2);
    if (weighted) rows = rows * trial.input(Shape{4, 1});
    const Expr ids = trial.input(vector_tensor(op.sorted ? Ints{0, 2, 2, 3} : Ints{3, -1, 1, 3}));
    trial.check({emit(op, op.sorted ? Exprs{rows, ids} : Exprs{rows, ids, ids.integer(6)})});
    EXPECT_EQ(trial.fused_ops(), weighted && op.kind != Sum ? "Gather Pointwise SegmentReduce" : "GatherAndReduce");
  });
}

TEST(GatherAndReduce, RefusesARowThatIsNotThere) {
  Trial trial(0);
  const Expr rows = gather(trial.input(Shape{5, 2}), trial.input(vector_tensor(Ints{5})));
  trial.set_outputs({emit(SegmentReduce{.sorted = true}, {rows, rows.ints({0})})});
  run_on_each_backend(trial, [](const auto& run) { EXPECT_TRUE(refuses(run, "5 is not in [0, 5)")); });
}

TEST(GatherStrings, AlongEachAxis) {
  Trial trial(0);
  const Expr words = trial.input(Tensor({2, 2}, std::vector<std::string>{"a", "", "c", std::string(99, 'd')}));
  trial.check({gather(words, words.ints({1, 1, 0})), gather(words, words.integer(1), 1)});
  EXPECT_EQ(trial.fused_ops(), "GatherStrings GatherStrings");
}

}  // namespace
}  // namespace thaw::cpu
