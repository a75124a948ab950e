// Fourier transforms, as products with tables, and what is built on them.

#include <bit>
#include <cmath>
#include <numbers>

#include "export/lower/complex.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;

constexpr double kTurn = 2 * std::numbers::pi;

Tensor table(DType dtype, int64_t rows, int64_t columns, const std::function<double(int64_t, int64_t)>& entry) {
  require_small_table(rows, columns);
  Tensor tensor = uninitialized(DType::Float64, {rows, columns});
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.data<double>()[i] = entry(i / columns, i % columns);
  return converted(tensor, dtype);
}

/// [rows, columns]: exp(-2 pi i * row * column / points), or its conjugate for the inverse. All three are int64.
Complex roots_of_unity(Expr rows, Expr columns, Expr points, DType dtype, bool inverse) {
  const double turn = inverse ? kTurn : -kTurn;
  if (rows.constant() && columns.constant() && points.constant()) {
    const int64_t count = to_int(*points.constant());
    const auto part = [&](double phase) {
      const auto entry = [&](int64_t row, int64_t column) {
        const int64_t step = row * column % count;
        const double value = std::cos(turn * step / count - phase);
        return 4 * step % count == 0 ? std::round(value) : value;  // So that what must be real is.
      };
      return rows.with(table(dtype, to_int(*rows.constant()), to_int(*columns.constant()), entry));
    };
    return {part(0), part(kTurn / 4)};
  }
  const Expr products = expand_dims(range_to(as_int32(rows)), 1) * range_to(as_int32(columns));
  const Expr steps = ops::binary(B::FloorMod, products, as_int32(points));
  const Expr angles = cast(steps, dtype) * turn / cast(points, dtype);
  const Expr is_real = ops::binary(B::Or, equal(steps, 0), equal(steps * 2, as_int32(points)));
  return {unary(U::Cos, angles), select(is_real, 0, unary(U::Sin, angles))};
}

Exprs each(Exprs parts, const std::function<Expr(Expr)>& change) {
  for (Expr& part : parts) part = change(part);
  return parts;
}

Exprs times_matrix(const Exprs& rows, const Complex& matrix) {
  if (rows.size() == 1) return {matmul(rows[0], matrix.real), matmul(rows[0], matrix.imag)};
  const Complex product = Complex{rows[0], rows[1]}.times(matrix, ops::matmul);
  return {product.real, product.imag};
}

/// The factor nearest below the root, for a transform that is too long for one table. Otherwise 1.
int64_t factor_to_split_by(Expr points) {
  constexpr int64_t kLongestWhole = 512;
  const int64_t count = points.constant() ? to_int(*points.constant()) : 1;
  if (count <= kLongestWhole) return 1;
  auto factor = static_cast<int64_t>(std::sqrt(count));
  while (count % factor != 0) --factor;
  return factor;
}

/// The first `bins` of the transform of each row. An inverse is not yet divided by the number of points.
Exprs transformed_rows(const Exprs& rows, Expr points, Expr bins, bool inverse) {
  const Expr& x = rows[0];
  const int64_t first = factor_to_split_by(points);
  if (first == 1) return times_matrix(rows, roots_of_unity(points, bins, points, x.dtype(), inverse));

  // Cooley and Tukey's step: transform the columns of a matrix, turn each entry, and transform its rows.
  const int64_t second = to_int(*points.constant()) / first;
  const auto swapped = [](const Exprs& parts, int64_t height, int64_t width, int64_t length) {
    return each(parts, [=](Expr part) {
      return reshape(transpose(reshape(part, {-1, height, width}), {0, 2, 1}), {-1, length});
    });
  };
  const Exprs columns =
      each(transformed_rows(swapped(rows, first, second, first), x.integer(first), x.integer(first), inverse),
           [=](Expr part) {
             return reshape(part, {-1, second, first});
           });
  const Complex turned =
      Complex{columns[0], columns[1]} * roots_of_unity(x.integer(second), x.integer(first), points, x.dtype(), inverse);
  const Exprs whole = transformed_rows(swapped({turned.real, turned.imag}, second, first, second), x.integer(second),
                                       x.integer(second), inverse);
  return each(swapped(whole, first, second, first * second), [&](Expr part) { return first_along(part, 1, bins); });
}

/// Calls `transform` on a matrix with a row for each line along the axis, cut to this length.
Exprs along_axis(const Exprs& signal, int64_t axis, Expr length, const std::function<Exprs(const Exprs&)>& transform) {
  const int64_t last = signal[0].type().rank() - 1;
  Ints order = iota(last + 1);
  std::swap(order[axis], order[last]);
  const auto swapped = [&](Expr x) { return axis == last ? x : transpose(x, order); };
  const Exprs lines = each(signal, [&](Expr part) { return swapped(first_along(part, axis, length)); });
  return each(transform(each(lines, [&](Expr part) { return as_matrix(part, last); })), [&](Expr part) {
    return swapped(reshape(part, concat({slice(shape_of(lines[0]), 0, last), slice(shape_of(part), 1)}, 0)));
  });
}

/// The real signals whose spectra start with these rows. Each bin but the ends also stands for its mirror image.
Expr from_half_spectra(const Exprs& rows, Expr points) {
  const Expr bins = dim_of(rows[0], 1);
  const Expr twice = range_to(bins) * 2;
  const Expr is_end = ops::binary(B::Or, equal(twice, 0), equal(twice, points));
  const Expr weights = select(is_end, rows[0].scalar(1), 2) / cast(points, rows[0].dtype());
  const Exprs weighted = each(rows, [&](Expr part) { return part * weights; });
  if (factor_to_split_by(points) == 1)
    return times_matrix(weighted, roots_of_unity(bins, points, points, weights.dtype(), true))[0];
  const Exprs whole = each(weighted, [&](Expr part) { return padded_after(part, 1, points - bins); });
  return transformed_rows(whole, points, points, true)[0];
}

Expr from_spectrogram(const ops::Spectrogram& op, const In& in) {
  require_small_table(op.window);
  const Expr count = larger(size_div(dim_of(in[0], 0) - op.window, op.stride) + 1, 0);
  const Expr starts = expand_dims(as_int32(range_to(count) * op.stride), 1);
  const Expr frames = gather(transpose(in[0], {1, 0}), starts + as_int32(counting(starts, op.window)), 1) *
                      as_float(count.with(vector_tensor(op.hann_window())));
  const auto points = static_cast<int64_t>(std::bit_ceil<std::uint64_t>(op.window));
  const Exprs spectrum = fourier_transform({.real = true}, {padded_after(frames, 2, count.integer(points - op.window))},
                                           count.ints({points}));
  const Expr power = spectrum[0] * spectrum[0] + spectrum[1] * spectrum[1];
  return op.squared ? power : unary(U::Sqrt, power);
}

// The triangular filters are part of the graph, since the sample rate is an input.
Expr from_mfcc(const ops::Mfcc& op, const In& in) {
  const Expr bins = expand_dims(as_float(range_to(dim_of(in[0], 2))), 1);
  const Expr frequency = bins * (as_float(reshape(in[1], Ints{})) * 0.5 / as_float(dim_of(in[0], 2) - 1));
  const Expr bin_width = item(flat(frequency), 1);
  const double lowest = std::log1p(op.lowest_frequency / 700);
  const double spacing = (std::log1p(op.highest_frequency / 700) - lowest) / (op.bands + 1);
  const Expr place = (unary(U::Log, frequency / 700 + 1) - lowest) / spacing;
  const Expr is_used = both(less(bin_width * 0.5 + op.lowest_frequency, frequency),
                            ops::binary(B::LessEqual, frequency, op.highest_frequency));
  const Expr filters =
      larger(1 - unary(U::Abs, place - (as_float(counting(bins, op.bands)) + 1)), 0) * as_float(is_used);
  const Expr energies = unary(U::Log, larger(matmul(unary(U::Sqrt, in[0]), filters), 1e-12));
  const auto cosine = [&](int64_t band, int64_t k) {
    return std::sqrt(2.0 / op.bands) * std::cos(k * std::numbers::pi / op.bands * (band + 0.5));
  };
  return matmul(energies, energies.with(table(DType::Float32, op.bands, op.coefficients, cosine)));
}

}  // namespace

Exprs fourier_transform(const ops::Fft& op, const Exprs& signal, std::optional<Expr> lengths) {
  const int64_t first = signal[0].type().rank() - op.rank;
  Exprs x = signal;
  // The last axis, which is the halved one, comes first on the way there and last on the way back.
  for (const int64_t step : iota(op.rank)) {
    const int64_t i = op.inverse ? step : op.rank - 1 - step;
    const Expr points = lengths ? item(as_int64(*lengths), i) : dim_of(x[0], first + i);
    require(x[0].type().dim(first + i) != 0 && (!points.constant() || to_int(*points.constant()) != 0),
            "it transforms no points");
    const bool is_halved = op.real && i == op.rank - 1;
    const Expr bins = is_halved ? size_div(points, 2) + 1 : points;
    x = along_axis(x, first + i, op.inverse ? bins : points, [&](const Exprs& rows) {
      if (!op.inverse) return transformed_rows(rows, points, bins, false);
      if (is_halved) return Exprs{from_half_spectra(rows, points)};
      return each(transformed_rows(rows, points, points, true),
                  [&](Expr part) { return part / cast(points, part.dtype()); });
    });
  }
  return x;
}

Rules spectrum_rules() { return {rule(from_spectrogram), rule(from_mfcc)}; }

}  // namespace thaw::exporting
