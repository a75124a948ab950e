#include "ops/search.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

namespace thaw::ops {
namespace {

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// For each slice along an axis, bytes that are the same where the slices compare equal. A slice with a NaN equals
/// none, and has no key.
std::vector<std::optional<std::string>> slice_keys(const Tensor& x, int64_t axis) {
  require(!is_complex(x.dtype()), "{} is not supported here", x.dtype());
  const int64_t count = x.shape()[axis];
  const int64_t inner = element_count(x.shape(), axis + 1, x.rank());
  const Tensor wide =
      x.dtype() == DType::String ? x : converted(x, is_float(x.dtype()) ? DType::Float64 : DType::Int64);
  std::vector<std::optional<std::string>> keys(count, "");
  for (int64_t i = 0; i < x.size(); ++i) {
    std::optional<std::string>& key = keys[i / inner % count];
    if (!key) continue;
    if (wide.dtype() == DType::String) {
      const std::string& string = wide.data<std::string>()[i];
      key->append(bytes_of(string.size())).append(string);
    } else if (wide.dtype() == DType::Int64) {
      key->append(bytes_of(wide.data<int64_t>()[i]));
    } else if (const double number = wide.data<double>()[i]; !std::isnan(number)) {
      key->append(bytes_of(number == 0 ? 0.0 : number));  // Both zeros are one.
    } else {
      key.reset();
    }
  }
  return keys;
}

}  // namespace

OutputTypes Unique::infer(const Operands& in) const {
  const Type per_distinct{DType::Int64, unknown_dims(1)};
  return {per_distinct, {DType::Int64, Dims{in[0].dim(axis)}}, per_distinct};
}

void Unique::evaluate(Inputs in, Outputs out) const {
  Ints firsts;
  Ints counts;
  std::unordered_map<std::string, int64_t> seen;
  const auto keys = slice_keys(in[0], normalize_axis(axis, in[0].rank()));
  for (size_t i = 0; i < keys.size(); ++i) {
    const int64_t next = std::ssize(firsts);
    const int64_t which = keys[i] ? seen.try_emplace(*keys[i], next).first->second : next;
    if (which == next) {
      firsts.push_back(i);
      counts.push_back(0);
    }
    ++counts[which];
    out[1].data<int64_t>()[i] = which;
  }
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
  const auto others = slice_keys(in[1], 0);
  const std::unordered_set excluded(others.begin(), others.end());
  const auto keys = slice_keys(in[0], 0);
  Ints positions = iota(std::ssize(keys));
  std::erase_if(positions, [&](int64_t i) { return keys[i] && excluded.contains(keys[i]); });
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
  dispatch(kReals, in[0].dtype(), [&]<class T>() {
    for (int64_t i = 0; i < in[1].size(); ++i) {
      const T* row = in[0].data<T>() + i / per_row * length;
      const T value = in[1].data<T>()[i];
      const auto comes_before = [&](T entry) { return after_equals ? !(value < entry) : entry < value; };
      out[0].data<int64_t>()[i] = std::partition_point(row, row + length, comes_before) - row;
    }
  });
}

}  // namespace thaw::ops
