#include "ops/random.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>

namespace thaw::ops {
namespace {

using Word = std::uint32_t;
using Wide = std::uint64_t;
using Distribution = Random::Distribution;

/// The positions that TensorFlow sets aside for each number, where it cannot tell how many it will take.
constexpr Wide kReservedForEachNumber = 256;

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

  Philox skipped(Wide positions) const {
    return {seed_, stream_ + (position_ + positions < positions ? 1 : 0), position_ + positions};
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
    if (++position_ == 0) ++stream_;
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

/// Each 16 bytes of numbers have a stretch of the sequence to themselves.
template <class T>
void fill_truncated_normal(const Philox& start, std::span<T> numbers) {
  constexpr size_t kGroup = 16 / sizeof(T);
  for (size_t first = 0; first < numbers.size(); first += kGroup) {
    Philox words = start.skipped(first * kReservedForEachNumber / 4);
    for (size_t i = first, end = std::min(first + kGroup, numbers.size()); i < end;) {
      std::array<T, 2> pair{};
      fill_normal<T>(words, pair);
      for (const T number : pair) {
        if (std::abs(number) < 2 && i < end) numbers[i++] = number;
      }
    }
  }
}

void fill_floats(Philox& words, Distribution distribution, Tensor& out) {
  Tensor wide = is_half(out.dtype()) ? uninitialized(DType::Float32, out.shape()) : out;
  dispatch(kFloats, wide.dtype(), [&]<class T>() {
    if (distribution == Distribution::Normal) return fill_normal(words, wide.values<T>());
    if (distribution == Distribution::TruncatedNormal) return fill_truncated_normal(words, wide.values<T>());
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

void fill_bits(Philox& words, Tensor& out) {
  for (size_t at = 0; at < out.bytes().size(); at += sizeof(Word)) {
    const Word word = words.next();
    std::memcpy(out.bytes().data() + at, &word, sizeof word);
  }
}

void fill_permutation(Philox& words, std::span<int64_t> order) {
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 0; i + 1 < order.size(); ++i) std::swap(order[i], order[i + words.next() % (order.size() - i)]);
}

/// `range` has the lowest and the limit of uniform integers.
void fill(Philox words, Distribution distribution, Inputs range, Tensor& out) {
  if (is_float(out.dtype())) return fill_floats(words, distribution, out);
  if (distribution == Distribution::Bits) return fill_bits(words, out);
  if (distribution == Distribution::Permutation) return fill_permutation(words, out.values<int64_t>());
  fill_integers(words, to_int(range[0]), to_int(range[1]), out);
}

OutputTypes drawn_type(Distribution distribution, DType dtype, const Operands& in, size_t range) {
  bool fits = is_float(dtype);
  if (distribution == Distribution::Bits) fits = is_integer(dtype) && element_size(dtype) >= sizeof(Word);
  if (distribution == Distribution::Permutation) fits = dtype == DType::Int64;
  if (in.size() > range)
    fits = distribution == Distribution::Uniform && is_index(dtype) && in[range].dtype == dtype &&
           in[range + 1].dtype == dtype;
  require(fits, "{} cannot be drawn so", dtype);
  return {{dtype, in.sizes(0)}};
}

}  // namespace

std::string_view Random::name() const {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"RandomUniform", "RandomNormal", "TruncatedNormal", "RandomBits", "RandomPermutation"});
  return kNames.at(static_cast<size_t>(distribution));
}

OutputTypes Random::infer(const Operands& in) const { return drawn_type(distribution, dtype, in, 1); }

void Random::evaluate(Inputs in, Outputs out) const {
  Positions start;
  draw(in, out[0], start);
}

void Random::draw(Inputs in, Tensor& out, Positions& positions) const {
  if (out.size() == 0) return;
  fill(is_seeded() ? Philox(seed, stream, positions[id]) : Philox::from_entropy(), distribution, in.from(1), out);
  if (!is_seeded()) return;
  positions[id] +=
      distribution == Distribution::Permutation ? ceil_div(out.size() - 1, 4) : out.size() * kReservedForEachNumber;
}

const Node* find_seeded_draw(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (node.is<Random>() && node.as<Random>()->is_seeded()) return &node;
    for (const auto& region : node.regions()) {
      if (const Node* found = find_seeded_draw(*region)) return found;
    }
  }
  return nullptr;
}

OutputTypes StatelessRandom::infer(const Operands& in) const { return drawn_type(distribution, dtype, in, 3); }

void StatelessRandom::evaluate(Inputs in, Outputs out) const {
  require(in[1].size() == 1 && in[2].size() >= 2, "{} and {} are no key and counter for Philox", in[1], in[2]);
  const Wide* counter = in[2].data<Wide>();
  fill({*in[1].data<Wide>(), counter[1], counter[0]}, distribution, in.from(3), out[0]);
}

}  // namespace thaw::ops
