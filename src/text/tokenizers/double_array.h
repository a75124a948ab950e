#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace thaw::tokenizers {

/// A trie in the format of Darts-clone, as SentencePiece and tensorflow-text store theirs. It reads nothing outside its
/// units, whatever they hold.
class DoubleArray {
 public:
  using Node = std::uint32_t;
  static constexpr Node kRoot = 0;

  explicit DoubleArray(std::span<const std::uint32_t> units) : units_(units) {}

  /// Follows all the bytes, or stays and returns false.
  bool advance(Node& node, std::string_view bytes) const {
    Node reached = node;
    if (reached >= units_.size()) return false;
    for (const unsigned char byte : bytes) {
      reached = base(reached) ^ byte;
      if (reached >= units_.size() || (units_[reached] & (kValueBit | 0xFF)) != byte) return false;
    }
    node = reached;
    return true;
  }

  std::optional<std::uint32_t> value(Node node) const {
    if (node >= units_.size() || !has_value(node) || base(node) >= units_.size()) return std::nullopt;
    return units_[base(node)] & ~kValueBit;
  }

  /// Calls `take(length, value)` for each key that `text` starts with, the shortest first. Returns the steps it took.
  template <class Take>
  size_t for_each_prefix(std::string_view text, const Take& take) const {
    Node node = kRoot;
    size_t length = 0;
    while (length < text.size() && advance(node, {&text[length], 1})) {
      ++length;
      if (const auto found = value(node)) take(length, *found);
    }
    return length + 1;
  }

 private:
  static constexpr std::uint32_t kValueBit = 1U << 31;

  bool has_value(Node node) const { return (units_[node] & 0x100) != 0; }
  /// A node's value lies here, and each child at this xor its byte.
  Node base(Node node) const { return node ^ (units_[node] >> 10 << (units_[node] & 0x200 ? 8 : 0)); }

  std::span<const std::uint32_t> units_;
};

}  // namespace thaw::tokenizers
