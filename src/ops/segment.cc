#include "ops/segment.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/arithmetic.h"

namespace thaw::ops {
namespace {

using Kind = SegmentReduce::Kind;

/// The type of `count` rows of `data`.
Type rows_type(const Dim& count, const Type& data, const Type& ids) {
  if (!data.has_rank() || !ids.has_rank()) return data.without_shape();
  require(ids.rank() <= data.rank() && std::equal(ids.dims->begin(), ids.dims->end(), data.dims->begin(),
                                                  [](const Dim& a, const Dim& b) { return !conflict(a, b); }),
          "the ids, {}, do not number the rows of {}", ids, data);
  Dims dims(data.dims->begin() + ids.rank(), data.dims->end());
  dims.insert(dims.begin(), count);
  return {data.dtype, dims};
}

int64_t row_size(const Tensor& rows) { return element_count(rows.shape(), 1, rows.rank()); }

Dim count_from(const Operands& in, size_t index) {
  const Dim count = in.elements(index, 1)[0];
  require(!count.is_number() || count.number() >= 0, "the count {} is negative", count);
  return count.as_size();
}

/// Where one of the two is NaN, a maximum or a minimum gives `first`.
template <class T>
T combine(Kind kind, T first, T second) {
  if (kind == Kind::Product) return wrapping_mul(first, second);
  if (kind != Kind::Max && kind != Kind::Min) return wrapping_add(first, second);
  if constexpr (kIsComplex<T>) {
    fail("complex numbers have no order");
  } else {
    return kind == Kind::Max ? std::max(first, second) : std::min(first, second);
  }
}

template <class T>
T empty_value(const SegmentReduce& op) {
  if (op.kind == Kind::Max && !op.sorted) return std::numeric_limits<T>::lowest();
  if (op.kind == Kind::Min && !op.sorted) return std::numeric_limits<T>::max();
  return op.kind == Kind::Product ? 1 : 0;
}

/// The value, or for NaN the infinity that never wins.
template <class T>
T without_nan(Kind kind, T value) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return static_cast<T>(kind == Kind::Max ? -kInfinity : kInfinity);
  }
  return value;
}

template <class T>
void reduce_segments(const SegmentReduce& op, const T* data, const Ints& ids, Tensor& result) {
  const int64_t size = row_size(result);
  // TensorFlow's vector code for sorted rows skips NaN. In its other code a NaN wins, until the next row replaces it.
  const bool skips_nan = (op.kind == Kind::Max || op.kind == Kind::Min) && op.sorted && size > 1;
  std::ranges::fill(result.values<T>(), empty_value<T>(op));
  Ints counts(result.shape()[0]);
  for (const int64_t id : ids) {
    if (id >= 0) {
      T* row = result.data<T>() + id * size;
      const bool first = counts[id]++ == 0 && op.sorted;
      for (int64_t i = 0; i < size; ++i) {
        const T value = skips_nan ? without_nan(op.kind, data[i]) : data[i];
        row[i] = first ? value : combine(op.kind, value, row[i]);
      }
    }
    data += size;
  }
  if (op.kind != Kind::Mean && op.kind != Kind::SqrtN) return;
  for (int64_t i = 0; i < result.size(); ++i) {
    const auto count = static_cast<double>(std::max<int64_t>(counts[i / size], 1));
    T& sum = result.data<T>()[i];
    if constexpr (std::is_integral_v<T>) {
      sum = static_cast<T>(sum / static_cast<int64_t>(count));
    } else {
      sum /= static_cast<T>(op.kind == Kind::Mean ? count : std::sqrt(count));
    }
  }
}

}  // namespace

OutputTypes SegmentReduce::infer(const Operands& in) const {
  if (sorted) in[1].dims_of_rank(1);
  return {rows_type(in.size() > 2 ? count_from(in, 2) : Dim::unknown(), in[0], in[1])};
}

void SegmentReduce::evaluate(Inputs in, Outputs out) const {
  const Ints ids = to_ints(in[1]);
  require(!sorted || (std::ranges::is_sorted(ids) && (ids.empty() || ids[0] >= 0)),
          "the segment ids must be sorted and not negative");
  if (!out[0].has_value()) {
    Shape shape = in[0].shape();
    shape[0] = ids.empty() ? 0 : std::min(ids.back(), INT64_MAX - 1) + 1;
    out[0] = uninitialized(in[0].dtype(), shape);
  }
  const int64_t count = out[0].shape()[0];
  for (const int64_t id : ids) require(id < count, "the segment id {} is not below {}", id, count);
  dispatch(kNumbers, in[0].dtype(), [&]<class T>() { reduce_segments(*this, in[0].data<T>(), ids, out[0]); });
}

OutputTypes Bincount::infer(const Operands& in) const {
  if (per_row && !in[0].has_rank()) return {in[2].without_shape()};
  require(!per_row || in[0].rank() <= 2, "expected a vector or a matrix, but got {}", in[0]);
  Dims dims = {count_from(in, 1)};
  if (per_row && in[0].rank() == 2) dims.insert(dims.begin(), in[0].dim(0));
  return {{in[2].dtype, dims}};
}

void Bincount::evaluate(Inputs in, Outputs out) const {
  const Ints values = to_ints(in[0]);
  const bool weighted = in[2].size() > 0;
  require(!weighted || in[2].shape() == in[0].shape(), "{} cannot weigh {}", in[2], in[0]);
  const int64_t count = out[0].shape().back();
  const int64_t row_length = out[0].rank() == 2 ? in[0].shape()[1] : in[0].size();
  dispatch(kFloats | kIndices, out[0].dtype(), [&]<class T>() {
    std::ranges::fill(out[0].values<T>(), 0);
    for (int64_t i = 0; i < in[0].size(); ++i) {
      require(values[i] >= 0, "cannot count the negative value {}", values[i]);
      if (values[i] >= count) continue;
      T& bin = out[0].data<T>()[i / row_length * count + values[i]];
      bin = binary ? 1 : wrapping_add<T>(bin, weighted ? in[2].data<T>()[i] : 1);
    }
  });
}

OutputTypes Partition::infer(const Operands& in) const {
  constexpr int64_t kMostParts = 1 << 20;
  require(count >= 1 && count <= kMostParts, "cannot make {} partitions", count);
  OutputTypes types(count);
  for (Type& type : types) type = rows_type(Dim::unknown(), in[0], in[1]);
  return types;
}

void Partition::evaluate(Inputs in, Outputs out) const {
  const Ints ids = to_ints(in[1]);
  Ints rows(count);
  for (const int64_t id : ids) {
    require(id >= 0 && id < count, "there is no partition {} among {}", id, count);
    ++rows[id];
  }
  Shape shape(in[0].shape().begin() + in[1].rank(), in[0].shape().end());
  const int64_t size = element_count(shape);
  shape.insert(shape.begin(), 0);
  for (int64_t id = 0; id < count; ++id) {
    shape[0] = rows[id];
    out[id] = uninitialized(in[0].dtype(), shape);
  }
  for (int64_t i = std::ssize(ids); i-- > 0;) copy_elements(in[0], i * size, out[ids[i]], --rows[ids[i]] * size, size);
}

OutputTypes Stitch::infer(const Operands& in) {
  const size_t parts = in.size() / 2;
  require(parts > 0 && in.size() % 2 == 0, "each list of ids needs its data");
  PartialShape shape;
  for (size_t i = 0; i < parts; ++i) {
    shape = refined(shape, rows_type(Dim::unknown(), in[parts + i], in[i]).partial_shape());
  }
  // Ids that are constant give the length, so that stitched shapes fold.
  const auto is_constant = [&](size_t i) { return in.value(i) != nullptr; };
  if (shape && std::ranges::all_of(iota(parts), is_constant)) {
    shape->front() = 0;
    for (size_t i = 0; i < parts; ++i) {
      for (const Ints ids = *in.ints(i); const int64_t id : ids) {
        require(id >= 0 && id < INT32_MAX, "the index {} is out of range", id);
        shape->front() = std::max(shape->front(), id + 1);
      }
    }
  }
  return {Type::of(in[parts].dtype, shape)};
}

void Stitch::evaluate(Inputs in, Outputs out) {
  if (is_plain(out[0].dtype())) std::ranges::fill(out[0].bytes(), std::byte{});
  if (out[0].dtype() == DType::String) std::ranges::fill(out[0].values<std::string>(), "");
  const size_t parts = in.size() / 2;
  const int64_t size = row_size(out[0]);
  for (size_t part = 0; part < parts; ++part) {
    const Ints ids = to_ints(in[part]);
    for (size_t i = 0; i < ids.size(); ++i) copy_elements(in[parts + part], i * size, out[0], ids[i] * size, size);
  }
}

}  // namespace thaw::ops
