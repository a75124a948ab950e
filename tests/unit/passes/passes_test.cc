// Each rewrite, and a near miss on which it must not fire.
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/list.h"
#include "ops/matmul.h"
#include "ops/random.h"
#include "ops/resize.h"
#include "passes/rewrites.h"

namespace thaw {
namespace {

using ops::Expr;
using ops::Exprs;
using enum ops::Binary::Kind;
using enum ops::Unary::Kind;
using enum ops::Reduce::Kind;

const Shape kImage{2, -1, -1, 3};

Expr conv(Expr x, int64_t filters = 4, const ops::Window& window = ops::Window::plain(2)) {
  return emit(ops::Conv{window}, {x, weights(x, {3, 3, x.type().dim(3).number(), filters})});
}
Expr relu(Expr x) { return emit(ops::Clamp{0}, {x}); }
Expr table(Expr x, const Ints& numbers) { return reshape(x.ints(numbers), {-1, 2}); }
Expr pad(Expr x, const Ints& amounts) { return emit(ops::Pad{}, {x, table(x, amounts)}); }

TEST(Weights, ScalesAndShiftsFoldIntoALayer) {
  EXPECT_EQ(simplified(kImage,
                       [](Expr x) {
                         return (conv(x) - weights(x, {4})) * weights(x, {1, 1, 4}) / 3 + 1;
                       }),
            "Conv");
  EXPECT_EQ(simplified({-1, 3},
                       [](Expr x) {
                         return (matmul(x, weights(x, {3, 5})) + 1) * weights(x, {5}) - 2;
                       }),
            "MatMul Add");
}

TEST(Weights, OnlyOneFactorForEachChannelAndOneReaderFold) {
  EXPECT_EQ(simplified({1, 6, 6, 3}, [](Expr x) { return conv(x) * weights(x, {4, 1}); }), "Conv Mul");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return conv(x, 1) * weights(x, {3}); }), "Conv Mul");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return 2 - conv(x); }), "Conv Sub");
  const auto read_twice = [](Expr x) {
    const Expr y = conv(x);
    return y * weights(x, {4}) - y;
  };
  EXPECT_EQ(simplified(kImage, read_twice), "Conv Mul Sub");
}

TEST(Weights, ABiasPassesAViewOnlyIfTheChannelsDo) {
  EXPECT_EQ(simplified({2, 3, 9, 3}, [](Expr x) { return relu(squeeze(conv(x), {1}) + weights(x, {4})); }),
            "Conv Clamp Squeeze");
  EXPECT_EQ(simplified({2, 3, 9, 3},
                       [](Expr x) {
                         return reshape(conv(x), {-1, 2}) + weights(x, {2});
                       }),
            "Conv Reshape Add");
}

TEST(Weights, WholeNumbersAreNotScaled) {
  const auto mean = [](Expr x) { return matmul(x, x.with(Tensor({9, 2}, std::vector<float>(18, 1)))) / 9; };
  EXPECT_EQ(simplified({-1, 9}, mean), "MatMul Div");
}

TEST(Window, ZerosAroundThePictureFoldIntoAConvolution) {
  EXPECT_EQ(simplified(kImage, [](Expr x) { return conv(pad(x, {0, 0, 1, 2, 0, 3, 0, 0})); }), "Conv");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return conv(pad(x, {0, 0, 1, 2, 0, 3, 0, 1})); }), "Pad Conv");
  EXPECT_EQ(simplified(kImage,
                       [](Expr x) {
                         return conv(emit(ops::Pad{}, {x, table(x, {0, 0, 1, 1, 1, 1, 0, 0}), x.scalar(1)}));
                       }),
            "Pad Conv");
}

TEST(Window, ZerosFoldIntoAMaximumOnlyAfterARelu) {
  const auto pool = [](Expr x) {
    return emit(ops::Pool{ops::Pool::Kind::Max, {3, 3}, ops::Window::plain(2)}, {pad(x, {0, 0, 1, 1, 1, 1, 0, 0})});
  };
  EXPECT_EQ(simplified(kImage, [&](Expr x) { return pool(relu(x)); }), "Clamp MaxPool");
  EXPECT_EQ(simplified(kImage, pool), "Pad MaxPool");
}

TEST(Window, BlocksAroundAConvolutionBecomeItsDilation) {
  const auto atrous = [](const Ints& crops) {
    return [=](Expr x) {
      const Expr blocks = emit(ops::SpaceToBatch{}, {x, x.ints({2, 2}), table(x, {2, 3, 0, 0})});
      return emit(ops::BatchToSpace{}, {conv(blocks), x.ints({2, 2}), table(x, crops)});
    };
  };
  EXPECT_EQ(simplified({1, 7, 8, 3}, atrous({0, 1, 0, 0})), "Conv");
  EXPECT_EQ(simplified({1, 7, 8, 3}, atrous({0, 1, 1, 0})), "SpaceToBatch Conv BatchToSpace");
}

TEST(Shapes, AComputedShapeGivesWayToAConstant) {
  const auto flatten = [](Expr x) { return reshape(x, ops::stack({dim_of(x, 0), x.integer(-1)})); };
  EXPECT_EQ(simplified({-1, 4, 5}, flatten), "Reshape");
  EXPECT_EQ(simplified({-1, -1, 5}, flatten), "Shape StridedSlice ExpandDims Concat Reshape");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return squeeze(expand_dims(slice(x, 0), 2), {2}); }), "");
}

TEST(Shapes, AnOpenSizeKeepsItsMeaningInAnEmptyBatch) {
  const auto by_batch = [](Expr x, Expr y) { return reshape(y, ops::stack({dim_of(x, 0), x.integer(-1)})); };
  const auto shape_after = [](const std::function<Expr(Expr)>& build) {
    Graph graph;
    Builder builder(graph);
    graph.set_outputs({build({builder, graph.add_input("x", Type::of(DType::Float32, Shape{-1, 5, 8}))}).value()});
    passes::simplify(graph);
    runtime::Executor executor(graph, std::make_unique<runtime::Backend>(), passes::simplify);
    return executor.run({Tensor(DType::Float32, {0, 5, 8})})[0]->shape();
  };
  EXPECT_EQ(shape_after([&](Expr x) { return by_batch(x, x); }), (Shape{0, 40}));
  EXPECT_EQ(shape_after([&](Expr x) { return by_batch(x, reshape(x, {-1, 8})); }), (Shape{0, 8}));
}

TEST(Shapes, AResizeByAFactorNeedsNoShape) {
  const auto resize = [](double extra) {
    return [=](Expr x) {
      return emit(ops::Resize{ops::Resize::Method::Bilinear}, {x, slice(shape_of(x), 1, 3) * 2 + extra});
    };
  };
  EXPECT_EQ(simplified(kImage, resize(0)), "ResizeBilinear");
  EXPECT_EQ(simplified(kImage, resize(1)), "Shape StridedSlice Mul Add ResizeBilinear");
}

TEST(Arithmetic, NeutralOperandsGoUnlessTheyBroadcast) {
  EXPECT_EQ(simplified(kImage, [](Expr x) { return (0 + x * 1) / x.with(Tensor({3}, std::vector<float>(3, 1))); }), "");
  EXPECT_EQ(simplified({-1, 1}, [](Expr x) { return x + x.with(Tensor(DType::Float32, {3})); }), "Add");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return 0 - x; }), "Sub");
}

TEST(Arithmetic, RoundingIsKept) {
  EXPECT_EQ(simplified(kImage, [](Expr x) { return x + 12582912 - 12582912; }), "Add Sub");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return cast(cast(x, DType::Float16), DType::Float32); }), "Cast Cast");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return cast(cast(x, DType::Float64), DType::Float32); }), "");
}

TEST(Arithmetic, ADropoutThatKeepsEverythingGoes) {
  const auto dropout = [](Expr x) {
    return x / 1 * unary(Floor, 1 + emit(ops::Random{ops::Random::Distribution::Uniform}, {shape_of(x)}));
  };
  EXPECT_EQ(simplified(kImage, dropout), "");
}

TEST(Activations, SpelledOutFormsBecomeOneOp) {
  EXPECT_EQ(simplified(kImage, [](Expr x) { return binary(Maximum, binary(Minimum, relu(x), 1), 0); }), "Clamp");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return binary(Maximum, x * 0.2, x); }), "PRelu");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return relu(x) - weights(x, {3}) * relu(unary(Neg, x)); }), "PRelu");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return unary(Sigmoid, x) * x; }), "Swish");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return x * (emit(ops::Clamp{0, 6}, {x + 3}) / 6); }), "HardSwish");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return 0.5 * x * (1 + unary(Erf, x / std::sqrt(2.0))); }), "Gelu");
}

TEST(Activations, OtherConstantsAreOtherFunctions) {
  EXPECT_EQ(simplified(kImage, [](Expr x) { return binary(Maximum, x * 1.2, x); }), "Mul Maximum");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return unary(Sigmoid, x * 1.7) * x; }), "Mul Sigmoid Mul");
  EXPECT_EQ(simplified(kImage, [](Expr x) { return x * (1 + unary(Erf, x / 1.4)) * 0.5; }), "Div Erf Add Mul Mul");
}

TEST(Normalizations, TheAxesMustAgree) {
  const auto softmax = [](int64_t summed) {
    return [=](Expr x) {
      const Expr powers = unary(Exp, x - reduce(Max, x, {1}, true));
      return powers / reduce(Sum, powers, {summed}, true);
    };
  };
  EXPECT_EQ(simplified(kImage, softmax(1)), "Softmax");
  EXPECT_EQ(simplified(kImage, softmax(2)), "ReduceMax Sub Exp ReduceSum Div");

  const auto layer_norm = [](int64_t axis) {
    return [=](Expr x) {
      const Expr mean = reduce(Mean, x, {3}, true);
      const Expr factor =
          unary(Rsqrt, reduce(Mean, binary(SquaredDifference, x, mean), {axis}, true) + 0.1) * weights(x, {3});
      const Expr scaled = x * factor;
      return scaled + (weights(x, {3}) - mean * factor);
    };
  };
  EXPECT_EQ(simplified(kImage, layer_norm(3)), "Standardize Affine");
  EXPECT_EQ(simplified(kImage, layer_norm(2)), "ReduceMean SquaredDifference ReduceMean Add Rsqrt Mul Mul Mul Sub Add");
  EXPECT_EQ(simplified(kImage,
                       [](Expr x) {
                         return x * unary(Rsqrt, binary(Maximum, reduce(Sum, x * x, {1, 2}, true), 1e-3));
                       }),
            "L2Normalize");
}

TEST(Transposes, StandOnlyAtTheEdgesOfAChannelsFirstNetwork) {
  const auto network = [](Expr x) {
    const auto layer = [](Expr y) { return transpose(conv(transpose(y, {0, 2, 3, 1})), {0, 3, 1, 2}); };
    const Expr y = relu(layer(x) + weights(x, {4, 1, 1}));
    return reduce(Mean, layer(pad(ops::concat({y, y * y}, 1), {0, 0, 0, 0, 1, 1, 1, 1})), {2, 3});
  };
  EXPECT_EQ(simplified({2, 3, -1, -1}, network), "Transpose Conv Clamp Square Concat Conv ReduceMean");
  EXPECT_EQ(simplified(kImage,
                       [](Expr x) {
                         return transpose(transpose(x, {0, 3, 1, 2}), {0, 3, 1, 2});
                       }),
            "Transpose");
}

TEST(Products, AnEinsumBecomesAMatMulUnlessItTakesADiagonal) {
  EXPECT_EQ(simplified(kImage, [](Expr x) { return emit(ops::Einsum{"...qc,...kc->...qk"}, {x, x}); }), "MatMul");
  EXPECT_EQ(simplified({4, 4}, [](Expr x) { return emit(ops::Einsum{"ii,ij->j"}, {x, x}); }), "Einsum");
}

TEST(Loops, LoseWhatIsNotNeededAndReadRowsFromTheTensor) {
  const auto sum_rows = [](Expr x) {
    const Exprs ends = ops::loop(
        {x.integer(0), gather(x, x.integer(0)), unary(Exp, x), emit(ops::ListFromTensor{}, {x})},
        [](const Exprs& now) { return binary(Less, now[0], 5); },
        [](const Exprs& now) {
          return Exprs{now[0] + 1, now[1] + emit(ops::ListGet{}, {now[3], now[0], now[0].integer(-1)}), now[2] * 2,
                       now[3]};
        });
    return ends[1];
  };
  EXPECT_EQ(simplified({-1, 3}, sum_rows), "Gather While");
}

}  // namespace
}  // namespace thaw
