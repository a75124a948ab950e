#include "ops/diagonal.h"

#include <algorithm>

namespace thaw::ops {
namespace {

Type packed_type(const Band& band, const Type& matrices) {
  require(band.lower <= band.upper, "the diagonals from {} to {} are no band", band.lower, band.upper);
  if (!matrices.has_rank()) return matrices.without_content();
  require(matrices.rank() >= 2, "expected matrices, but got {}", matrices);
  const Dim rows = matrices.dim(-2);
  const Dim columns = matrices.dim(-1);
  const auto reaches = [](const Dim& size, int64_t offset) {
    return offset <= 0 || !size.is_number() || offset < size.number();
  };
  require(reaches(rows, -band.lower) && reaches(columns, band.upper), "{} lacks some of the diagonals from {} to {}",
          matrices, band.lower, band.upper);
  Dims dims(matrices.dims->begin(), matrices.dims->end() - 2);
  if (band.lower != band.upper) dims.emplace_back(band.upper - band.lower + 1);
  dims.push_back(min(rows + std::min<int64_t>(band.upper, 0), columns - std::max<int64_t>(band.lower, 0)).as_size());
  return {matrices.dtype, dims};
}

/// Calls `action(offset in the matrices, offset in the packed band)` for each element of the band.
template <class Action>
void for_each_in_band(const Band& band, const Tensor& matrices, const Tensor& packed, const Action& action) {
  const int64_t rows = matrices.shape()[matrices.rank() - 2];
  const int64_t columns = matrices.shape().back();
  const int64_t longest = packed.shape().back();
  int64_t start = 0;
  for (int64_t matrix = 0; matrix < matrices.size(); matrix += rows * columns) {
    for (int64_t diagonal = band.upper; diagonal >= band.lower; --diagonal, start += longest) {
      const int64_t row = std::max<int64_t>(-diagonal, 0);
      const int64_t column = std::max<int64_t>(diagonal, 0);
      const int64_t length = std::min(rows - row, columns - column);
      const int64_t skip = (diagonal > 0 ? band.pad_front_above : band.pad_front_below) ? longest - length : 0;
      for (int64_t i = 0; i < length; ++i) action(matrix + (row + i) * columns + column + i, start + skip + i);
    }
  }
}

}  // namespace

OutputTypes GetDiagonals::infer(const Operands& in) const {
  in[1].dims_of_rank(0);
  return {packed_type(band, in[0])};
}

void GetDiagonals::evaluate(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].size(); ++i) copy_elements(in[1], 0, out[0], i, 1);
  for_each_in_band(band, in[0], out[0], [&](int64_t from, int64_t to) { copy_elements(in[0], from, out[0], to, 1); });
}

OutputTypes SetDiagonals::infer(const Operands& in) const {
  require(compatible(packed_type(band, in[0]).partial_shape(), in[1].partial_shape()),
          "{} does not fill the diagonals from {} to {} of {}", in[1], band.lower, band.upper, in[0]);
  return {in[0].without_content()};
}

void SetDiagonals::evaluate(Inputs in, Outputs out) const {
  copy_elements(in[0], 0, out[0], 0, in[0].size());
  for_each_in_band(band, in[0], in[1], [&](int64_t to, int64_t from) { copy_elements(in[1], from, out[0], to, 1); });
}

}  // namespace thaw::ops
