#include "cpu/harness.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>

#include "cpu/backend.h"
#include "cpu/plan/fusion.h"
#include "graph/printer.h"
#include "runtime/executor.h"

namespace thaw::cpu {
namespace {

std::vector<Tensor> run(const Graph& graph, std::unique_ptr<runtime::Backend> backend,
                        const std::vector<Tensor>& inputs) {
  runtime::Executor executor(graph, std::move(backend), [](Graph&) {});
  // The second run meets memory that the first has left dirty.
  executor.run(inputs);
  std::vector<Tensor> results;
  for (const Tensor* result : executor.run(inputs)) results.push_back(result->clone());
  return results;
}

void expect_close(const Tensor& expected, const Tensor& actual, bool elementwise) {
  ASSERT_EQ(expected.shape(), actual.shape());
  if (expected.dtype() != DType::Float32) {
    EXPECT_TRUE(identical(expected, actual));
    return;
  }
  const auto* wanted = expected.data<float>();
  const auto* got = actual.data<float>();
  float largest = 0.1F;
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(wanted[i])) largest = std::max(largest, std::abs(wanted[i]));
  }
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (wanted[i] == got[i] || (std::isnan(wanted[i]) && std::isnan(got[i]))) continue;
    const float tolerance = elementwise ? 1e-6F * std::abs(wanted[i]) + 1e-37F : 1e-5F * largest;
    if (std::isfinite(wanted[i]) && std::abs(wanted[i] - got[i]) <= tolerance) continue;
    FAIL() << "element " << i << " is " << got[i] << ", not " << wanted[i];
  }
}

/// The targets that kernels are compiled for and that this machine runs. The last is the portable one.
std::vector<int64_t> targets() {
  std::vector<int64_t> found;
  for (const int64_t target : {int64_t{HWY_AVX3}, int64_t{HWY_AVX2}, int64_t{HWY_NEON}, int64_t{HWY_SCALAR}}) {
    if ((hwy::SupportedTargets() & target) != 0) found.push_back(target);
  }
  return found;
}

}  // namespace

Shape Trial::shape(int64_t rank, int64_t low, int64_t high) {
  Shape sizes(rank);
  for (int64_t& size : sizes) size = between(low, high);
  return sizes;
}

ops::Window Trial::window(const Shape& kernel, int64_t most_stride, int64_t most_dilation) {
  const int64_t rank = std::ssize(kernel);
  ops::Window window{shape(rank, 1, most_stride), shape(rank, 1, most_dilation), chance(2), Ints(rank), Ints(rank)};
  for (int64_t axis = 0; axis < rank && !window.same; ++axis) {
    window.before[axis] = between(0, kernel[axis] - 1);
    window.after[axis] = between(0, kernel[axis] - 1);
  }
  return window;
}

Tensor Trial::numbers(const Shape& shape) {
  Tensor tensor(DType::Float32, shape);
  for (float& value : tensor.values<float>()) value = static_cast<float>(random_() % 2001) / 1000 - 1;
  return tensor;
}

ops::Expr Trial::input(const Tensor& value) {
  inputs_.push_back(value);
  return {builder_, graph_.add_input(text("x{}", inputs_.size()), Type::of(value.dtype(), value.shape()))};
}

void Trial::check(const ops::Exprs& outputs, Check how) {
  Values values;
  for (const ops::Expr& output : outputs) values.push_back(output.value());
  graph_.set_outputs(values);
  SCOPED_TRACE(to_string(graph_));
  const std::vector<Tensor> expected = run(graph_, std::make_unique<runtime::Backend>(), inputs_);
  for (const int64_t target : targets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(text("{} on {} threads", hwy::TargetName(target), threads));
      const auto actual = run(graph_, make_backend({threads, how.winograd}, std::make_shared<WeightCache>()), inputs_);
      for (size_t i = 0; i < expected.size(); ++i) expect_close(expected[i], actual[i], how.elementwise);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

std::string Trial::fused_ops() const {
  const std::unique_ptr<Graph> graph = graph_.clone();
  fuse(*graph, 1);
  std::vector<std::string_view> names;
  for (const Node& node : graph->nodes()) {
    if (!node.as<Constant>()) names.push_back(node.op().name());
  }
  return join(names, " ");
}

void for_trials(int count, const std::function<void(Trial&)>& body) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed {}", seed));
    Trial trial(seed);
    body(trial);
  }
}

}  // namespace thaw::cpu
