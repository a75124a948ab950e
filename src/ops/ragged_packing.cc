#include <algorithm>
#include <cstring>

#include "core/spending.h"
#include "ops/ragged.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

struct Ragged {
  std::vector<Ints> splits;
  Tensor values;

  int64_t rows() const { return splits.empty() ? values.shape().at(0) : std::ssize(splits[0]) - 1; }

  void check() const {
    require(splits.empty() || values.rank() > 0, "the values of a ragged tensor cannot be a scalar");
    for (size_t i = 0; i < splits.size(); ++i)
      check_splits(splits[i], i + 1 < splits.size() ? std::ssize(splits[i + 1]) - 1 : values.shape()[0]);
  }

  /// With one axis less.
  Ragged row(int64_t index) const {
    Ragged inner;
    int64_t begin = index;
    int64_t end = index + 1;
    for (size_t level = 0; level < splits.size(); ++level) {
      const Ints& all = splits[level];
      if (level > 0) {
        for (int64_t& offset : inner.splits.emplace_back(part(all, begin, end + 1))) offset -= all[begin];
      }
      begin = all[begin];
      end = all[end];
    }
    const Shape each = part(values.shape(), 1);
    inner.values = Tensor(values.dtype(), splits.empty() ? each : joined({end - begin}, each));
    copy_elements(values, begin * element_count(each), inner.values, 0, inner.values.size());
    return inner;
  }
};

// The format is a run of pieces, each after its length: the dtype and the ragged rank, each of the splits, the values'
// shape, and their bytes or each of their strings.

void append(std::string& packed, std::span<const std::byte> piece) {
  const size_t size = piece.size();
  count_text(size + sizeof size);
  packed.append(reinterpret_cast<const char*>(&size), sizeof size);
  packed.append(reinterpret_cast<const char*>(piece.data()), size);
}

std::string pack(const Ragged& ragged) {
  std::string packed;
  const Ints header{static_cast<int64_t>(ragged.values.dtype()), std::ssize(ragged.splits)};
  for (const Ints& numbers : joined(joined({header}, ragged.splits), {ragged.values.shape()}))
    append(packed, std::as_bytes(std::span(numbers)));
  if (ragged.values.dtype() != DType::String) {
    append(packed, ragged.values.bytes());
  } else {
    for (const std::string& value : ragged.values.values<std::string>())
      append(packed, std::as_bytes(std::span(value)));
  }
  return packed;
}

/// A graph could hand it any string.
class Unpacker {
 public:
  explicit Unpacker(std::string_view packed) : rest_(packed) {}

  Ragged unpack(DType dtype, int64_t ragged_rank) {
    expect(numbers() == Ints{static_cast<int64_t>(dtype), ragged_rank});
    Ragged ragged;
    for (int64_t i = 0; i < ragged_rank; ++i) ragged.splits.push_back(numbers());
    const Shape shape = numbers();
    expect(element_count(shape) <= std::ssize(rest_));
    if (dtype == DType::String) {
      ragged.values = Tensor(dtype, shape);
      for (std::string& value : ragged.values.values<std::string>()) value = piece();
    } else {
      Tensor raw = uninitialized(dtype == DType::Bool ? DType::UInt8 : dtype, shape);
      const std::string_view bytes = piece();
      expect(bytes.size() == raw.bytes().size());
      bytes.copy(reinterpret_cast<char*>(raw.bytes().data()), bytes.size());
      ragged.values = converted(raw, dtype);
    }
    ragged.check();
    return ragged;
  }

 private:
  static void expect(bool holds) {
    require(holds, "a variant holds no ragged tensor of the dtype and the rank asked for");
  }

  std::string_view piece() {
    size_t size = 0;
    expect(rest_.copy(reinterpret_cast<char*>(&size), sizeof size) == sizeof size &&
           size <= rest_.size() - sizeof size);
    const std::string_view taken = rest_.substr(sizeof size, size);
    rest_.remove_prefix(sizeof size + size);
    return taken;
  }

  Ints numbers() {
    const std::string_view bytes = piece();
    Ints numbers(bytes.size() / sizeof(int64_t));
    bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(int64_t));
    return numbers;
  }

  std::string_view rest_;
};

/// The values of all, one after the other along their first axis or along a new one.
Tensor joined_values(const std::vector<Ragged>& items, DType dtype, bool along_new_axis) {
  if (items.empty()) return {dtype, {0}};
  const auto each = [&](const Ragged& item) { return part(item.values.shape(), along_new_axis ? 0 : 1); };
  int64_t count = 0;
  for (const Ragged& item : items) {
    require(along_new_axis || item.values.rank() > 0, "scalars cannot be the rows of a ragged tensor");
    require(each(item) == each(items[0]), "{} and {} cannot be stacked", items[0].values, item.values);
    count += along_new_axis ? 1 : item.values.shape()[0];
  }
  Tensor values(dtype, joined({count}, each(items[0])));
  for (int64_t at = 0; const Ragged& item : items) {
    copy_elements(item.values, 0, values, at, item.values.size());
    at += item.values.size();
  }
  return values;
}

Ragged stacked(const std::vector<Ragged>& items, const Shape& shape, DType dtype, int64_t inner_rank) {
  Ragged whole{.values = joined_values(items, dtype, false)};
  for (int64_t axis = 1; axis < std::ssize(shape); ++axis) {
    require_room(element_count(shape, 0, axis) * sizeof(int64_t));
    for (int64_t& offset : whole.splits.emplace_back(iota(element_count(shape, 0, axis) + 1))) offset *= shape[axis];
  }
  Ints& outer = whole.splits.emplace_back(1);
  for (const Ragged& item : items) outer.push_back(outer.back() + item.rows());
  for (int64_t level = 0; level < inner_rank; ++level) {
    Ints& splits = whole.splits.emplace_back(1);
    for (const Ragged& item : items) {
      const int64_t start = splits.back();
      for (const int64_t offset : std::span(item.splits[level]).subspan(1)) splits.push_back(start + offset);
    }
  }
  return whole;
}

}  // namespace

OutputTypes PackRagged::infer(const Operands& in) const {
  require(!in[in.size() - 1].list, "a list cannot be ragged");
  if (!by_rows) return {{DType::String, Dims{}}};
  require_rank_at_least(in[0], 1);
  return {{DType::String, Dims{in.size() == 1 ? in[0].dim(0) : (in[0].dim(0) - 1).as_size()}}};
}

void PackRagged::evaluate(Inputs in, Outputs out) const {
  Ragged ragged{.values = in[in.size() - 1]};
  for (size_t i = 0; i + 1 < in.size(); ++i) ragged.splits.push_back(to_ints(in[i]));
  ragged.check();
  for (int64_t row = 0; row < out[0].size(); ++row)
    out[0].data<std::string>()[row] = pack(by_rows ? ragged.row(row) : ragged);
}

OutputTypes UnpackRagged::infer(const Operands& in) const {
  require(in[0].dtype == DType::String && dtype != DType::List && ragged_rank >= 0 && ragged_rank <= kMostAxes,
          "{} holds no ragged tensor of {} ragged axes", in[0], ragged_rank);
  OutputTypes types;
  for (int64_t i = 0; i < ragged_rank; ++i) types.push_back({DType::Int64, unknown_dims(1)});
  types.push_back({dtype});
  return types;
}

void UnpackRagged::evaluate(Inputs in, Outputs out) const {
  const bool is_dense = ragged_rank == 0 && in[0].rank() == 1;
  const int64_t inner_rank = is_dense ? 0 : ragged_rank - in[0].rank();
  require(inner_rank >= 0, "{} has more axes than the result has ragged ones", in[0]);
  std::vector<Ragged> items;
  for (const std::string& packed : in[0].values<std::string>())
    items.push_back(Unpacker(packed).unpack(dtype, inner_rank));
  const Ragged whole = in[0].rank() == 0 ? items[0]
                       : is_dense        ? Ragged{.values = joined_values(items, dtype, true)}
                                         : stacked(items, in[0].shape(), dtype, inner_rank);
  for (int64_t i = 0; i < ragged_rank; ++i) out[i] = vector_tensor(whole.splits[i]);
  out[ragged_rank] = whole.values;
}

}  // namespace thaw::ops
