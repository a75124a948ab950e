#include "backends/cpu/operators/reduce.h"

#include <algorithm>

#include "backends/cpu/kernels/formula.h"

namespace thaw::cpu {

void Reduction::run(const float* input, float* output, Workers& workers) const {
  if (inner == 1) {
    return workers.for_ranges(outer, size / 4 + 20, [&](int64_t begin, int64_t end, int) {
      combine_within_lines(combination, {input + begin * size, end - begin, size, size}, divisor, output + begin);
    });
  }
  // Stretches of lines are combined first. Memory is then read in order, threads have work even where the result is
  // one line, and long sums err less.
  constexpr int64_t kStretch = 64;
  const int64_t stretches = ceil_div(size, kStretch);
  float* partial = stretches == 1 ? output : workers.staging.at_least<float>(outer * stretches * inner);
  workers.for_ranges(outer * stretches, std::min(size, kStretch) * inner / 4, [&](int64_t begin, int64_t end, int) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t first = index % stretches * kStretch;
      const Lines lines{input + (index / stretches * size + first) * inner, std::min(kStretch, size - first), inner,
                        inner};
      combine_lines(combination, lines, stretches == 1 ? divisor : 1, partial + index * inner);
    }
  });
  for (int64_t index = 0; index < outer && stretches > 1; ++index) {
    float* lines = partial + index * stretches * inner;
    int64_t count = stretches;
    for (; count > kStretch; count = ceil_div(count, kStretch)) {
      for (int64_t first = 0; first < count; first += kStretch) {
        combine_lines(combination, {lines + first * inner, std::min(kStretch, count - first), inner, inner}, 1,
                      lines + first / kStretch * inner);
      }
    }
    combine_lines(combination, {lines, count, inner, inner}, divisor, output + index * inner);
  }
}

void LocalResponse::run(const float* input, float* output, Workers& workers) const {
  using Argument = Formula::Argument;
  const Argument x = Argument::input(0);
  const Formula square{{{Function::Multiply, {x, x}}}};
  Formula finish;
  const Argument base = finish.add(Function::MultiplyAdd, Argument::input(1), alpha, bias);
  if (beta == 0.5F || beta == 0.75F) {
    const Argument root = finish.add(Function::Sqrt, base);
    const Argument power = beta == 0.5F ? root : finish.add(Function::Multiply, root, finish.add(Function::Sqrt, root));
    finish.add(Function::Divide, x, power);
  } else {
    const Argument exponent = finish.add(Function::Multiply, finish.add(Function::Log, base), -beta);
    finish.add(Function::Multiply, x, finish.add(Function::Exp, exponent));
  }

  const int64_t reach = std::min(radius, size - 1);
  const PerThread<float> scratch = workers.per_thread<float>(2 * (size + reach));
  workers.for_ranges(outer, size * (reach + 2), [&](int64_t begin, int64_t end, int thread) {
    float* padded_squares = scratch[thread];
    float* sums = padded_squares + size + 2 * reach;
    std::fill(padded_squares, sums, 0.F);
    for (int64_t index = begin; index < end; ++index) {
      const std::array<const float*, 2> inputs = {input + index * size, sums};
      evaluate(square, inputs.data(), padded_squares + reach, size);
      combine_lines(Combination::Sum, {padded_squares, 2 * reach + 1, 1, size}, 1, sums);
      evaluate(finish, inputs.data(), output + index * size, size);
    }
  });
}

}  // namespace thaw::cpu
