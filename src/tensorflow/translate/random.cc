#include "ops/random.h"

#include <random>

#include "ops/normalize.h"
#include "tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

using Distribution = ops::Random::Distribution;
using enum ops::Unary::Kind;

/// `is_as_tensorflow` says whether the caller turns the draws into the numbers that TensorFlow would.
Expr draw(Context& c, Distribution distribution, Expr shape, bool is_as_tensorflow) {
  ops::Random op{distribution, static_cast<std::uint64_t>(c.attrs().wide_integer("seed", 0)),
                 static_cast<std::uint64_t>(c.attrs().wide_integer("seed2", 0))};
  if (op.seed == 0 && op.stream == 0) {
    std::random_device entropy;
    op.seed = entropy();
    op.stream = entropy();
  } else {
    require(is_as_tensorflow, "it has a seed, and thaw cannot repeat TensorFlow's numbers for it");
  }
  return emit(op, {shape});
}

Results floats(Context& c) {
  const DType dtype = c.attrs().dtype("dtype", DType::Float32);
  const bool is_uniform = c.op() == "RandomUniform";
  const Expr numbers =
      draw(c, is_uniform ? Distribution::Uniform : Distribution::Normal, c.input(0), dtype == DType::Float32);
  if (!is_uniform || !is_half(dtype)) return cast(numbers, dtype);
  const double steps = dtype == DType::Float16 ? 1024 : 128;  // So that nothing rounds up to 1.
  return cast(unary(Floor, numbers * steps) / steps, dtype);
}

Results integers(Context& c) {
  const Expr share = cast(draw(c, Distribution::Uniform, c.input(0), false), DType::Float64);
  return c.input(1) + cast(share * cast(c.input(2) - c.input(1), DType::Float64), c.input(1).dtype());
}

/// The class that a uniform draw falls into, along the running sum of the probabilities.
Results multinomial(Context& c) {
  const Expr probabilities = emit(ops::Softmax{}, {cast(c.input(0), DType::Float64)});
  const Expr bounds = expand_dims(emit(ops::Cumulative{}, {probabilities, probabilities.integer(1)}), 1);
  const Expr shape = stack({dim_of(probabilities, 0), cast(c.input(1), DType::Int64), probabilities.integer(1)});
  const Expr passed =
      binary(ops::Binary::Kind::LessEqual, bounds, cast(draw(c, Distribution::Uniform, shape, false), DType::Float64));
  return reduce(ops::Reduce::Kind::Sum, cast(passed, c.attrs().dtype("output_dtype", DType::Int64)), {2});
}

}  // namespace

void add_random_ops(Table& table) {
  table.add("RandomUniform RandomStandardNormal", floats);
  table.add("RandomUniformInt", integers);
  table.add("Multinomial", multinomial);
}

}  // namespace thaw::tf
