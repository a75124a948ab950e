#include "ops/random.h"

#include <limits>

#include "frontends/tensorflow/translate/rows.h"
#include "frontends/tensorflow/translate/scope.h"
#include "ops/rules.h"
#include "ops/search.h"
#include "ops/slice.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using Distribution = ops::Random::Distribution;

// TensorFlow's numbers for its generators.
constexpr int32_t kPhilox = 1;
constexpr int32_t kAnyAlgorithm = 3;

/// Draws numbers of a shape. Uniform integers also take their lowest and their limit.
using Generator = std::function<Expr(Distribution, DType, Expr shape, const Exprs& range)>;

void refuse_if_compiled(const Context& c) {
  const Translation& translation = c.scope().translation();
  for (const Translation::Call& call : translation.calls) {
    const auto function = translation.source().library.find(call.function);
    require(function == translation.source().library.end() || !function->second.is_compiled, ErrorKind::Unsupported,
            "it is in a function that TensorFlow compiles with XLA, which draws other numbers from a seed. Export the "
            "model without jit_compile.");
  }
}

/// It goes on in its sequence from run to run. XLA ignores such seeds, so a compiled function has no sequence to match.
Generator stateful(const Context& c) {
  const auto seed = [&](std::string_view name) { return static_cast<std::uint64_t>(c.attrs().wide_integer(name, 0)); };
  // A node may be translated more than once, as a loop's condition is, and still has one sequence.
  const auto id = static_cast<int64_t>(std::hash<std::string>()(c.scope().translation().unique_name(c.name())));
  return [first = seed("seed"), second = seed("seed2"), id](Distribution kind, DType dtype, Expr shape,
                                                            const Exprs& range) {
    return emit(ops::Random{kind, dtype, first, second, id}, ops::joined({shape}, range));
  };
}

Generator stateless(const Context& c, Expr key, Expr counter) {
  refuse_if_compiled(c);
  return [=](Distribution kind, DType dtype, Expr shape, const Exprs& range) {
    return emit(ops::StatelessRandom{kind, dtype}, ops::joined({shape, key, counter}, range));
  };
}

/// A seed is scrambled by one draw, with itself as the counter.
Exprs key_and_counter(const Context& c, Expr seed) {
  refuse_if_compiled(c);
  constexpr std::uint64_t kFixedKey = 0x02461E293EC8F720;
  check(binary(Equal, size_of(seed), 2), "a seed has two numbers");
  const Expr mixed =
      emit(ops::StatelessRandom{Distribution::Bits, DType::UInt64},
           {seed.ints({2}), seed.with(vector_tensor<std::uint64_t>({kFixedKey})), cast(seed, DType::UInt64)});
  return {slice(mixed, 0, 1), concat({seed.with(Tensor(DType::UInt64, {1})), slice(mixed, 1)}, 0)};
}

Generator from_seed(const Context& c, Expr seed) {
  const Exprs start = key_and_counter(c, seed);
  return stateless(c, start[0], start[1]);
}

void check_algorithm(Expr algorithm) {
  check(binary(Or, binary(Equal, algorithm, kPhilox), binary(Equal, algorithm, kAnyAlgorithm)),
        "only the Philox generator is supported, as on TensorFlow's CPU");
}

/// The generator of an op whose first input is a shape or its data, and the number of inputs that it takes after that.
std::pair<Generator, size_t> generator_of(const Context& c) {
  if (!c.op().starts_with("Stateless")) return {stateful(c), 0};
  if (!c.op().ends_with("V2") && c.op() != "StatelessShuffle") return {from_seed(c, c.input(1)), 1};
  check_algorithm(c.input(3));
  return {stateless(c, c.input(1), c.input(2)), 3};
}

template <Distribution kDistribution>
Results numbers(Context& c) {
  const DType dtype = c.attrs().dtype("dtype", kDistribution == Distribution::Bits ? DType::UInt64 : DType::Float32);
  return generator_of(c).first(kDistribution, dtype, c.input(0), {});
}

Results integers(Context& c) {
  const auto [draw, taken] = generator_of(c);
  return draw(Distribution::Uniform, c.input(taken + 1).dtype(), c.input(0), c.inputs(taken + 1, taken + 3));
}

Results shuffle(Context& c) {
  const Expr x = c.input(0);
  // A tensor without elements takes no numbers.
  const Expr rows = binary(Minimum, slice(concat({shape_of(x), x.ints({1})}, 0), 0, 1), size_of(x));
  const Expr order = generator_of(c).first(Distribution::Permutation, DType::Int64, rows, {});
  const Expr table = reshape(x, concat({rows, size_of(x) / binary(Maximum, rows, 1)}, 0));
  return reshape(gather(table, order), shape_of(x));
}

/// The class that a uniform draw falls into, along the running sum of the weights. As in TensorFlow, a row with no
/// finite logit gives the number of classes.
Results multinomial(Context& c) {
  const Expr logits = cast(c.input(0), DType::Float64);
  check(binary(Greater, dim_of(logits, 1), 0), "there is no class to draw");
  const Expr counts = unary(ops::Unary::Kind::IsFinite, logits);
  const Expr largest =
      reduce(ops::Reduce::Kind::Max, select(counts, logits, std::numeric_limits<double>::lowest()), {1}, true);
  const Expr weights = select(counts, unary(ops::Unary::Kind::Exp, logits - largest), 0);
  const Expr sums = emit(ops::Cumulative{}, {weights, logits.integer(1)});

  const Expr rows = dim_of(logits, 0);
  const Expr samples = wide(c.input(1));
  // TensorFlow moves on in its sequence by more numbers than it uses.
  const Expr reserved = expand_dims(rows * ((samples + 3) / 4 * 8), 0);
  const Generator draw = c.input_count() > 2 ? from_seed(c, c.input(2)) : stateful(c);
  const Expr drawn = emit(ops::Slice{}, {draw(Distribution::Uniform, DType::Float64, reserved, {}), rows.ints({0}),
                                         expand_dims(rows * samples, 0)});
  const Expr targets = reshape(drawn, stack({rows, samples})) * reduce(ops::Reduce::Kind::Max, sums, {1}, true);
  return cast(emit(ops::SearchSorted{.after_equals = true}, {sums, targets}),
              c.attrs().dtype("output_dtype", DType::Int64));
}

/// The state of a tf.random.Generator is a counter of two words, and a key.
Results read_and_skip(Context& c) {
  constexpr double kReservedForEachNumber = 256;
  Variable* variable = c.binding(0).variable;
  require(variable != nullptr, "its state is no variable");
  refuse_if_compiled(c);
  check_algorithm(c.input(1));
  const Expr before = c.input(0);
  const Expr words = cast(before, DType::UInt64);
  const Expr low = slice(words, 0, 1) + c.input(2) * kReservedForEachNumber;
  const Expr high = slice(words, 1, 2) + cast(binary(Less, low, slice(words, 0, 1)), DType::UInt64);
  c.scope().write(*variable, {cast(concat({low, high, slice(words, 2)}, 0), before.dtype()).value()});
  return slice(before, 0, 3);
}

}  // namespace

void add_random_ops(Table& table) {
  table.add("RandomUniform StatelessRandomUniform StatelessRandomUniformV2", numbers<Distribution::Uniform>);
  table.add("RandomStandardNormal StatelessRandomNormal StatelessRandomNormalV2", numbers<Distribution::Normal>);
  table.add("TruncatedNormal StatelessTruncatedNormal StatelessTruncatedNormalV2",
            numbers<Distribution::TruncatedNormal>);
  table.add("StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2", numbers<Distribution::Bits>);
  table.add("RandomUniformInt StatelessRandomUniformInt StatelessRandomUniformIntV2", integers);
  table.add("RandomShuffle StatelessShuffle", shuffle);
  table.add("Multinomial StatelessMultinomial", multinomial);
  table.add("StatelessRandomGetAlg", [](Context& c) { return c.constant(scalar_tensor(kPhilox)); });
  table.add("StatelessRandomGetKeyCounter", [](Context& c) { return key_and_counter(c, c.input(0)); });
  table.add("StatelessRandomGetKeyCounterAlg", [](Context& c) {
    return ops::joined(key_and_counter(c, c.input(0)), {c.constant(scalar_tensor(kPhilox))});
  });
  table.add_with_bindings("RngReadAndSkip", read_and_skip);
}

}  // namespace thaw::tf
