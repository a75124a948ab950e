#include "ops/ragged.h"

#include <algorithm>
#include <cmath>

#include "core/spending.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

template <class T>
int64_t range_size(T start, T limit, T step) {
  require(step != 0, "a range cannot have a step of 0");
  if (step > 0 ? limit < start : limit > start) return 0;
  long double size = 0;
  if constexpr (std::is_integral_v<T>) {
    size = std::ceil(std::abs((static_cast<long double>(limit) - start) / step));
  } else {
    size = std::ceil(std::abs((limit - start) / step));
  }
  require(size <= kMostElements, "the range from {} to {} by {} is too long", start, limit, step);
  return static_cast<int64_t>(size);
}

}  // namespace

void check_splits(const Ints& splits, int64_t count) {
  require(!splits.empty() && splits[0] == 0 && std::ranges::is_sorted(splits) && splits.back() == count,
          "the row splits must rise from 0 to the number of values, which is {}", count);
}

Ints row_splits(const Tensor& splits, int64_t count) {
  Ints offsets = to_ints(splits);
  check_splits(offsets, count);
  return offsets;
}

OutputTypes RaggedRange::infer(const Operands& in) {
  std::optional<Dim> rows;
  for (size_t i = 0; i < 3; ++i) {
    require_same_dtype(in[0], in[i]);
    if (in[i].has_rank(0)) continue;
    const Dim size = in[i].dims_of_rank(1)[0];
    rows = rows ? agreed(*rows, size, "the number of rows") : size;
  }
  return {{DType::Int64, Dims{rows.value_or(1) + 1}}, {in[0].dtype, unknown_dims(1)}};
}

void RaggedRange::evaluate(Inputs in, Outputs out) {
  const std::span<int64_t> splits = out[0].values<int64_t>();
  dispatch(kFloats | kIndices, in[0].dtype(), [&]<class T>() {
    const auto at = [&](size_t input, size_t row) { return in[input].data<T>()[in[input].rank() == 0 ? 0 : row]; };
    splits[0] = 0;
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      splits[row + 1] = splits[row] + range_size(at(0, row), at(1, row), at(2, row));
      require(splits[row + 1] <= kMostElements, "the ranges are too long");
    }
    out[1] = uninitialized(in[0].dtype(), {splits.back()});
    T* values = out[1].data<T>();
    // By repeated addition, as TensorFlow rounds.
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i)
        values[i] = i == splits[row] ? at(0, row) : values[i - 1] + at(2, row);
    }
  });
}

OutputTypes RowIds::infer(const Operands& in) {
  in[0].dims_of_rank(1);
  return {{DType::Int64, Dims{in.elements(1, 1)[0].as_size()}}};
}

void RowIds::evaluate(Inputs in, Outputs out) {
  const Ints splits = to_ints(in[0]);
  check_splits(splits, out[0].size());
  auto* ids = out[0].data<int64_t>();
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) std::fill(ids + splits[row], ids + splits[row + 1], row);
}

OutputTypes CrossRows::infer(const Operands& in) {
  Dim size = in[0].dims_of_rank(1)[0];
  for (size_t i = 1; i < in.size(); ++i) size = agreed(size, in[i].dims_of_rank(1)[0], "the number of row splits");
  return joined({{DType::Int64, Dims{size}}}, OutputTypes(in.size(), {DType::Int64, unknown_dims(1)}));
}

void CrossRows::evaluate(Inputs in, Outputs out) {
  std::vector<Ints> columns;
  for (size_t i = 0; i < in.size(); ++i) {
    const Ints& splits = columns.emplace_back(to_ints(in[i]));
    check_splits(splits, splits.empty() ? 0 : splits.back());
  }
  const auto lengths_in = [&](int64_t row) {
    Shape lengths;
    for (const Ints& splits : columns) lengths.push_back(splits[row + 1] - splits[row]);
    return lengths;
  };
  const std::span<int64_t> splits = out[0].values<int64_t>();
  splits[0] = 0;
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
    splits[row + 1] = splits[row] + element_count(lengths_in(row));
    require(splits[row + 1] <= kMostElements, "there are too many combinations");
  }
  for (Tensor& positions : out.subspan(1)) positions = uninitialized(DType::Int64, {splits.back()});
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
    const Shape lengths = lengths_in(row);
    Ints choice(columns.size());
    for (int64_t at = splits[row]; at < splits[row + 1]; ++at, next_index(choice, lengths)) {
      for (size_t i = 0; i < columns.size(); ++i) out[1 + i].data<int64_t>()[at] = columns[i][row] + choice[i];
    }
  }
}

}  // namespace thaw::ops
