#pragma once

// Ops whose input is a string that holds the bytes of a file.

#include "graph/op.h"

namespace thaw::media {

/// A JPEG, PNG, BMP or GIF file -> [height, width, channels], as uint8, uint16, or float32 from 0 to 1.
struct DecodePicture {
  enum class Frames : std::uint8_t {
    Single,  ///< An animation is refused.
    First,
    OfGif,   ///< A GIF file has an axis of frames in front.
    Always,  ///< Any file has.
  };
  static constexpr std::string_view kName = "DecodePicture";
  DType dtype = DType::UInt8;
  // These are explained in media/picture.h.
  int channels = 0;
  bool fast_dct = true;
  bool fancy_upsampling = true;
  int shrink = 1;
  Frames frames = Frames::Single;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const DecodePicture&) const = default;
};

/// A 16-bit PCM WAV file -> (float32[samples, channels] from -1 to 1, the sample rate).
struct DecodeWav {
  static constexpr std::string_view kName = "DecodeWav";
  /// -1 takes the file's number. Otherwise the last channel is repeated, and the samples are padded with silence.
  int64_t channels = -1;
  int64_t samples = -1;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const DecodeWav&) const = default;
};

/// Strings of one length -> the numbers that their bytes spell, along a new last axis.
struct DecodeRaw {
  static constexpr std::string_view kName = "DecodeRaw";
  static constexpr bool kTakesHalves = true;
  DType dtype = DType::UInt8;
  bool big_endian = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const DecodeRaw&) const = default;
};

}  // namespace thaw::media
