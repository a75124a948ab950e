#include "ops/random.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace thaw::ops {
namespace {

using Word = std::uint32_t;
using Wide = std::uint64_t;

Word low(Wide number) { return static_cast<Word>(number); }
Word high(Wide number) { return static_cast<Word>(number >> 32U); }
Wide joined(Word high, Word low) { return Wide{high} << 32U | low; }

/// The words of one sequence, from a position on. Each position has four.
class Philox {
 public:
  Philox(Wide seed, Wide stream, Wide position) : seed_(seed), stream_(stream), position_(position) {}

  static Philox from_entropy() {
    std::array<Wide, 2> entropy{};
    require(getentropy(entropy.data(), sizeof(entropy)) == 0, "the system gives no random numbers");
    return {entropy[0], entropy[1], 0};
  }

  Word next() {
    if (used_ == words_.size()) refill();
    return words_[used_++];
  }

 private:
  void refill() {
    words_ = {low(position_), high(position_), low(stream_), high(stream_)};
    std::array<Word, 2> key{low(seed_), high(seed_)};
    for (int round = 0; round < 10; ++round) {
      const Wide first = Wide{0xD2511F53} * words_[0];
      const Wide second = Wide{0xCD9E8D57} * words_[2];
      words_ = {high(second) ^ words_[1] ^ key[0], low(second), high(first) ^ words_[3] ^ key[1], low(first)};
      key = {key[0] + 0x9E3779B9U, key[1] + 0xBB67AE85U};
    }
    ++position_;
    used_ = 0;
  }

  Wide seed_;
  Wide stream_;
  Wide position_;
  std::array<Word, 4> words_{};
  size_t used_ = words_.size();
};

/// In [0, 1), on the grid of a float that has this many bits of mantissa.
template <class T>
T fraction(Philox& words, int bits = std::numeric_limits<T>::digits - 1) {
  Wide drawn = words.next();
  if constexpr (std::is_same_v<T, double>) drawn = joined(low(drawn), words.next());
  const Wide steps = Wide{1} << bits;
  return static_cast<T>(drawn % steps) / static_cast<T>(steps);
}

/// Box and Muller's method, which gives two at a time.
template <class T>
void fill_normal(Philox& words, std::span<T> numbers) {
  for (size_t i = 0; i < numbers.size(); i += 2) {
    const T radius = std::sqrt(-2 * std::log(std::max(fraction<T>(words), static_cast<T>(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * fraction<T>(words));
    numbers[i] = radius * std::sin(angle);
    if (i + 1 < numbers.size()) numbers[i + 1] = radius * std::cos(angle);
  }
}

void fill_floats(Philox& words, Random::Distribution distribution, Tensor& out) {
  Tensor wide = is_half(out.dtype()) ? uninitialized(DType::Float32, out.shape()) : out;
  dispatch(kFloats, wide.dtype(), [&]<class T>() {
    if (distribution == Random::Distribution::Normal) return fill_normal(words, wide.values<T>());
    int bits = std::numeric_limits<T>::digits - 1;
    if (is_half(out.dtype())) bits = out.dtype() == DType::Float16 ? 10 : 7;
    std::ranges::generate(wide.values<T>(), [&] { return fraction<T>(words, bits); });
  });
  if (is_half(out.dtype())) convert(wide, out);
}

void fill_integers(Philox& words, int64_t lowest, int64_t limit, Tensor& out) {
  require(lowest < limit, "there is no integer from {} up to {}", lowest, limit);
  const Wide range = static_cast<Wide>(limit) - static_cast<Wide>(lowest);
  dispatch(kIndices, out.dtype(), [&]<class T>() {
    std::ranges::generate(out.values<T>(), [&] {
      Wide drawn = words.next();
      if constexpr (sizeof(T) == sizeof(Wide)) drawn = joined(words.next(), low(drawn));
      return static_cast<T>(static_cast<Wide>(lowest) + drawn % range);
    });
  });
}

}  // namespace

OutputTypes Random::infer(const Operands& in) const {
  const bool has_range = is_index(dtype) && distribution == Distribution::Uniform && in.size() == 3;
  require(has_range ? in[1].dtype == dtype && in[2].dtype == dtype : is_float(dtype), "{} cannot be drawn so", dtype);
  return {{dtype, in.sizes(0)}};
}

void Random::evaluate(Inputs in, Outputs out) const {
  Positions start;
  draw(in, out[0], start);
}

void Random::draw(Inputs in, Tensor& out, Positions& positions) const {
  constexpr Wide kReservedForEachNumber = 256;
  if (out.size() == 0) return;
  const bool is_seeded = seed != 0 || stream != 0;
  Philox words = is_seeded ? Philox(seed, stream, positions[id]) : Philox::from_entropy();
  if (is_seeded) positions[id] += out.size() * kReservedForEachNumber;
  if (is_float(dtype)) return fill_floats(words, distribution, out);
  fill_integers(words, to_int(in[1]), to_int(in[2]), out);
}

}  // namespace thaw::ops
