#include "ops/search.h"

#include <farmhash.h>

#include <algorithm>
#include <bit>

#include "core/work_meter.h"
#include "ops/strided.h"

namespace thaw::ops {
namespace {

/// Every dtype's elements compare as one of these does.
constexpr auto kWideTypes = Types<int64_t, double, std::string>{};

Tensor widened(const Tensor& x) {
  require(!is_complex(x.dtype()), ErrorKind::Unsupported, "{} is not supported here", x.dtype());
  return x.dtype() == DType::String ? x : converted(x, is_float(x.dtype()) ? DType::Float64 : DType::Int64);
}

/// A hash table of a tensor's slices along an axis. It is one flat array that never grows, since a standard container
/// can be stopped neither while it rehashes nor while it frees its nodes.
template <class T>
class SliceTable {
 public:
  SliceTable(const Tensor& x, int64_t axis)
      : elements_(x.data<T>()), axis_(x.shape(), axis), slots_(std::bit_ceil<size_t>(2 * axis_.size + 1), kNone) {}

  /// The first slice added that equals the one at `position`, which may be that one itself.
  int64_t add(int64_t position) {
    const T* slice = slice_at(position);
    if (!equal(slice, slice)) return position;  // It holds a NaN.
    int64_t& slot = slot_for(slice);
    if (slot == kNone) slot = position;
    return slot;
  }

  /// For a table of a vector's elements.
  bool contains(const T& element) { return slot_for(&element) != kNone; }

 private:
  static constexpr int64_t kNone = -1;

  const T* slice_at(int64_t position) const { return elements_ + position * axis_.inner; }

  /// Visits the offsets of a slice's elements until `test` fails.
  template <class Test>
  bool all_offsets(const T* slice, const Test& test) {
    meter_.count();
    for (int64_t outer = 0; outer < axis_.outer && axis_.inner > 0; ++outer) {
      for (int64_t inner = 0; inner < axis_.inner; ++inner) {
        const int64_t at = outer * axis_.size * axis_.inner + inner;
        meter_.count(work_to_read(slice[at]));
        if (!test(at)) return false;
      }
    }
    return true;
  }

  bool equal(const T* a, const T* b) {
    return all_offsets(a, [&](int64_t at) { return a[at] == b[at]; });
  }

  /// The slot that holds an equal slice, or else the free one where it belongs.
  int64_t& slot_for(const T* slice) {
    std::uint64_t hash = 0;
    all_offsets(slice, [&](int64_t at) {
      hash = util::Fingerprint(hash + std::hash<T>()(slice[at]) + 1);
      return true;
    });
    for (;; ++hash) {
      int64_t& slot = slots_[hash & (slots_.size() - 1)];
      if (slot == kNone || equal(slice, slice_at(slot))) return slot;
    }
  }

  const T* elements_;
  AroundAxis axis_;
  Ints slots_;
  WorkMeter meter_;
};

}  // namespace

OutputTypes Unique::infer(const Operands& in) const {
  const Type per_distinct{DType::Int64, unknown_dims(1)};
  return {per_distinct, {DType::Int64, Dims{in[0].dim(axis)}}, per_distinct};
}

void Unique::evaluate(Inputs in, Outputs out) const {
  Ints firsts;
  Ints counts;
  const Tensor x = widened(in[0]);
  const std::span<int64_t> which = out[1].values<int64_t>();
  dispatch(kWideTypes, x.dtype(), [&]<class T>() {
    SliceTable<T> seen(x, normalize_axis(axis, x.rank()));
    for (int64_t i = 0; i < std::ssize(which); ++i) {
      const int64_t first = seen.add(i);
      which[i] = first == i ? std::ssize(firsts) : which[first];
      if (first == i) {
        firsts.push_back(i);
        counts.push_back(0);
      }
      ++counts[which[i]];
    }
  });
  out[0] = vector_tensor(firsts);
  out[2] = vector_tensor(counts);
}

OutputTypes NotIn::infer(const Operands& in) {
  in[0].dims_of_rank(1);
  in[1].dims_of_rank(1);
  require(in[0].dtype == in[1].dtype, "cannot compare {} with {}", in[0], in[1]);
  return {{DType::Int64, unknown_dims(1)}};
}

void NotIn::evaluate(Inputs in, Outputs out) {
  const Tensor x = widened(in[0]);
  const Tensor others = widened(in[1]);
  Ints positions;
  dispatch(kWideTypes, x.dtype(), [&]<class T>() {
    SliceTable<T> excluded(others, 0);
    for (int64_t i = 0; i < others.size(); ++i) excluded.add(i);
    for (int64_t i = 0; i < x.size(); ++i) {
      if (!excluded.contains(x.data<T>()[i])) positions.push_back(i);
    }
  });
  out[0] = vector_tensor(positions);
}

OutputTypes SearchSorted::infer(const Operands& in) {
  if (in[0].has_rank() && in[0].rank() != 1) {
    require(!conflict(in[0].dims_of_rank(2)[0], in[1].dims_of_rank(2)[0]), "{} has no row for each row of {}", in[0],
            in[1]);
  }
  return {in[1].with_dtype(DType::Int64)};
}

void SearchSorted::evaluate(Inputs in, Outputs out) const {
  const int64_t length = in[0].shape().back();
  const int64_t per_row = in[0].rank() == 1 ? in[1].size() : in[1].shape()[1];
  const int64_t steps = search_steps(length);
  WorkMeter meter;
  dispatch(kReals, in[0].dtype(), [&]<class T>() {
    for (int64_t i = 0; i < in[1].size(); ++i) {
      meter.count(steps);
      const T* row = in[0].data<T>() + i / per_row * length;
      const T value = in[1].data<T>()[i];
      const auto comes_before = [&](T entry) { return after_equals ? !(value < entry) : entry < value; };
      out[0].data<int64_t>()[i] = std::partition_point(row, row + length, comes_before) - row;
    }
  });
}

}  // namespace thaw::ops
