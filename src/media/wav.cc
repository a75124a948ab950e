#include "media/wav.h"

#include <cstring>

#include "io/byte_reader.h"

namespace thaw::media {
namespace {

void read_format(io::ByteReader chunk, Recording& recording) {
  constexpr std::uint16_t kExtensible = 0xFFFE;
  recording.encoding = chunk.fixed<std::uint16_t>();
  recording.channels = chunk.fixed<std::uint16_t>();
  recording.sample_rate = chunk.fixed<int32_t>();
  chunk.take(6);  // Bytes a second and a frame, which follow from the rest.
  const int64_t bits = recording.bits = chunk.fixed<std::uint16_t>();
  if (recording.encoding == kExtensible) {
    chunk.take(8);  // The extension's size, the bits in use, and where the speakers stand.
    recording.encoding = chunk.fixed<std::uint16_t>();
  }
  const bool is_pcm = recording.encoding == Recording::kPcm && bits % 8 == 0 && bits >= 8 && bits <= 32;
  const bool is_float = recording.encoding == Recording::kFloat && (bits == 32 || bits == 64);
  require(is_pcm || is_float, ErrorKind::Unsupported,
          "this WAV file is compressed (encoding {}, {} bits). Save it as 16-bit PCM.", recording.encoding, bits);
}

}  // namespace

float Recording::sample(int64_t frame, int64_t channel) const {
  const int64_t size = bits / 8;
  io::ByteReader bytes(samples.substr((frame * channels + channel) * size, size));
  if (encoding == kFloat) return size == 4 ? bytes.fixed<float>() : static_cast<float>(bytes.fixed<double>());
  if (size == 1) return (bytes.fixed<std::uint8_t>() - 128) / 128.0F;
  int32_t high_bits = 0;
  std::memcpy(reinterpret_cast<char*>(&high_bits) + 4 - size, bytes.rest().data(), size);
  return static_cast<float>(high_bits) * 0x1p-31F;
}

bool is_wav(std::string_view head) {
  return head.size() >= 12 && head.starts_with("RIFF") && head.substr(8, 4) == "WAVE";
}

Recording parse_wav(std::string_view bytes) {
  // What a program writes that cannot go back to fill in the size.
  constexpr std::uint32_t kUnknownSize = 0xFFFFFFFF;
  require(is_wav(bytes), "not a WAV file");
  io::ByteReader file(bytes.substr(12));
  Recording recording;
  while (true) {
    require(file.rest().size() >= 8, "the WAV file has no samples");
    const std::string_view name = file.take(4);
    size_t size = file.fixed<std::uint32_t>();
    if (size == kUnknownSize && name == "data") size = file.rest().size();
    require(size <= file.rest().size(), "the WAV file is truncated");
    const std::string_view chunk = file.take(size);
    if (name == "data") {
      require(recording.channels > 0, "the WAV file has no channels");
      recording.samples = chunk;
      return recording;
    }
    if (name == "fmt ") read_format(io::ByteReader(chunk), recording);
    if (size % 2 != 0 && file.rest().starts_with('\0')) file.take(1);
  }
}

}  // namespace thaw::media
