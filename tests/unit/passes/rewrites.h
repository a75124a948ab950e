#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "graph/printer.h"
#include "graph/rewriter.h"
#include "graph/verifier.h"
#include "ops/expr.h"
#include "passes/simplify.h"
#include "runtime/executor.h"

namespace thaw {

inline Tensor random_tensor(Shape shape) {
  static std::mt19937 generator(1);
  Tensor tensor(DType::Float32, std::move(shape));
  for (float& element : tensor.values<float>()) element = std::uniform_real_distribution<float>(-2, 2)(generator);
  return tensor;
}

inline ops::Expr weights(ops::Expr beside, Shape shape) { return beside.with(random_tensor(std::move(shape))); }

/// Holds both graphs' reference results against each other, with the unknown sizes drawn at random.
inline void expect_same_results(const Graph& before, const Graph& after, const Shape& shape) {
  const auto refresh = [](Graph& graph) { rewrite(graph, {}); };
  runtime::Executor original(before, std::make_unique<runtime::Backend>(), refresh);
  runtime::Executor simplified(after, std::make_unique<runtime::Backend>(), refresh);
  std::mt19937 generator(2);
  for (int round = 0; round < 4; ++round) {
    Shape sizes = shape;
    for (int64_t& size : sizes) size = size < 0 ? std::uniform_int_distribution<int64_t>(6, 11)(generator) : size;
    const std::vector<Tensor> inputs{random_tensor(sizes)};
    const Tensor wanted = converted(*original.run(inputs)[0], DType::Float32);
    const Tensor got = converted(*simplified.run(inputs)[0], DType::Float32);
    ASSERT_EQ(got.shape(), wanted.shape());
    for (int64_t i = 0; i < got.size(); ++i) {
      ASSERT_NEAR(got.data<float>()[i], wanted.data<float>()[i], 1e-4 * (1 + std::fabs(wanted.data<float>()[i])));
    }
  }
}

/// The ops that are left of `build(x)`, for an x of this shape. It also checks that the results stay the same.
inline std::string simplified(const Shape& shape, const std::function<ops::Expr(ops::Expr)>& build) {
  Graph before;
  Builder builder(before);
  before.set_outputs({build({builder, before.add_input("x", Type::of(DType::Float32, shape))}).value()});
  const std::unique_ptr<Graph> after = before.clone();
  passes::simplify(*after);
  verify(*after);
  SCOPED_TRACE(to_string(*after));
  expect_same_results(before, *after, shape);
  std::vector<std::string_view> names;
  for (const Node& node : after->nodes()) {
    if (!node.as<Constant>()) names.push_back(node.op().name());
  }
  return join(names, " ");
}

}  // namespace thaw
