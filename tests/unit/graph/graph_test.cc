#include <gtest/gtest.h>

#include "graph/printer.h"
#include "graph/rewriter.h"
#include "graph/verifier.h"
#include "ops/control.h"
#include "ops/expr.h"
#include "ops/tensor_list.h"
#include "support/files.h"

namespace thaw {
namespace {

using ops::Expr;
using ops::Exprs;

class Graphs : public testing::Test {
 protected:
  Expr input(const PartialShape& shape, DType dtype = DType::Float32) {
    return {builder, graph.add_input("x", Type::of(dtype, shape))};
  }

  Graph graph;
  Builder builder{graph};
};

TEST_F(Graphs, ShapeArithmeticIsTrackedWithUnknownSizes) {
  const Expr x = input(Shape{-1, -1, 3});
  const Expr y = reshape(x, ops::stack({dim_of(x, 1) * dim_of(x, 2), x.integer(-1)}));
  EXPECT_EQ(y.type().dim(0), x.type().dim(1) * 3);
  EXPECT_NE(y.type().dim(1), x.type().dim(0));  // It is three times that where the other size is 0.
  EXPECT_EQ(reshape(x, ops::stack({x.integer(-1), x.integer(3)})).type().dim(0), x.type().dim(0) * x.type().dim(1));
  EXPECT_EQ(reshape(x, ops::stack({dim_of(x, 1), dim_of(x, 0), x.integer(-1)})).type().dim(2), 3);
  EXPECT_EQ(to_int(*dim_of(x, 2).constant()), 3);
}

TEST_F(Graphs, ASweepMergesEqualNodesAndDropsWhatIsNotNeeded) {
  const Expr x = input(std::nullopt);
  unary(ops::Unary::Kind::Exp, x);
  graph.set_outputs({((x + 2) * (x + 2)).value()});
  rewrite(graph, {});
  verify(graph);
  EXPECT_EQ(outline(graph), "%0 = Add(x, 2.0); %1 = Mul(%0, %0); return %1");
}

TEST_F(Graphs, AnUnreadAssertStays) {
  emit_all(ops::Assert{"why"}, {input(Shape{}, DType::Bool)});
  rewrite(graph, {});
  EXPECT_EQ(outline(graph), "Assert(x); return ");
}

TEST_F(Graphs, AHugeConstantIsNotFolded) {
  const Expr x = input(Shape{});
  EXPECT_EQ(broadcast_to(x.scalar(1), x.ints({1 << 20, 1 << 20})).constant(), nullptr);
}

TEST_F(Graphs, ALoopKeepsOnlyTheSizesThatNoStepChanges) {
  const Expr x = input(Shape{1, 4});
  const Exprs ends = ops::loop(
      {x, x}, [](const Exprs& now) { return binary(ops::Binary::Kind::Less, dim_of(now[0], 0), 9); },
      [](const Exprs& now) {
        return Exprs{ops::concat({now[0], now[1]}, 0), now[1] * 2};
      });
  EXPECT_EQ(to_string(ends[0].type()), "float32[?,4]");
  EXPECT_EQ(to_string(ends[1].type()), "float32[1,4]");
}

TEST_F(Graphs, TheVerifierFindsAValueFromAnotherGraph) {
  Graph other;
  graph.set_outputs({other.add_input("stranger", Type{})});
  EXPECT_TRUE(refuses([&] { verify(graph); }, "not defined before"));
}

TEST(TensorList, CopiesAreIndependent) {
  ops::TensorList first(DType::Int32, std::nullopt, 0, true);
  for (int i = 0; i < 100; ++i) first.set(i, scalar_tensor(i));
  ops::TensorList second = first;
  second.set(70, scalar_tensor(-1));
  second.resize(71);
  second.resize(80);
  EXPECT_EQ(to_int(first.get(70)), 70);
  EXPECT_EQ(to_int(first.get(75)), 75);
  EXPECT_EQ(to_int(second.get(70)), -1);
  EXPECT_FALSE(second.get(75).has_value());
  EXPECT_TRUE(refuses([&] { second.get(80); }, "no element 80"));
}

}  // namespace
}  // namespace thaw
