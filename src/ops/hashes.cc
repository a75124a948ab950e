#include "ops/hashes.h"

#include <farmhash.h>

#include <bit>
#include <cstring>

#include "ops/rules.h"
#include "ops/string_kernels.h"

namespace thaw::ops {
namespace {

using std::uint64_t;

static_assert(std::endian::native == std::endian::little);

/// Removes up to eight bytes, and gives them as a little-endian number.
uint64_t take_word(std::string_view& bytes) {
  uint64_t word = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof(word)));
  return word;
}

uint64_t murmur_hash(std::string_view bytes) {
  constexpr uint64_t kSeed = 0xDECAFCAFFE;
  constexpr uint64_t kFactor = 0xC6A4A7935BD1E995;
  const auto fold = [](uint64_t word) { return word ^ (word >> 47); };
  uint64_t hash = kSeed ^ (bytes.size() * kFactor);
  while (bytes.size() >= sizeof(uint64_t)) hash = (hash ^ (fold(take_word(bytes) * kFactor) * kFactor)) * kFactor;
  if (!bytes.empty()) hash = (hash ^ take_word(bytes)) * kFactor;
  return fold(fold(hash) * kFactor);
}

class SipState {
 public:
  explicit SipState(const HashKey& key)
      : v_{key[0] ^ 0x736F6D6570736575, key[1] ^ 0x646F72616E646F6D, key[0] ^ 0x6C7967656E657261,
           key[1] ^ 0x7465646279746573} {}

  void absorb(uint64_t word) {
    v_[3] ^= word;
    mix(2);
    v_[0] ^= word;
  }

  uint64_t finish() {
    v_[2] ^= 0xFF;
    mix(4);
    return v_[0] ^ v_[1] ^ v_[2] ^ v_[3];
  }

 private:
  void mix(int rounds) {
    const auto add_rotate_xor = [this](int sum, int other, int bits) {
      v_[sum] += v_[other];
      v_[other] = std::rotl(v_[other], bits) ^ v_[sum];
    };
    for (int round = 0; round < rounds; ++round) {
      add_rotate_xor(0, 1, 13);
      v_[0] = std::rotl(v_[0], 32);
      add_rotate_xor(2, 3, 16);
      add_rotate_xor(0, 3, 21);
      add_rotate_xor(2, 1, 17);
      v_[2] = std::rotl(v_[2], 32);
    }
  }

  std::array<uint64_t, 4> v_;
};

uint64_t fingerprint(std::span<const std::byte> bytes) {
  count_work(1 + std::ssize(bytes) / 8);
  return util::Fingerprint64(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

uint64_t fingerprint(std::span<const std::string> strings) {
  std::vector<uint64_t> hashes;
  for (const std::string& text : strings) hashes.push_back(fingerprint(std::as_bytes(std::span(text))));
  return hashes.size() == 1 ? hashes[0] : fingerprint(std::as_bytes(std::span(hashes)));
}

}  // namespace

uint64_t sip_hash(const HashKey& key, std::string_view bytes) {
  const uint64_t length = bytes.size();
  SipState state(key);
  while (bytes.size() >= sizeof(uint64_t)) state.absorb(take_word(bytes));
  state.absorb(take_word(bytes) | (length << 56));
  return state.finish();
}

void HashStrings::evaluate(Inputs in, Outputs out) const {
  map_strings<uint64_t>(
      in, out, [&](const std::string& text) { return kind == Kind::Sip ? sip_hash(key, text) : murmur_hash(text); });
}

OutputTypes FingerprintRows::infer(const Operands& in) {
  require(in[0].dtype != DType::List, "a list has no fingerprint");
  require_rank_at_least(in[0], 1);
  return {{DType::UInt8, Dims{in[0].dim(0), 8}}};
}

void FingerprintRows::evaluate(Inputs in, Outputs out) {
  const size_t rows = in[0].shape()[0];
  const auto hash_rows = [&](auto all) {
    const size_t width = all.size() / rows;
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t hash = fingerprint(all.subspan(row * width, width));
      std::memcpy(out[0].data<std::uint8_t>() + row * sizeof(hash), &hash, sizeof(hash));
    }
  };
  in[0].dtype() == DType::String ? hash_rows(in[0].values<std::string>()) : hash_rows(in[0].bytes());
}

}  // namespace thaw::ops
