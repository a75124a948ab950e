#include "ops/random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace thaw::ops {
namespace {

using Word = std::uint32_t;

Word low(std::uint64_t number) { return static_cast<Word>(number); }
Word high(std::uint64_t number) { return static_cast<Word>(number >> 32U); }

std::array<Word, 4> philox(std::uint64_t seed, std::uint64_t stream, std::uint64_t position) {
  std::array<Word, 4> words{low(position), high(position), low(stream), high(stream)};
  std::array<Word, 2> key{low(seed), high(seed)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ key[0], low(second), high(first) ^ words[3] ^ key[1], low(first)};
    key = {key[0] + 0x9E3779B9U, key[1] + 0xBB67AE85U};
  }
  return words;
}

/// In [0, 1), on a grid of 2^-23.
float to_uniform(Word word) { return std::bit_cast<float>(0x3F800000U | (word & 0x7FFFFFU)) - 1; }

void box_muller(float& first, float& second) {
  const float radius = std::sqrt(-2 * std::log(std::max(first, 1e-7F)));
  const auto angle = static_cast<float>(2 * std::numbers::pi * second);
  first = radius * std::sin(angle);
  second = radius * std::cos(angle);
}

}  // namespace

void Random::evaluate(Inputs /*in*/, Outputs out) const {
  constexpr int64_t kReservedForEachNumber = 256;
  const int64_t count = out[0].size();
  const std::uint64_t start = position->fetch_add(count * kReservedForEachNumber);
  for (int64_t i = 0; i < count; i += 4) {
    std::array<float, 4> numbers{};
    std::ranges::transform(philox(seed, stream, start + i / 4), numbers.begin(), to_uniform);
    if (distribution == Distribution::Normal) {
      box_muller(numbers[0], numbers[1]);
      box_muller(numbers[2], numbers[3]);
    }
    std::copy_n(numbers.begin(), std::min<int64_t>(4, count - i), out[0].data<float>() + i);
  }
}

}  // namespace thaw::ops
