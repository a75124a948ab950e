#include "ops/random.h"

#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/normalize.h"

namespace thaw::tf {
namespace {

using Distribution = ops::Random::Distribution;

ops::Random random_op(const Context& c, Distribution distribution, DType dtype) {
  const auto seed = [&](std::string_view name) { return static_cast<std::uint64_t>(c.attrs().wide_integer(name, 0)); };
  // A node may be translated more than once, as a loop's condition is, and still has one sequence.
  const size_t id = std::hash<std::string>()(c.scope().translation().unique_name(c.name()));
  return {distribution, dtype, seed("seed"), seed("seed2"), static_cast<int64_t>(id)};
}

template <Distribution kDistribution>
Results floats(Context& c) {
  return emit(random_op(c, kDistribution, c.attrs().dtype("dtype", DType::Float32)), {c.input(0)});
}

Results integers(Context& c) { return emit(random_op(c, Distribution::Uniform, c.input(1).dtype()), c.inputs(0, 3)); }

/// The class that a uniform draw falls into, along the running sum of the probabilities.
Results multinomial(Context& c) {
  const ops::Random uniform = random_op(c, Distribution::Uniform, DType::Float64);
  require(uniform.seed == 0 && uniform.stream == 0, ErrorKind::Unsupported,
          "it has a seed, and thaw cannot repeat TensorFlow's numbers for it");
  const Expr probabilities = emit(ops::Softmax{}, {cast(c.input(0), DType::Float64)});
  const Expr sums = emit(ops::Cumulative{}, {probabilities, probabilities.integer(1)});
  // Rounding may leave the total below 1, and a draw beyond it would name no class.
  const Expr bounds = expand_dims(sums / reduce(ops::Reduce::Kind::Max, sums, {1}, true), 1);
  const Expr shape = stack({dim_of(probabilities, 0), cast(c.input(1), DType::Int64), probabilities.integer(1)});
  const Expr passed = binary(ops::Binary::Kind::LessEqual, bounds, emit(uniform, {shape}));
  return reduce(ops::Reduce::Kind::Sum, cast(passed, c.attrs().dtype("output_dtype", DType::Int64)), {2});
}

}  // namespace

void add_random_ops(Table& table) {
  table.add("RandomUniform", floats<Distribution::Uniform>);
  table.add("RandomStandardNormal", floats<Distribution::Normal>);
  table.add("RandomUniformInt", integers);
  table.add("Multinomial", multinomial);
}

}  // namespace thaw::tf
