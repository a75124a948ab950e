#include "ops/linear_algebra.h"

#include <algorithm>
#include <cmath>

#include "core/spending.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

void require_square(const Type& type) {
  require(is_float(type.dtype), ErrorKind::Unsupported, "{} is not supported here", type.dtype);
  require_rank_at_least(type, 2);
  agreed(type.dim(-2), type.dim(-1), "the sides of a square matrix");
}

Tensor copy_as_doubles(const Tensor& tensor) { return converted(tensor, DType::Float64).clone(); }

/// Gauss-Jordan elimination with partial pivoting. It leaves the solution in `b`, and returns the determinant, or
/// nothing for a singular matrix.
std::optional<double> eliminate(double* a, int64_t size, double* b, int64_t columns) {
  double determinant = 1;
  for (int64_t k = 0; k < size; ++k) {
    count_work(size * (size + columns));
    int64_t best = k;
    for (int64_t row = k + 1; row < size; ++row)
      best = std::fabs(a[row * size + k]) > std::fabs(a[best * size + k]) ? row : best;
    const double pivot = a[best * size + k];
    if (pivot == 0) return std::nullopt;
    determinant *= best == k ? pivot : -pivot;
    for (const auto& [matrix, width] : {std::pair(b, columns), std::pair(a, size)}) {
      if (best != k) std::swap_ranges(matrix + best * width, matrix + (best + 1) * width, matrix + k * width);
      for (int64_t j = 0; j < width; ++j) matrix[k * width + j] /= pivot;
    }
    for (int64_t row = 0; row < size; ++row) {
      const double factor = row == k ? 0 : a[row * size + k];
      for (int64_t j = 0; j < size; ++j) a[row * size + j] -= factor * a[k * size + j];
      for (int64_t j = 0; j < columns; ++j) b[row * columns + j] -= factor * b[k * columns + j];
    }
  }
  return determinant;
}

void factorize(double* a, int64_t size) {
  for (int64_t row = 0; row < size; ++row) {
    count_work(row * row);
    for (int64_t column = 0; column <= row; ++column) {
      double rest = a[row * size + column];
      for (int64_t k = 0; k < column; ++k) rest -= a[row * size + k] * a[column * size + k];
      if (column == row && rest <= 0) return std::fill_n(a, size * size, NAN), void();
      a[row * size + column] = column == row ? std::sqrt(rest) : rest / a[column * size + column];
    }
  }
}

}  // namespace

OutputTypes Solve::infer(const Operands& in) {
  require_square(in[0]);
  require_same_dtype(in[0], in[1]);
  require_rank_at_least(in[1], 2);
  if (in[0].has_rank() && in[1].has_rank())
    refined(part(*in[0].partial_shape(), 0, -1), part(*in[1].partial_shape(), 0, -1));
  return {in[1].without_content()};
}

void Solve::evaluate(Inputs in, Outputs out) {
  Tensor a = copy_as_doubles(in[0]);
  Tensor b = copy_as_doubles(in[1]);
  const int64_t size = a.shape().back();
  const int64_t columns = b.shape().back();
  for (int64_t row = 0; row * size < a.size(); row += size) {
    require(eliminate(a.data<double>() + row * size, size, b.data<double>() + row * columns, columns).has_value(),
            "the matrix is not invertible");
  }
  convert(b, out[0]);
}

OutputTypes Determinant::infer(const Operands& in) {
  require_square(in[0]);
  return {in[0].has_rank() ? Type{in[0].dtype, part(*in[0].dims, 0, -2)} : Type{in[0].dtype}};
}

void Determinant::evaluate(Inputs in, Outputs out) {
  Tensor a = copy_as_doubles(in[0]);
  const int64_t size = a.shape().back();
  std::vector<double> results(out[0].size());
  for (int64_t i = 0; i < std::ssize(results); ++i)
    results[i] = eliminate(a.data<double>() + i * size * size, size, nullptr, 0).value_or(0);
  convert(vector_tensor(results), out[0]);
}

OutputTypes Cholesky::infer(const Operands& in) {
  require_square(in[0]);
  return {in[0].without_content()};
}

void Cholesky::evaluate(Inputs in, Outputs out) {
  Tensor a = copy_as_doubles(in[0]);
  const int64_t size = a.shape().back();
  for (int64_t start = 0; start < a.size(); start += size * size) factorize(a.data<double>() + start, size);
  for (int64_t row = 0; row * size < a.size(); ++row)
    std::fill(a.data<double>() + row * size + row % size + 1, a.data<double>() + (row + 1) * size, 0);
  convert(a, out[0]);
}

}  // namespace thaw::ops
