// When an executor resizes a plan in place, and that it then gives what a new executor gives.
#include <numeric>

#include "core/budget.h"
#include "graph/rewriter.h"
#include "ops/elementwise.h"
#include "runtime/executor.h"
#include "support/files.h"
#include "support/graph_text.h"

namespace thaw::runtime {
namespace {

/// The reference kernels. For inputs of 100 rows or more it has a choice that holds only for those: Neg becomes a
/// product with a constant of that very shape.
class ResizingBackend final : public Backend {
 public:
  bool may_lower_again() const override { return true; }

  bool lower(Graph& graph) override {
    for (auto node = graph.nodes().begin(); node != graph.nodes().end(); ++node) {
      const std::optional<Shape> shape = node->output_count() == 1 ? node->output()->type.shape() : std::nullopt;
      if (node->op() != Op(ops::Unary{ops::Unary::Kind::Neg}) || !shape || shape->at(0) < 100) continue;
      Rewriter rewriter(graph, node);
      Value* factors = rewriter.constant(Tensor(*shape, std::vector<float>(element_count(*shape), -1)));
      Rewriter::replace(*node, rewriter.emit(ops::Binary{ops::Binary::Kind::Mul}, {node->input(0), factors}));
      graph.collect_garbage();
      return true;
    }
    return false;
  }

  std::unique_ptr<Kernel> prepare(const KernelRequest& request) override {
    prepared.emplace_back(request.node.op().name());
    if (request.node.op().name() == refused_op) throw Halt(ErrorKind::Stopped, "no kernel");
    return nullptr;
  }

  std::vector<std::string> prepared;
  std::string refused_op;
};

void simplify(Graph& graph) { rewrite(graph, {}); }

Tensor counting(const Shape& shape) {
  Tensor tensor(DType::Float32, shape);
  std::iota(tensor.values<float>().begin(), tensor.values<float>().end(), 1.F);
  return tensor;
}

class Resizing : public testing::Test {
 protected:
  /// The graph gets an input `fixed` after its own, and a last result Sqrt(fixed). That is prepared only for a new
  /// plan.
  void load(const std::string& inputs, const std::string& nodes, const std::string& results) {
    executor_.reset();
    graph_ = parse_graph(
        text("{}; input fixed : float32[2]\n{}\nroot = Sqrt(fixed); return {}, root", inputs, nodes, results));
    auto own = std::make_unique<ResizingBackend>();
    backend = own.get();
    executor_.emplace(*graph_, std::move(own), simplify);
  }

  /// Holds the results against those of a new executor, and tells what became of the plans.
  std::string run(const std::vector<Shape>& shapes) {
    std::vector<Tensor> inputs(shapes.size());
    std::ranges::transform(shapes, inputs.begin(), counting);
    inputs.push_back(counting({2}));
    backend->prepared.clear();
    const std::vector<const Tensor*> results = executor_->run(inputs);
    Executor fresh(*graph_, std::make_unique<Backend>(), simplify);
    const std::vector<const Tensor*> expected = fresh.run(inputs);
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(identical(*results[i], *expected[i])) << "result " << i;
    if (backend->prepared.empty()) return "kept";
    return std::ranges::count(backend->prepared, "Sqrt") > 0 ? "new" : "resized";
  }

  /// For one input of so many rows of two.
  std::string run_rows(const Ints& counts) {
    std::vector<std::string> outcomes;
    for (const int64_t rows : counts) outcomes.push_back(run({{rows, 2}}));
    return join(outcomes, " ");
  }

  ResizingBackend* backend = nullptr;

 private:
  std::unique_ptr<Graph> graph_;
  std::optional<Executor> executor_;
};

constexpr const char* kRows = "input x : float32[?,2]";
constexpr const char* kAddRowNumbers = R"(
  shape = Shape(x); rows = Gather(shape, 0, 0); places = Range(0, rows, 1); column = Reshape(places, [-1,1])
  numbers = Cast<float32>(column); a = Add(x, numbers); flat = Reshape(a, [-1]); doubled = Mul(rows, 2))";

TEST_F(Resizing, BeginsAtTheFourthShapeAndFoldsWhatFollowsFromSizesAgain) {
  load(kRows, kAddRowNumbers, "flat, doubled, numbers");
  EXPECT_EQ(run_rows({3, 4, 5, 90, 2, 7, 7}), "new new new resized resized resized kept");
}

TEST_F(Resizing, AShapeThatComesBackGetsAPlanOfItsOwn) {
  load(kRows, "a = Square(x)", "a");
  EXPECT_EQ(run_rows({3, 4, 5, 6, 5, 6, 5, 3}), "new new new resized new kept kept kept");
}

// bench/changing_shapes.py counts on this.
TEST_F(Resizing, TenShapesInTurnAreAlwaysNewButTheFirstTwoStay) {
  load(kRows, "a = Square(x)", "a");
  EXPECT_EQ(run_rows({3, 4, 19}), "new new new");
  for (int64_t turn = 0; turn < 30; ++turn) EXPECT_EQ(run_rows({10 + turn % 10}), "resized") << turn;
  EXPECT_EQ(run_rows({3, 4}), "kept kept");
}

TEST_F(Resizing, LeavesSizesOfZeroAndOneToNewPlans) {
  load(kRows, "a = Square(x)", "a");
  EXPECT_EQ(run_rows({3, 4, 5, 1, 0, 6}), "new new new new new resized");
}

TEST_F(Resizing, StopsWhereTheBackendChoosesByTheNumbers) {
  load(kRows, "a = Neg(x)", "a");
  EXPECT_EQ(run_rows({3, 4, 5, 6, 100, 101, 7, 8}), "new new new resized new new new resized");
}

TEST_F(Resizing, StopsWhereOtherNodesWouldBeFolded) {
  load(kRows, kAddRowNumbers, "flat");
  EXPECT_EQ(run_rows({3, 4, 5, 600'000, 600'001, 6, 7}), "new new new new resized new resized");
}

TEST_F(Resizing, NeverTakesAShapeThatOnlyNumbersReveal) {
  load(kRows, "all = Reshape(x, [-1,4]); shape = Shape(all); a = Square(all)", "shape, a");
  EXPECT_EQ(run_rows({2, 4, 6, 8, 10}), "new new new new new");
}

TEST_F(Resizing, LayersThatLookAlikeOnceMayPart) {
  load("input x : float32[?,2]; input y : float32[?,2]",
       "a = MatMul(x, float32[2,40]); b = MatMul(y, float32[2,40]); c = MatMul(x, float32[2,40]); d = MatMul(x, "
       "float32[2,50])",
       "a, b, c, d");
  for (const auto& [x, y] : {std::pair(2, 3), {4, 6}, {5, 5}}) EXPECT_EQ(run({{x, 2}, {y, 2}}), "new");
  for (const auto& [x, y] : {std::pair(7, 7), {8, 3}, {2, 9}}) EXPECT_EQ(run({{x, 2}, {y, 2}}), "resized");
}

TEST_F(Resizing, ReachesLoopsAndSizesThatDependOnData) {
  load(kRows, R"(count, total, same = While(0, 0, x)
      {input i : int64[]; input t : int64[]; input v : float32[?,2]; goes_on = Less(i, 3); return goes_on}
      {input i : int64[]; input t : int64[]; input v : float32[?,2]
       next = Add(i, 1); shape = Shape(v); size = Gather(shape, 0, 0); sum = Add(t, size); return next, sum, v}
    low = Less(x, 9.0); places = NonZero(low); a = Square(places))",
       "total, a");
  EXPECT_EQ(run_rows({3, 4, 5, 2, 30, 6}), "new new new resized resized resized");
}

TEST_F(Resizing, GoesOnWhenAnotherAxisVariesToo) {
  load("input x : float32[?,?]", "a = Square(x)", "a");
  EXPECT_EQ(run_rows({3, 4, 5, 6}), "new new new resized");
  EXPECT_EQ(run({{6, 3}}), "new");
  EXPECT_EQ(run_rows({7, 8, 6}), "new resized kept");
  EXPECT_EQ(run({{9, 5}}), "resized");
}

TEST_F(Resizing, ShapesThatDoNotFitAreRefusedAndCostNoPlan) {
  load(kRows, "a, b = Split<count=2>(x, 0); c = Add(a, b)", "c");
  EXPECT_EQ(run_rows({4, 6, 8, 10}), "new new new resized");
  EXPECT_TRUE(refuses([&] { run_rows({7}); }, "cannot split"));
  EXPECT_EQ(run_rows({10, 12}), "kept resized");
}

TEST_F(Resizing, APlanThatIsStoppedHalfwayIsNotUsed) {
  load(kRows, "a = Square(x); b = Abs(a)", "b");
  EXPECT_EQ(run_rows({3, 4, 5}), "new new new");
  backend->refused_op = "Abs";
  EXPECT_THROW(run_rows({6}), Halt);
  backend->refused_op.clear();
  EXPECT_EQ(run_rows({6, 5, 7}), "new new resized");
}

}  // namespace
}  // namespace thaw::runtime
