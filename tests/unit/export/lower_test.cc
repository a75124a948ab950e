#include <gtest/gtest.h>

#include "export/export.h"
#include "ops/control.h"
#include "ops/conv.h"
#include "ops/expr.h"
#include "ops/int8.h"
#include "ops/list.h"
#include "ops/movement.h"
#include "ops/patches.h"
#include "ops/slice.h"
#include "support/files.h"

namespace thaw::exporting {
namespace {

using ops::Expr;

/// A program of one input, named x, and one output.
Program program_of(const Type& type, const std::function<Expr(Expr)>& build) {
  Program program{std::make_unique<Graph>(), {"x"}, {"y"}};
  Builder builder(*program.graph);
  builder.set_provenance("layer");
  program.graph->set_outputs({build({builder, program.graph->add_input("x", type)}).value()});
  return program;
}

void expect_refusal(const Type& type, const std::function<Expr(Expr)>& build, const std::string& words) {
  for (const auto exporter : {to_onnx, to_openvino, to_tflite})
    EXPECT_TRUE(refuses([&] { exporter(program_of(type, build), {}); }, words));
}

testing::AssertionResult refused_by_tflite(const Type& type, const std::function<Expr(Expr)>& build,
                                           const char* words) {
  return refuses([&] { to_tflite(program_of(type, build), {}); }, words);
}

std::string content_of(const Bytes& file) {
  std::string content;
  file.for_each([&](std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) content += static_cast<char>(byte);
  });
  return content;
}

TEST(Export, AFloatConvolutionThatIsNamedAsAnIntegerOneKeepsItsWeights) {
  const Tensor kept({1, 1, 2, 1}, std::vector{0.123F, 4.567F});
  const auto build = [&](Expr x) {
    const ops::Quantization levels{0.1F, 128};
    const ops::Conv conv{ops::Window::plain(2), 1};
    const Expr weights = x.with(Tensor({1, 1, 2, 2}, std::vector{0.3F, 1.7F, -0.9F, 0.4F}));
    const Expr bias = x.with(Tensor(DType::Float32, {2}));
    const Expr y = emit(ops::IntegerProduct{conv, levels}, {emit(ops::QuantizeLinear{levels}, {x}), weights, bias});
    return emit(conv, {emit(ops::DequantizeLinear{levels}, {emit(ops::QuantizeLinear{levels}, {y})}), x.with(kept)});
  };
  const Files files = to_onnx(program_of({DType::Float32, Dims{1, 4, 4, 2}}, build), {.int8 = true});
  const std::string_view floats(reinterpret_cast<const char*>(kept.bytes().data()), kept.bytes().size());
  EXPECT_NE(content_of(files.model).find(floats), std::string::npos);
}

TEST(Export, RefusesABranchThatCannotBeComputed) {
  const auto build = [](Expr x) {
    const Type number{DType::Float32, Dims{}};
    Regions regions;
    Builder taken(*regions.emplace_back(std::make_unique<Graph>()));
    taken.graph().set_outputs({taken.scalar(1, DType::Float32)});
    Builder other(*regions.emplace_back(std::make_unique<Graph>()));
    other.graph().set_outputs({other.emit(ops::Refusal{Error(ErrorKind::Unsupported, "a private op"), number}, {})});
    return x.with(x.builder().emit_all(ops::If{}, {x.value()}, std::move(regions))[0]);
  };
  expect_refusal({DType::Bool, Dims{}}, build, "a private op");
}

TEST(Export, RefusesAListWhoseElementsDifferInRank) {
  const auto build = [](Expr x) {
    Expr list = emit(ops::ListReserve{DType::Float32}, {x.integer(2), x.integer(-1)});
    list = emit(ops::ListSet{}, {list, x.integer(0), expand_dims(x, 0)});
    list = emit(ops::ListSet{}, {list, x.integer(1), x});
    return emit(ops::ListGet{}, {list, dim_of(x, 0), x.integer(-1)});
  };
  expect_refusal({DType::Float32, unknown_dims(1)}, build, "may differ in rank");
}

TEST(Export, AsksForARankThatTheModelLeavesOpen) {
  expect_refusal(
      {DType::Float32}, [](Expr x) { return x * x; }, "the rank of 'x'");
}

TEST(Export, RefusesAxesThatAreFed) {
  const auto build = [](Expr x) { return emit(ops::Reduce{ops::Reduce::Kind::Sum, true}, {x, x}); };
  expect_refusal({DType::Int32, Dims{1}}, build, "ReduceSum: its axes are computed during the run (node 'layer')");
}

TEST(Export, RefusesSizesAndRanksThatTheFormatsCannotCount) {
  const auto negate = [](Expr x) { return unary(ops::Unary::Kind::Neg, x); };
  expect_refusal({DType::Float32, Dims{(int64_t{1} << 32) + 5}}, negate, "does not fit in 32 bits");
  expect_refusal(
      {DType::Float32, Dims(70, 1)},
      [](Expr x) {
        return emit(ops::Reverse{}, {x, x.ints({69})});
      },
      "more than 62 axes");
}

TEST(Export, DoesNotWrapANumberThatTfliteKeepsIn32Bits) {
  constexpr int64_t kWrapsToTwo = (int64_t{1} << 32) + 2;
  const auto pad = [](Expr x) { return emit(ops::Pad{}, {x, x.with(Tensor({1, 2}, Ints{0, kWrapsToTwo}))}); };
  const Type vector{DType::Float32, unknown_dims(1)};
  EXPECT_TRUE(refused_by_tflite(vector, pad, "4294967298"));
}

TEST(Export, RefusesWhatAnAttributeWouldBlowUp) {
  const Type pictures{DType::Float32, unknown_dims(4)};
  const auto patches = [](Expr x) { return emit(ops::Patches{{1 << 29, 1}, ops::Window::plain(2)}, {x, x.scalar(0)}); };
  expect_refusal(pictures, patches, "would be too large");

  const auto convolve = [](const Op& op, const Shape& weights) {
    return [=](Expr x) { return ops::emit(op, {x, x.with(Tensor(DType::Float32, weights))}); };
  };
  const ops::Window sparse{{2, 2}, {1 << 30, 1}, true, {0, 0}, {0, 0}};
  expect_refusal(pictures, convolve(ops::Conv{sparse, 1}, {5, 1, 1, 1}), "its window reaches over");

  EXPECT_TRUE(refused_by_tflite({DType::Float32, Dims{1, 1, 1, 1, 50000}},
                                convolve(ops::Conv{ops::Window::plain(3), 50000}, {1, 1, 1, 1, 50000}),
                                "50000 groups"));
  const ops::Window dilated{{1, 1}, {1 << 20, 1 << 20}, true, {0, 0}, {0, 0}};
  EXPECT_TRUE(refused_by_tflite({DType::Float32, Dims{1, 4, 4, 1}},
                                convolve(ops::ConvTranspose{dilated, 1, Ints{0, 0}}, {3, 3, 1, 1}), "too large"));
}

Expr loops_in_conditions(Expr x, int depth) {
  if (depth == 0) return x;
  const auto goes_on = [&](const ops::Exprs& in) {
    return binary(ops::Binary::Kind::Less, loops_in_conditions(in[0], depth - 1), 9);
  };
  return ops::loop({x}, goes_on, [](const ops::Exprs& in) { return ops::Exprs{in[0] + 1}; })[0];
}

TEST(Export, RefusesConditionsThatWouldDoubleTheFileAgainAndAgain) {
  const Type number{DType::Float32, Dims{}};
  EXPECT_NO_THROW(to_onnx(program_of(number, [](Expr x) { return loops_in_conditions(x, 2); }), {}));
  expect_refusal(
      number, [](Expr x) { return loops_in_conditions(x, 6); }, "its condition holds loops");
}

TEST(Export, NamesTheRankThatTfliteCannotTake) {
  const auto gather = [](Expr x) { return ops::gather(x, x.ints({1, 0})); };
  EXPECT_TRUE(
      refused_by_tflite({DType::Float32, Dims(9, 2)}, gather, "it has 9 axes, and the runtime takes at most 8"));
}

TEST(Export, RefusesInt64ArithmeticThatOpenVinoWouldCut) {
  const auto convert = [](const std::function<Expr(Expr)>& build) {
    return [=] { to_openvino(program_of({DType::Int64, Dims{4}}, build), {}); };
  };
  const char* words = "computes int64 in 32 bits";
  EXPECT_TRUE(refuses(convert([](Expr x) { return ops::concat({x + 1, x}, 0); }), words));
  EXPECT_TRUE(refuses(convert([](Expr x) { return cast(x * x / 7, DType::Int32); }), words));
  EXPECT_TRUE(refuses(convert([](Expr x) { return cast(x + 0x1p40, DType::Float32); }), words));
  // Ids and masks stay far below that.
  EXPECT_NO_THROW(convert([](Expr x) { return gather(x.with(Tensor(DType::Float32, {99})), x * 3 + 1); })());
  EXPECT_NO_THROW(convert([](Expr x) { return cast(1 - x, DType::Float32); })());
}

TEST(Export, MovesOnnxWeightsToAFileOfTheirOwnOnlyWhereItMust) {
  const Tensor weights = converted(vector_tensor(iota(2000)), DType::Float32);
  const std::string_view floats(reinterpret_cast<const char*>(weights.bytes().data()), weights.bytes().size());
  const auto convert = [&](size_t most_bytes) {
    return to_onnx(program_of({DType::Float32, Dims{2000}}, [&](Expr x) { return x * x.with(weights); }),
                   {.weights_file = "beside.data", .most_onnx_bytes = most_bytes});
  };
  EXPECT_EQ(convert(9000).weights.size(), 0);
  const Files files = convert(8000);
  EXPECT_EQ(content_of(files.weights), floats);
  EXPECT_NE(content_of(files.model).find("beside.data"), std::string::npos);
  EXPECT_TRUE(refuses([&] { convert(50); }, "2 GB at most"));
}

TEST(Export, KeepsNamesText) {
  const std::string odd("<a\"&\0\x1b\xff>", 8);
  const auto build = [&](Expr x) {
    x.builder().set_provenance(odd);
    return x * x + x;
  };
  for (const auto exporter : {to_onnx, to_openvino, to_tflite}) {
    const std::string file = content_of(exporter(program_of({DType::Float32, Dims{2}}, build), {}).model);
    EXPECT_NE(file.find(exporter == to_openvino ? R"(&lt;a&quot;&amp;\x00\x1b\xff)" : R"(<a"&\x00\x1b\xff>)"),
              std::string::npos);
    Program program = program_of({DType::Float32, Dims{2}}, build);
    program.outputs = {odd};
    EXPECT_TRUE(refuses([&] { exporter(std::move(program), {}); }, "is not text"));
  }
}

}  // namespace
}  // namespace thaw::exporting
