#include "ops/hash_table.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/work_meter.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

int64_t row_size(const Tensor& rows) { return element_count(rows.shape(), 1, rows.rank()); }

/// A tensor's elements in groups of `width`, each of which is a key.
class Keys {
 public:
  Keys(const Tensor& tensor, int64_t width) : tensor_(tensor), width_(width) {
    require(width > 0 && tensor.size() % width == 0, "{} holds no whole keys of {} elements", tensor, width);
  }

  int64_t count() const { return tensor_.size() / width_; }

  size_t hash(int64_t key) const {
    size_t hash = 0;
    for (int64_t i = 0; i < width_; ++i) hash = hash * 31 + std::hash<std::string_view>()(bytes(key * width_ + i));
    return hash;
  }

  bool equal(int64_t key, const Keys& other, int64_t its_key) const {
    for (int64_t i = 0; i < width_; ++i) {
      if (bytes(key * width_ + i) != other.bytes(its_key * width_ + i)) return false;
    }
    return true;
  }

  int64_t work(int64_t key) const { return width_ + std::ssize(bytes(key * width_)) / 8; }

 private:
  std::string_view bytes(int64_t element) const {
    if (tensor_.dtype() == DType::String) return tensor_.data<std::string>()[element];
    const size_t size = tensor_.dtype() == DType::Int32 ? 4 : 8;
    return {reinterpret_cast<const char*>(tensor_.bytes().data()) + element * size, size};
  }

  const Tensor& tensor_;
  int64_t width_;
};

/// Open addressing, with at least half of the slots free.
class Index {
 public:
  Index(const Tensor& slots, const Tensor& keys) : slots_(slots.values<int64_t>()), keys_(keys, row_size(keys)) {}

  /// The slot that has the key, or else the free one where it belongs.
  size_t slot_of(const Keys& wanted, int64_t key) {
    const size_t mask = slots_.size() - 2;
    for (size_t at = wanted.hash(key);; ++at) {
      meter_.count(wanted.work(key));
      const int64_t row = slots_[1 + (at & mask)];
      if (row == 0 || keys_.equal(row - 1, wanted, key)) return 1 + (at & mask);
    }
  }

  /// -1 for a key that is not there.
  int64_t row_of(const Keys& wanted, int64_t key) { return slots_[slot_of(wanted, key)] - 1; }

 private:
  std::span<const int64_t> slots_;
  Keys keys_;
  WorkMeter meter_;
};

Tensor with_rows(const Tensor& like, int64_t rows) { return {like.dtype(), joined({rows}, part(like.shape(), 1))}; }

/// Fills a new table, which has room for so many entries.
class TableWriter {
 public:
  TableWriter(const Tensor& keys_like, const Tensor& values_like, int64_t room)
      : slots_(DType::Int64, {1 + static_cast<int64_t>(std::bit_ceil<std::uint64_t>(2 * room + 1))}),
        keys_(with_rows(keys_like, room)),
        values_(with_rows(values_like, room)),
        key_size_(row_size(keys_)),
        value_size_(row_size(values_)),
        index_(slots_, keys_) {}

  void put(const Tensor& keys, const Tensor& values, int64_t entry) {
    int64_t& row = slots_.data<int64_t>()[index_.slot_of(Keys(keys, key_size_), entry)];
    if (row == 0) {
      row = ++*slots_.data<int64_t>();
      copy_elements(keys, entry * key_size_, keys_, (row - 1) * key_size_, key_size_);
    }
    copy_elements(values, entry * value_size_, values_, (row - 1) * value_size_, value_size_);
  }

  void give(Outputs out) const {
    out[0] = slots_;
    out[1] = keys_;
    out[2] = values_;
  }

 private:
  Tensor slots_;
  Tensor keys_;
  Tensor values_;
  int64_t key_size_;
  int64_t value_size_;
  Index index_;
};

int64_t entries(Inputs table) { return *table[0].data<int64_t>(); }

void check_keys(const Operands& in) {
  require(in[1].dtype == DType::String || is_index(in[1].dtype), ErrorKind::Unsupported,
          "a table cannot have keys of {}", in[1].dtype);
  require(in[3].dtype == in[1].dtype, "the table has keys of {}, but is given {}", in[1].dtype, in[3]);
}

void check_values(const Operands& in) {
  require(in[4].dtype == in[2].dtype, "the table has values of {}, but is given {}", in[2].dtype, in[4]);
}

/// The number of rows is left to the kernel.
OutputTypes changed_table(const Operands& in) {
  OutputTypes types;
  for (size_t i = 0; i < 3; ++i) {
    Type& type = types.emplace_back(in[i].without_content());
    if (type.dims) type.dims->at(0) = Dim::unknown();
  }
  return types;
}

}  // namespace

LookupTable LookupTable::empty(DType key_dtype, const Shape& key_shape, DType value_dtype, const Shape& value_shape) {
  return LookupTable({Tensor(DType::Int64, {2}), Tensor(key_dtype, joined({0}, key_shape)),
                      Tensor(value_dtype, joined({0}, value_shape))});
}

LookupTable LookupTable::of(const Tensor& keys, const Tensor& values) {
  require(keys.size() == values.size(), "a table is given {} keys and {} values", keys.size(), values.size());
  require(keys.dtype() == DType::String || is_index(keys.dtype()), ErrorKind::Unsupported,
          "a table cannot have keys of {}", keys.dtype());
  std::vector<Tensor> parts = empty(keys.dtype(), {}, values.dtype(), {}).parts_;
  TableWriter writer(parts[1], parts[2], keys.size());
  for (int64_t entry = 0; entry < keys.size(); ++entry) writer.put(keys, values, entry);
  writer.give(parts);
  const int64_t count = *parts[0].data<int64_t>();
  if (count == keys.size()) return LookupTable(std::move(parts));

  const Tensor found = Op(TableFind{})(joined(parts, {keys, values.reshaped(keys.shape())}))[0];
  require(identical(found.reshaped(values.shape()), values), "a table is given two values for one key");
  for (Tensor& rows : std::span(parts).subspan(1)) {
    Tensor used = with_rows(rows, count);
    copy_elements(rows, 0, used, 0, count);
    rows = used;
  }
  return LookupTable(std::move(parts));
}

bool LookupTable::has_same_entries(const LookupTable& other) const {
  if (keys().dtype() != other.keys().dtype() || keys().size() != other.keys().size() ||
      values().dtype() != other.values().dtype())
    return false;
  const Keys wanted(other.keys(), 1);
  Index index(slots(), keys());
  for (int64_t key = 0; key < wanted.count(); ++key) {
    if (index.row_of(wanted, key) < 0) return false;
  }
  return identical(Op(TableFind{})(joined(parts_, {other.keys(), other.values()}))[0], other.values());
}

OutputTypes TableFind::infer(const Operands& in) {
  check_keys(in);
  check_values(in);
  if (!in[1].has_rank() || !in[2].has_rank() || !in[3].has_rank()) return {{in[2].dtype}};
  const int64_t batch_rank = in[3].rank() - (in[1].rank() - 1);
  require(batch_rank >= 0 && compatible(part(*in[3].partial_shape(), batch_rank), part(*in[1].partial_shape(), 1)),
          "{} are not keys of the table, which has {}", in[3], in[1]);
  return {{in[2].dtype, joined(part(*in[3].dims, 0, batch_rank), part(*in[2].dims, 1))}};
}

void TableFind::evaluate(Inputs in, Outputs out) {
  const Keys wanted(in[3], row_size(in[1]));
  const int64_t size = row_size(in[2]);
  const bool has_one_default = in[4].size() == size;
  require(has_one_default || in[4].size() == out[0].size(), "{} is no default for the values {}", in[4], out[0]);
  Index index(in[0], in[1]);
  for (int64_t key = 0; key < wanted.count(); ++key) {
    const int64_t row = index.row_of(wanted, key);
    copy_elements(row >= 0 ? in[2] : in[4],
                  size * (row >= 0          ? row
                          : has_one_default ? 0
                                            : key),
                  out[0], key * size, size);
  }
}

OutputTypes TableInsert::infer(const Operands& in) {
  check_keys(in);
  check_values(in);
  return changed_table(in);
}

void TableInsert::evaluate(Inputs in, Outputs out) {
  const Keys given(in[3], row_size(in[1]));
  require(in[4].size() == given.count() * row_size(in[2]), "{} are not the values for the keys {}", in[4], in[3]);
  Index index(in[0], in[1]);
  int64_t needed = entries(in);
  for (int64_t key = 0; key < given.count(); ++key) needed += index.row_of(given, key) < 0 ? 1 : 0;
  const int64_t room = in[1].shape()[0];
  TableWriter writer(in[1], in[2], needed <= room ? room : std::max(needed, 2 * room));
  for (int64_t entry = 0; entry < entries(in); ++entry) writer.put(in[1], in[2], entry);
  for (int64_t entry = 0; entry < given.count(); ++entry) writer.put(in[3], in[4], entry);
  writer.give(out);
}

OutputTypes TableRemove::infer(const Operands& in) {
  check_keys(in);
  return changed_table(in);
}

void TableRemove::evaluate(Inputs in, Outputs out) {
  const Keys unwanted(in[3], row_size(in[1]));
  Index index(in[0], in[1]);
  std::vector<bool> is_removed(entries(in));
  for (int64_t key = 0; key < unwanted.count(); ++key) {
    if (const int64_t row = index.row_of(unwanted, key); row >= 0) is_removed[row] = true;
  }
  TableWriter writer(in[1], in[2], in[1].shape()[0]);
  for (int64_t entry = 0; entry < entries(in); ++entry) {
    if (!is_removed[entry]) writer.put(in[1], in[2], entry);
  }
  writer.give(out);
}

}  // namespace thaw::ops
