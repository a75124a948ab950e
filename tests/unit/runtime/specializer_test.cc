// When a graph for new shapes comes from the generic one, and that it is then the same as one from scratch.
#include "runtime/specializer.h"

#include <array>

#include "graph/printer.h"
#include "graph/rewriter.h"
#include "graph/verifier.h"
#include "ops/elementwise.h"
#include "runtime/executor.h"
#include "support/files.h"
#include "support/graph_text.h"

namespace thaw::runtime {
namespace {

std::vector<Type> floats_of_shapes(const std::vector<Shape>& shapes) {
  std::vector<Type> types;
  types.reserve(shapes.size());
  for (const Shape& shape : shapes) types.push_back(Type::of(DType::Float32, shape));
  return types;
}

// Neg(x)  ->  x * -1, but only for known sizes.
bool negate_by_multiplying(Node& node, Rewriter& rewriter) {
  if (node.op() != Op(ops::Unary{ops::Unary::Kind::Neg}) || !node.output()->type.shape()) return false;
  const ops::Binary multiply{ops::Binary::Kind::Mul};
  return Rewriter::replace(node, rewriter.emit(multiply, {node.input(0), rewriter.scalar(-1, DType::Float32)}));
}

void simplify_for_test(Graph& graph) { rewrite(graph, std::array<Pattern, 1>{{{"negate", negate_by_multiplying}}}); }

class Specializers : public testing::Test {
 protected:
  void load(const char* source) {
    graph_ = parse_graph(source);
    specializer_.emplace(*graph_, backend_, [this](Graph& graph) {
      was_simplified_ = true;
      simplify_for_test(graph);
    });
  }

  std::unique_ptr<Graph> graph_for(const std::vector<Shape>& shapes) {
    return specializer_->specialize(floats_of_shapes(shapes)).graph;
  }

  /// Whether the graph for these shapes is made without simplifying any.
  bool is_cheap(const std::vector<Shape>& shapes) {
    was_simplified_ = false;
    const std::unique_ptr<Graph> graph = graph_for(shapes);
    verify(*graph);
    Specializer fresh(*graph_, backend_, simplify_for_test);
    EXPECT_EQ(to_string(*graph), to_string(*fresh.specialize(floats_of_shapes(shapes)).graph));
    return !was_simplified_;
  }

 private:
  std::unique_ptr<Graph> graph_;
  Backend backend_;
  std::optional<Specializer> specializer_;
  bool was_simplified_ = false;
};

constexpr const char* kSum = "input x : float32[?,?]; input y : float32[?,?]; a = Add(x, y); return a";

TEST_F(Specializers, TheThirdShapeIsCheapAndWhatFollowsFromSizesIsFolded) {
  load(R"(input x : float32[?,2]
    shape = Shape(x); rows = Gather(shape, 0, 0); places = Range(0, rows, 1); column = Reshape(places, [-1,1])
    numbers = Cast<float32>(column); a = Add(x, numbers); doubled = Mul(rows, 2)
    return a, doubled)");
  EXPECT_FALSE(is_cheap({{3, 2}}));
  EXPECT_FALSE(is_cheap({{4, 2}}));
  for (const int64_t rows : {2, 3, 100}) EXPECT_TRUE(is_cheap({{rows, 2}}));
}

TEST_F(Specializers, GeneralizeFurtherWhenAnotherSizeVariesOrEqualOnesPart) {
  load(kSum);
  EXPECT_FALSE(is_cheap({{3, 2}, {3, 2}}));
  EXPECT_FALSE(is_cheap({{4, 2}, {4, 2}}));
  EXPECT_TRUE(is_cheap({{5, 2}, {5, 2}}));
  EXPECT_FALSE(is_cheap({{5, 3}, {5, 3}}));
  EXPECT_TRUE(is_cheap({{6, 7}, {6, 7}}));
  EXPECT_FALSE(is_cheap({{6, 7}, {1, 7}}));
}

TEST_F(Specializers, SizesOfZeroAndOneStartFromScratch) {
  load(kSum);
  for (const int64_t rows : {3, 4, 1, 0}) EXPECT_FALSE(is_cheap({{rows, 1}, {rows, 1}}));
  EXPECT_TRUE(is_cheap({{2, 1}, {2, 1}}));
}

TEST_F(Specializers, AGenericGraphThatMissesARewriteIsNotUsed) {
  load("input x : float32[?]; a = Neg(x); return a");
  for (const int64_t size : {3, 4, 5, 6}) EXPECT_FALSE(is_cheap({{size}}));
}

TEST_F(Specializers, InputsOfOtherRanksStartFromScratch) {
  load("input x : float32[*]; a = Abs(x); return a");
  for (const Shape& shape : {Shape{3}, Shape{4}, Shape{4, 2}, Shape{5}}) EXPECT_FALSE(is_cheap({shape}));
}

TEST_F(Specializers, ShapesThatDoNotFitAreStillRefused) {
  load("input x : float32[?]; a = Reshape(x, [-1,2]); return a");
  for (const int64_t size : {2, 4}) is_cheap({{size}});
  EXPECT_TRUE(refuses([&] { graph_for({{7}}); }, "reshape"));
  EXPECT_TRUE(is_cheap({{8}}));
}

TEST_F(Specializers, ANodeOfWhichOnlyTheShapeIsReadStillRefuses) {
  load("input x : float32[?]; a, b = Split<count=2>(x, 0); shape = Shape(a); return shape");
  for (const int64_t size : {2, 4}) is_cheap({{size}});
  EXPECT_TRUE(refuses([&] { graph_for({{7}}); }, "cannot split"));
  EXPECT_TRUE(is_cheap({{8}}));

  load("input x : float32[?]; s = Shape(x); n = Gather(s, 0, 0); a = Range(5, n, 1); b = Shape(a); return b");
  for (const int64_t size : {6, 7}) is_cheap({{size}});
  EXPECT_TRUE(refuses([&] { graph_for({{3}}); }, "no range"));
  EXPECT_TRUE(is_cheap({{8}}));
}

/// The one integer that the graph gives for the last of these shapes, after it has run on the others.
int64_t last_result(const char* source, const std::vector<Shape>& shapes) {
  const std::unique_ptr<Graph> graph = parse_graph(source);
  Executor executor(*graph, std::make_unique<Backend>(), simplify_for_test);
  int64_t result = 0;
  for (const Shape& shape : shapes) result = to_int(*executor.run({Tensor(DType::Float32, shape)})[0]);
  return result;
}

TEST(GenericGraphs, ArithmeticOnSizesWrapsAround) {
  EXPECT_EQ(last_result(R"(input x : float32[?]
    shape = Shape(x); n = Cast<int32>(shape); a = Mul(n, int32[]{100000000}); b = FloorMod(a, int32[]{7}); return b)",
                        {{2}, {3}, {30}}),
            0);
  EXPECT_EQ(
      last_result("input x : float32[?]; n = Shape(x); a = Mul(n, 1000000000000000000); b = FloorMod(a, 7); return b",
                  {{2}, {3}, {10}}),
      1);
}

// A window that is a little wider than the input leaves no rows, where the expression for their number gives -1.
TEST(GenericGraphs, AWindowThatDoesNotFitGivesNoRows) {
  EXPECT_EQ(last_result(R"(input x : float32[1,?,1,1]
    a = Conv<strides=[2,2]>(x, float32[5,1,1,1]); shape = Shape(a); rows = Gather(shape, 1, 0); return rows)",
                        {{1, 9, 1, 1}, {1, 11, 1, 1}, {1, 2, 1, 1}}),
            0);
}

TEST(GenericGraphs, SizesReachTheBodyOfALoop) {
  const std::unique_ptr<Graph> graph = parse_graph(R"(input x : float32[?]
    count, total, same = While(0, 0, x)
      {input i : int64[]; input t : int64[]; input v : float32[?]; goes_on = Less(i, 3); return goes_on}
      {input i : int64[]; input t : int64[]; input v : float32[?]
       next = Add(i, 1); shape = Shape(v); size = Gather(shape, 0, 0); sum = Add(t, size); return next, sum, v}
    return total)");
  int simplified = 0;
  Executor executor(*graph, std::make_unique<Backend>(), [&](Graph& copy) {
    ++simplified;
    simplify_for_test(copy);
  });
  for (int64_t size = 2; size < 30; ++size)
    EXPECT_EQ(to_int(*executor.run({Tensor(DType::Float32, {size})})[0]), 3 * size);
  EXPECT_EQ(simplified, 3);
}

}  // namespace
}  // namespace thaw::runtime
