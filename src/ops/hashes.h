#pragma once

#include <array>
#include <string_view>

#include "graph/op.h"

namespace thaw::ops {

using HashKey = std::array<std::uint64_t, 2>;

/// SipHash-2-4.
std::uint64_t sip_hash(const HashKey& key, std::string_view bytes);

/// A uint64 for each string. FarmHash is in MeasureStrings.
struct HashStrings {
  enum class Kind : std::uint8_t {
    Murmur,  ///< MurmurHash64A, with TensorFlow's seed.
    Sip,
  };
  static constexpr std::string_view kName = "HashStrings";
  Kind kind;
  HashKey key{};

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::UInt64)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const HashStrings&) const = default;
};

/// x[n, ...] -> uint8[n, 8]: the FarmHash of each row's bytes, or of the hashes of its strings where it has several.
struct FingerprintRows {
  static constexpr std::string_view kName = "FingerprintRows";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
