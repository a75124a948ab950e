#include <gtest/gtest.h>

#include "export/export.h"
#include "ops/control.h"
#include "ops/expr.h"
#include "ops/list.h"

namespace thaw::exporting {
namespace {

using ops::Expr;

/// A program of one input, named x, and one output.
Program program_of(const Type& type, const std::function<Expr(Expr)>& build) {
  Program program{std::make_unique<Graph>(), {"x"}, {"y"}};
  Builder builder(*program.graph);
  builder.set_name("layer");
  program.graph->set_outputs({build({builder, program.graph->add_input("x", type)}).value()});
  return program;
}

void expect_refusal(const Type& type, const std::function<Expr(Expr)>& build, const std::string& words) {
  for (const auto exporter : {to_onnx, to_openvino, to_tflite}) {
    try {
      exporter(program_of(type, build), {});
      ADD_FAILURE() << "it was converted";
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  }
}

TEST(Export, RefusesABranchThatCannotBeComputed) {
  const auto build = [](Expr x) {
    const Type number{DType::Float32, Dims{}};
    Regions regions;
    Builder taken(*regions.emplace_back(std::make_unique<Graph>()));
    taken.graph().set_outputs({taken.scalar(1, DType::Float32)});
    Builder other(*regions.emplace_back(std::make_unique<Graph>()));
    other.graph().set_outputs({other.emit(ops::Refusal{"a private op", number}, {})});
    return x.with(x.builder().emit_all(ops::If{}, {x.value()}, std::move(regions))[0]);
  };
  expect_refusal({DType::Bool, Dims{}}, build, "a private op");
}

TEST(Export, RefusesAListWhoseElementsMayDifferInShape) {
  const auto build = [](Expr x) {
    Expr list = emit(ops::ListReserve{DType::Float32}, {x.integer(2), x.integer(-1)});
    list = emit(ops::ListSet{}, {list, x.integer(0), slice(x, 0, 1)});
    list = emit(ops::ListSet{}, {list, x.integer(1), x});
    return emit(ops::ListConcat{}, {list, x.integer(-1)});
  };
  expect_refusal({DType::Float32, unknown_dims(1)}, build, "may differ in shape");
}

TEST(Export, AsksForARankThatTheModelLeavesOpen) {
  expect_refusal(
      {DType::Float32}, [](Expr x) { return x * x; }, "the rank of 'x'");
}

TEST(Export, RefusesAxesThatAreFed) {
  const auto build = [](Expr x) { return emit(ops::Reduce{ops::Reduce::Kind::Sum, true}, {x, x}); };
  expect_refusal({DType::Int32, Dims{1}}, build, "ReduceSum: its axes are computed during the run (node 'layer')");
}

}  // namespace
}  // namespace thaw::exporting
