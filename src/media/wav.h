#pragma once

#include <cstdint>
#include <string_view>

#include "thaw/tensor.h"

namespace thaw::media {

/// A WAV file, whose bytes it refers to.
struct Recording {
  static constexpr std::uint16_t kPcm = 1;
  static constexpr std::uint16_t kFloat = 3;

  std::uint16_t encoding = 0;
  std::int64_t bits = 0;
  std::int64_t channels = 0;
  std::int32_t sample_rate = 0;
  std::string_view samples;

  std::int64_t frames() const { return std::ssize(samples) / (bits / 8 * channels); }
  /// From -1 to 1.
  float sample(std::int64_t frame, std::int64_t channel) const;
};

bool is_wav(std::string_view head);

/// Takes PCM of 8 to 32 bits, and floats.
Recording parse_wav(std::string_view bytes);

}  // namespace thaw::media
