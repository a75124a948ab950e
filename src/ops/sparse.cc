#include "ops/sparse.h"

#include <algorithm>
#include <map>

#include "core/work_meter.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

/// The row-major position of one entry.
int64_t flat_position(const Ints& indices, int64_t entry, const Shape& shape) {
  const auto first = indices.begin() + entry * std::ssize(shape);
  int64_t position = 0;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (first[axis] < 0 || first[axis] >= shape[axis]) {
      fail("the index {} is outside the shape {}", Ints(first, first + std::ssize(shape)), shape);
    }
    position = position * shape[axis] + first[axis];
  }
  return position;
}

/// The count and the rank.
Dims index_dims(const Type& indices, const Type& shape) {
  Dims dims = indices.dims_of_rank(2);
  require(!conflict(dims[1], shape.dims_of_rank(1)[0]), "the indices, {}, do not fit a shape of {}", indices, shape);
  return dims;
}

}  // namespace

OutputTypes SparseToDense::infer(const Operands& in) {
  in[3].dims_of_rank(0);
  return {{in[2].dtype, in.sizes(1)}};
}

void SparseToDense::evaluate(Inputs in, Outputs out) const {
  const int64_t count = in[0].rank() == 0 ? 1 : in[0].shape()[0];
  const int64_t rank = in[0].rank() < 2 ? 1 : in[0].shape()[1];
  require(in[0].rank() <= 2 && rank == out[0].rank(), "the indices, {}, do not fit {}", in[0], out[0]);
  require(in[2].rank() == 0 || in[2].shape() == Shape{count}, "{} are not values for {} indices", in[2], count);
  for (int64_t i = 0; i < out[0].size(); ++i) copy_elements(in[3], 0, out[0], i, 1);
  const Ints indices = to_ints(in[0]);
  for (int64_t entry = 0, previous = -1; entry < count; ++entry) {
    const int64_t position = flat_position(indices, entry, out[0].shape());
    require(!ordered || position > previous, "index number {} is repeated or out of order", entry);
    copy_elements(in[2], in[2].rank() == 0 ? 0 : entry, out[0], position, 1);
    previous = position;
  }
}

OutputTypes SparseReshape::infer(const Operands& in) {
  const Dim rank = in[2].dims_of_rank(1)[0];
  return {{DType::Int64, Dims{index_dims(in[0], in[1])[0], rank}}, {DType::Int64, Dims{rank}}};
}

void SparseReshape::evaluate(Inputs in, Outputs out) {
  const Shape from = to_ints(in[1]);
  Shape to = to_ints(in[2]);
  if (const auto open = std::ranges::find(to, -1); open != to.end()) {
    *open = 1;
    require(element_count(to) > 0, "cannot work out a size of {} beside a zero", to_ints(in[2]));
    *open = element_count(from) / element_count(to);
  }
  require(element_count(from) == element_count(to), "cannot reshape {} to {}", from, to_ints(in[2]));
  std::ranges::copy(to, out[1].data<int64_t>());

  const Ints indices = to_ints(in[0]);
  const Ints strides = strides_of(to);
  auto* index = out[0].data<int64_t>();
  for (int64_t entry = 0; entry < in[0].shape()[0]; ++entry) {
    const int64_t position = flat_position(indices, entry, from);
    for (size_t axis = 0; axis < to.size(); ++axis) *index++ = position / strides[axis] % to[axis];
  }
}

OutputTypes SparseFillEmptyRows::infer(const Operands& in) {
  const Dims old = index_dims(in[0], in[2]);
  require(old[1] != 0 && !conflict(old[0], in[1].dims_of_rank(1)[0]), "{} are not the indices of {}", in[0], in[1]);
  in[3].dims_of_rank(0);
  const Dim count = Dim::unknown();
  return {{DType::Int64, Dims{count, old[1]}},
          {in[1].dtype, Dims{count}},
          {DType::Bool, unknown_dims(1)},
          {DType::Int64, Dims{old[0]}}};
}

void SparseFillEmptyRows::evaluate(Inputs in, Outputs out) {
  const int64_t rank = in[0].shape()[1];
  const int64_t rows = in[2].data<int64_t>()[0];
  const auto row_of = [&](int64_t entry) { return in[0].data<int64_t>()[entry * rank]; };
  out[2] = uninitialized(DType::Bool, {rows});
  Tensor places(DType::Int64, {rows});  // First the number of entries in each row, then where its next one goes.
  auto* next = places.data<int64_t>();
  for (int64_t entry = 0; entry < in[1].size(); ++entry) {
    require(row_of(entry) >= 0 && row_of(entry) < rows, "there is no row {} among {}", row_of(entry), rows);
    ++next[row_of(entry)];
  }

  const int64_t count = in[1].size() + std::count(next, next + rows, 0);
  out[0] = Tensor(DType::Int64, {count, rank});
  out[1] = uninitialized(in[1].dtype(), {count});
  for (int64_t row = 0, start = 0; row < rows; ++row) {
    const int64_t entries = next[row];
    out[2].data<bool>()[row] = entries == 0;
    if (entries == 0) {
      out[0].data<int64_t>()[start * rank] = row;
      copy_elements(in[3], 0, out[1], start, 1);
    }
    next[row] = start;
    start += std::max<int64_t>(entries, 1);
  }
  for (int64_t entry = 0; entry < in[1].size(); ++entry) {
    const int64_t place = next[row_of(entry)]++;
    copy_elements(in[0], entry * rank, out[0], place * rank, rank);
    copy_elements(in[1], entry, out[1], place, 1);
    out[3].data<int64_t>()[entry] = place;
  }
}

OutputTypes SortRows::infer(const Operands& in) { return {{DType::Int64, Dims{in[0].dims_of_rank(2)[0]}}}; }

void SortRows::evaluate(Inputs in, Outputs out) {
  const int64_t width = in[0].shape()[1];
  const std::span<const int64_t> all = in[0].values<int64_t>();
  Ints order = iota(out[0].size());
  WorkMeter meter;
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
    meter.count(width);
    return std::ranges::lexicographical_compare(all.subspan(a * width, width), all.subspan(b * width, width));
  });
  std::ranges::copy(order, out[0].data<int64_t>());
}

OutputTypes CombineSets::infer(const Operands& in) {
  require_same_dtype(in[1], in[3]);
  const Dim rank = agreed(in[0].dims_of_rank(2)[1], in[2].dims_of_rank(2)[1], "the sets' ranks");
  require(rank != 0 && rank != 1, "sets need two axes at least");
  for (const size_t side : {0, 2}) agreed(in[side].dim(0), in[side + 1].dims_of_rank(1)[0], "the number of values");
  const Dim count = Dim::unknown();
  return {{DType::Int64, Dims{count, rank}}, {in[1].dtype, Dims{count}}};
}

void CombineSets::evaluate(Inputs in, Outputs out) const {
  constexpr unsigned kFirst = 1;
  constexpr unsigned kSecond = 2;
  const int64_t rank = in[0].shape()[1];
  const unsigned wanted = kind == Kind::FirstOnly ? kFirst : kind == Kind::SecondOnly ? kSecond : kFirst | kSecond;
  dispatch(Types<int64_t, std::string>(), in[1].dtype(), [&]<class T>() {
    std::map<Ints, std::map<T, unsigned>> sets;
    for (const size_t side : {0, 2}) {
      for (int64_t entry = 0; entry < in[side + 1].size(); ++entry) {
        const int64_t* index = in[side].data<int64_t>() + entry * rank;
        const T& value = in[side + 1].data<T>()[entry];
        count_work(search_steps(entry) * (rank + work_to_read(value)));
        sets[Ints(index, index + rank - 1)][value] |= side == 0 ? kFirst : kSecond;
      }
    }
    Ints indices;
    std::vector<T> values;
    for (const auto& [place, members] : sets) {
      for (int64_t column = 0; const auto& [value, sides] : members) {
        if (kind != Kind::Union && sides != wanted) continue;
        indices.insert(indices.end(), place.begin(), place.end());
        indices.push_back(column++);
        values.push_back(value);
      }
    }
    out[0] = Tensor({std::ssize(values), rank}, indices);
    out[1] = vector_tensor(values);
  });
}

}  // namespace thaw::ops
