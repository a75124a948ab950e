#include "frontends/keras/hdf5/header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>

namespace thaw::keras::hdf5 {
namespace {

/// How the messages of a header are laid out, and where the first ones are.
struct Prefix {
  bool is_new = false;
  /// Between a message's flags and its body.
  uint64_t padding = 0;
  uint64_t size = 0;
  uint64_t first_block_size = 0;
};

Prefix read_prefix(Fields fields) {
  const std::string_view start = fields.take(4);
  if (start[0] == 1) return {.padding = 3, .size = 16, .first_block_size = fields.skip(4).number(4)};
  expect(start == "OHDR" && fields.number(1) == 2, "an object's header");
  enum : std::uint8_t { kSizeWidth = 3, kHasOrder = 4, kHasThresholds = 16, kHasTimes = 32 };
  const uint64_t flags = fields.number(1);
  fields.skip((flags & kHasTimes ? 16 : 0) + (flags & kHasThresholds ? 4 : 0));
  const uint64_t first_block_size = fields.number(1U << (flags & kSizeWidth));
  return {true, flags & kHasOrder ? 2U : 0U, fields.position(), first_block_size};
}

std::optional<DType> float_dtype(uint64_t size, uint64_t exponent_bits, uint64_t mantissa_bits) {
  if (size == 4 && exponent_bits == 8 && mantissa_bits == 23) return DType::Float32;
  if (size == 8 && exponent_bits == 11 && mantissa_bits == 52) return DType::Float64;
  if (size == 2 && exponent_bits == 5 && mantissa_bits == 10) return DType::Float16;
  if (size == 2 && exponent_bits == 8 && mantissa_bits == 7) return DType::BFloat16;
  return std::nullopt;
}

std::optional<DType> integer_dtype(uint64_t size, bool is_signed) {
  using enum DType;
  constexpr std::array kSigned{Int8, Int16, Int32, Int64};
  constexpr std::array kUnsigned{UInt8, UInt16, UInt32, UInt64};
  if (!std::has_single_bit(size) || size > 8) return std::nullopt;
  return (is_signed ? kSigned : kUnsigned)[std::countr_zero(size)];
}

}  // namespace

Header::Header(Reader& reader, Address address) {
  constexpr uint64_t kLongestPrefix = 34;
  constexpr uint64_t kIsShared = 2;
  constexpr size_t kMostMessages = 0xFFFF;
  const Prefix prefix = read_prefix(reader.at_most(address, kLongestPrefix));
  const uint64_t type_bytes = prefix.is_new ? 1 : 2;
  std::deque<Fields> blocks;
  for (blocks.push_back(reader.at(address + prefix.size, prefix.first_block_size)); !blocks.empty();
       blocks.pop_front()) {
    Fields& block = blocks.front();
    while (block.left() >= type_bytes + 3 + prefix.padding) {
      expect(messages_.size() < kMostMessages, "an object's header");
      const auto type = static_cast<MessageType>(block.number(type_bytes));
      const uint64_t size = block.number(2);
      const bool is_shared = (block.number(1) & kIsShared) != 0;
      messages_.push_back({type, is_shared, block.skip(prefix.padding).record(size)});
      if (type != MessageType::Continuation) continue;
      Fields& pointer = messages_.back().body;
      const Address next_address = pointer.address();
      Fields next = reader.at(next_address, pointer.length());
      if (prefix.is_new) next.signature("OCHK");
      blocks.push_back(next.record(next.left() - (prefix.is_new ? 4 : 0)));  // Less its checksum.
    }
  }
}

std::vector<Fields> Header::all(MessageType type) const {
  std::vector<Fields> bodies;
  for (const Message& message : messages_) {
    if (message.type != type) continue;
    require(!message.is_shared, ErrorKind::Unsupported, "HDF5's shared messages and named types are not supported");
    bodies.push_back(message.body);
  }
  return bodies;
}

std::optional<Fields> Header::find(MessageType type) const {
  std::vector<Fields> bodies = all(type);
  return bodies.empty() ? std::nullopt : std::optional(std::move(bodies[0]));
}

Fields Header::get(MessageType type) const {
  std::vector<Fields> bodies = all(type);
  expect(bodies.size() == 1, "a dataset's header");
  return std::move(bodies[0]);
}

Dataspace::Dataspace(Fields message) {
  constexpr uint64_t kMostRank = 32;
  constexpr uint64_t kEmpty = 2;
  const uint64_t version = message.number(1);
  const uint64_t rank = message.number(1);
  const bool has_limits = (message.number(1) & 1U) != 0;
  expect((version == 1 || version == 2) && rank <= kMostRank, "a dataset's shape");
  const bool is_empty = version == 2 && message.number(1) == kEmpty;
  if (version == 1) message.skip(5);
  for (uint64_t i = 0; i < rank; ++i) shape.push_back(static_cast<int64_t>(message.length()));
  for (const int64_t size : shape) {
    const uint64_t limit = has_limits ? message.length() : size;
    most.push_back(limit >= 0xFFFFFFFFU && limit != static_cast<uint64_t>(size) ? -1 : static_cast<int64_t>(limit));
    expect(size >= 0 && size <= kMostElements && (most.back() < 0 || most.back() >= size), "a dataset's shape");
  }
  if (is_empty) shape = most = {0};
}

Datatype::Datatype(Fields message) {
  enum : std::uint8_t { kInteger = 0, kFloat = 1, kString = 3, kOpaque = 5, kEnum = 8, kVariable = 9 };
  enum : std::uint8_t { kBigEndian = 1, kSigned = 8 };
  const uint64_t type_class = message.number(1) & 0xFU;
  const uint64_t bits = message.number(3);
  size = message.number(4);
  std::optional<DType> number;
  if (type_class == kInteger || type_class == kFloat) {
    is_big_endian = (bits & kBigEndian) != 0;
    const bool uses_all_bits = message.number(2) == 0 && message.number(2) == 8 * size;
    if (uses_all_bits && type_class == kInteger) number = integer_dtype(size, (bits & kSigned) != 0);
    if (uses_all_bits && type_class == kFloat) {
      const uint64_t exponent_bits = message.skip(1).number(1);
      number = float_dtype(size, exponent_bits, message.skip(1).number(1));
    }
  }
  // That is how h5py stores NumPy's bool and Keras's bfloat16.
  if (type_class == kEnum && size == 1) number = DType::Bool;
  if (type_class == kOpaque && size == 2) number = DType::BFloat16;
  if (number) {
    kind = Kind::Number;
    dtype = *number;
  }
  if (type_class == kString && size > 0) kind = Kind::FixedString;
  if (type_class == kVariable && (bits & 0xFU) == 1) kind = Kind::VariableString;
}

}  // namespace thaw::keras::hdf5
