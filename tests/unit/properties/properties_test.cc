// What must hold for any numbers that a file or a feed may hold. CMakeLists.txt gives the seed.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <numeric>

#include "core/budget.h"
#include "graph/inference.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "ops/tensor_list.h"

namespace thaw::ops {
namespace {

int64_t between(int64_t low, int64_t high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

/// Mostly small, and sometimes where arithmetic overflows.
int64_t any_integer() {
  return between(0, 9) > 0 ? between(-2, 4)
                           : *rc::gen::element<int64_t>(INT64_MIN, INT32_MIN, INT32_MAX, 1LL << 48, INT64_MAX);
}

Tensor any_integers(const Shape& shape) {
  Tensor tensor(DType::Int64, shape);
  std::ranges::generate(tensor.values<int64_t>(), any_integer);
  return tensor;
}

/// An op that rearranges a tensor of this rank, and its other operands.
std::pair<Op, std::vector<Tensor>> any_move(int64_t rank) {
  const auto per_axis = [&] { return any_integers({rank}); };
  switch (between(0, 7)) {
    case 0: return {Slice{}, {per_axis(), per_axis()}};
    case 1: return {Tile{}, {per_axis()}};
    case 2: return {Pad{static_cast<Pad::Mode>(between(0, 2))}, {any_integers({rank, 2})}};
    case 3: return {Reshape{}, {any_integers({between(0, 3)})}};
    case 4: return {Split{2}, {any_integers({}), any_integers({2})}};
    case 5: return {Gather{}, {any_integers({2}), any_integers({})}};
    case 6: return {GatherNd{}, {any_integers({2, between(0, 2)})}};
    default:
      return {StridedSlice{between(0, 7), between(0, 7), between(0, 1), between(0, 2), between(0, 2)},
              {per_axis(), per_axis(), per_axis()}};
  }
}

TEST(Properties, AMoveIsRefusedOrGivesItsInputsElementsInTheShapeThatWasForeseen) {
  EXPECT_TRUE(rc::check([] {
    Shape shape(between(1, 3));
    std::ranges::generate(shape, [] { return between(0, 4); });
    Tensor x(DType::Int64, shape);
    std::iota(x.data<int64_t>(), x.data<int64_t>() + x.size(), 1);
    auto [op, inputs] = any_move(x.rank());
    inputs.insert(inputs.begin(), x);

    std::vector<Tensor> results;
    try {
      results = Budget({.tensor_bytes = 1 << 20}).govern([&, &op = op, &inputs = inputs] { return op(inputs); });
    } catch (const Error&) {
      return;
    }
    std::vector<Type> types;
    types.reserve(inputs.size());
    for (const Tensor& input : inputs)
      types.push_back(between(0, 1) == 0 ? Type::of(input) : Type{input.dtype(), to_dims(input.shape())});
    for (Dim& size : *types[0].dims) size = between(0, 1) == 0 ? size : Dim::unknown();
    types[0].value = {};
    const OutputTypes foreseen = infer_types(op, Operands(types, Inputs()));
    for (size_t i = 0; i < results.size(); ++i) {
      RC_ASSERT(compatible(foreseen[i].partial_shape(), results[i].shape()));
      for (const int64_t element : results[i].values<int64_t>()) RC_ASSERT(element >= 0 && element <= x.size());
    }
  }));
}

TEST(Properties, DivisionRoundsAsItsNameSays) {
  EXPECT_TRUE(rc::check([] {
    const int64_t a = any_integer();
    const int64_t b = any_integer();
    RC_PRE(b > 0 || (b < 0 && a > INT64_MIN));
    const long double exact = static_cast<long double>(a) / b;
    RC_PRE(std::abs(exact) < 1e9L);
    RC_ASSERT(floor_div(a, b) == static_cast<int64_t>(std::floor(exact)));
    RC_ASSERT(ceil_div(a, b) == static_cast<int64_t>(std::ceil(exact)));
  }));
}

TEST(Properties, AListBehavesLikeAVector) {
  EXPECT_TRUE(rc::check([] {
    constexpr int64_t kUnwritten = -1;
    TensorList list(DType::Int64, std::nullopt, 0, true);
    Ints plain;
    for (int64_t step = 0; step < 8; ++step) {
      const int64_t place = between(0, 1 << between(0, 7));
      if (between(0, 2) == 0) {
        list.resize(place);
        plain.resize(place, kUnwritten);
      } else {
        list.set(place, scalar_tensor(step));
        plain.resize(std::max(place + 1, std::ssize(plain)), kUnwritten);
        plain[place] = step;
      }
    }
    Ints held(list.length());
    for (int64_t i = 0; i < list.length(); ++i) held[i] = list.get(i).has_value() ? to_int(list.get(i)) : kUnwritten;
    RC_ASSERT(held == plain);
  }));
}

}  // namespace
}  // namespace thaw::ops
