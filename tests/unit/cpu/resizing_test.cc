// The CPU's kernels in a plan that is resized in place.
#include <set>

#include "backends/cpu/backend.h"
#include "graph/rewriter.h"
#include "runtime/executor.h"
#include "support/graph_text.h"
#include "support/harness.h"

namespace thaw::cpu {
namespace {

/// Runs a graph on [2, length, 8] for many lengths in one executor. Each result must be close to the reference's, and
/// have the bits that a new executor gives. Returns how many plans the lengths above 5 have had among them.
size_t check_lengths(const char* source) {
  const std::unique_ptr<Graph> graph = parse_graph(source);
  const auto simplify = [](Graph& copy) { rewrite(copy, {}); };
  const auto cpu = [] { return make_backend({}, std::make_shared<PackedWeights>()); };
  runtime::Executor resized(*graph, cpu(), simplify);
  const Node* last_node = nullptr;
  resized.context().observer = [&](const runtime::StepReport& step) { last_node = &step.node; };
  std::set<const Node*> last_nodes;
  Trial trial(0);
  for (const int64_t length : {3, 4, 5, 70, 2, 13, 300, 6}) {
    const std::vector<Tensor> inputs{trial.numbers({2, length, 8})};
    const Tensor& result = *resized.run(inputs)[0];
    if (length > 5) last_nodes.insert(last_node);
    runtime::Executor reference(*graph, std::make_unique<runtime::Backend>(), simplify);
    expect_close(*reference.run(inputs)[0], result, false, 1);
    runtime::Executor fresh(*graph, cpu(), simplify);
    EXPECT_TRUE(identical(*fresh.run(inputs)[0], result)) << length;
  }
  return last_nodes.size();
}

TEST(ResizedPlans, DenseLayersAndSoftmax) {
  EXPECT_EQ(check_lengths(R"(input x : float32[2,?,8]
    a = MatMul(x, float32[8,40]); b = Add(a, float32[40]); c = Tanh(b); d = MatMul(c, float32[40,8]); e = Add(d, x)
    f = Softmax(e); g = MatMul(f, float32[8,1]); h = MatMul(g, float32[1,3])
    return h)"),
            1);
}

TEST(ResizedPlans, WeightsThatFollowFromTheLengthTakeAPlanEach) {
  EXPECT_EQ(check_lengths(R"(input x : float32[2,?,8]
    shape = Shape(x); length = Gather(shape, 1, 0); factor = Cast<float32>(length)
    weights = Mul(float32[8,20], factor); a = MatMul(x, weights)
    return a)"),
            4);
}

}  // namespace
}  // namespace thaw::cpu
