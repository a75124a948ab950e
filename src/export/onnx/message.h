#pragma once

#include <array>
#include <bit>

#include "export/bytes.h"

namespace thaw::exporting::onnx {

/// A protobuf message in wire format. Generated classes would hold a second copy of every weight, and then a third.
class Message {
 public:
  Message& integer(int field, int64_t value) {
    key(field, kVarint);
    varint(static_cast<std::uint64_t>(value));
    return *this;
  }
  Message& real(int field, float value) {
    key(field, kFixed32);
    const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    bytes_.append(std::string_view(bytes.data(), bytes.size()));
    return *this;
  }
  Message& string(int field, std::string_view value) { return delimited(field, value.size(), value); }
  Message& raw(int field, const Tensor& value) { return delimited(field, value.bytes().size(), value); }
  Message& message(int field, const Message& value) { return delimited(field, value.bytes_.size(), value.bytes_); }

  const Bytes& bytes() const { return bytes_; }

 private:
  static constexpr int kVarint = 0;
  static constexpr int kDelimited = 2;
  static constexpr int kFixed32 = 5;

  template <class Content>
  Message& delimited(int field, size_t size, const Content& content) {
    key(field, kDelimited);
    varint(size);
    bytes_.append(content);
    return *this;
  }
  void key(int field, int wire_type) { varint(field * 8 + wire_type); }
  void varint(std::uint64_t value) {
    std::string digits;
    for (; value >= 0x80; value >>= 7U) digits += static_cast<char>(value | 0x80U);
    bytes_.append(digits + static_cast<char>(value));
  }

  Bytes bytes_;
};

}  // namespace thaw::exporting::onnx
