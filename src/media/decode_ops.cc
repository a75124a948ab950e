#include "media/decode_ops.h"

#include <algorithm>

#include "io/byte_reader.h"
#include "media/picture.h"

namespace thaw::media {
namespace {

void check_one_file(const Type& type) {
  require(type.dtype == DType::String && (!type.has_rank() || type.has_rank(0)),
          "expected one string with the bytes of a file, but got {}", type);
}

struct Recording {
  int64_t channels = 0;
  int32_t sample_rate = 0;
  std::string_view samples;
};

Recording parse_wav(std::string_view bytes) {
  require(bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WAVE", "not a WAV file");
  io::ByteReader file(bytes.substr(12));
  Recording recording;
  while (true) {
    require(file.rest().size() >= 8, "the WAV file has no samples");
    const std::string_view name = file.take(4);
    const auto size = file.fixed<std::uint32_t>();
    require(size <= file.rest().size(), "the WAV file is truncated");
    io::ByteReader chunk(file.take(size));
    if (name == "data") {
      require(recording.channels > 0, "the WAV file has no channels");
      recording.samples = chunk.rest();
      return recording;
    }
    if (name == "fmt ") {
      const auto encoding = chunk.fixed<std::uint16_t>();
      recording.channels = chunk.fixed<std::uint16_t>();
      recording.sample_rate = chunk.fixed<int32_t>();
      chunk.take(6);  // Bytes a second and a frame, which follow from the rest.
      require(encoding == 1 && chunk.fixed<std::uint16_t>() == 16, "only WAV files of 16-bit PCM can be decoded");
    }
    if (size % 2 != 0 && file.rest().starts_with('\0')) file.take(1);
  }
}

}  // namespace

OutputTypes DecodePicture::infer(const Operands& in) const {
  check_one_file(in[0]);
  require(channels >= 0 && channels <= 4, "a picture cannot have {} channels", channels);
  return {Type::of(dtype, Shape{-1, -1, channels == 0 ? -1 : channels})};
}

void DecodePicture::evaluate(Inputs in, Outputs out) const {
  const std::string& bytes = *in[0].data<std::string>();
  const bool deep = dtype != DType::UInt8 && picture_format(bytes) == PictureFormat::Png;
  const PictureOptions options{.channels = channels,
                               .dtype = deep ? DType::UInt16 : DType::UInt8,
                               .alpha_at_file_depth = true,
                               .raw_bmp = true,
                               .fast_dct = fast_dct,
                               .fancy_upsampling = fancy_upsampling,
                               .shrink = shrink};
  out[0] = converted(decode_picture(bytes, options), dtype);
  if (dtype == DType::Float32) {
    for (float& sample : out[0].values<float>()) sample *= deep ? 1.0F / 65535 : 1.0F / 255;
  } else if (dtype == DType::UInt16 && !deep) {
    for (std::uint16_t& sample : out[0].values<std::uint16_t>()) sample *= 256;
  }
}

OutputTypes DecodeWav::infer(const Operands& in) const {
  check_one_file(in[0]);
  require(channels >= -1 && samples >= -1, "cannot decode {} samples of {} channels", samples, channels);
  return {Type::of(DType::Float32, Shape{samples, channels}), Type::of(DType::Int32, Shape{})};
}

void DecodeWav::evaluate(Inputs in, Outputs out) const {
  const Recording recording = parse_wav(*in[0].data<std::string>());
  const int64_t frame_size = 2 * recording.channels;
  const int64_t frames = std::ssize(recording.samples) / frame_size;
  if (!out[0].has_value()) {
    out[0] = Tensor(DType::Float32, {samples < 0 ? frames : samples, channels < 0 ? recording.channels : channels});
  }
  const int64_t width = out[0].shape()[1];
  const std::span<float> wave = out[0].values<float>();
  std::ranges::fill(wave, 0);
  for (int64_t i = 0; i < out[0].size() && i / width < frames; ++i) {
    const int64_t offset = i / width * frame_size + 2 * std::min(i % width, recording.channels - 1);
    wave[i] = io::ByteReader(recording.samples.substr(offset)).fixed<std::int16_t>() / 32768.0F;
  }
  *out[1].data<int32_t>() = recording.sample_rate;
}

OutputTypes DecodeRaw::infer(const Operands& in) const {
  require(in[0].dtype == DType::String && is_plain(dtype), "cannot read {} as {}", in[0], dtype);
  Type result = in[0].with_dtype(dtype);
  if (result.dims) result.dims->push_back(Dim::unknown());
  return {result};
}

void DecodeRaw::evaluate(Inputs in, Outputs out) const {
  const std::span<const std::string> strings = in[0].values<std::string>();
  const size_t length = strings.empty() ? 0 : strings[0].size();
  const size_t size = element_size(dtype);
  require(length % size == 0, "{} bytes are no whole number of {}", length, dtype);
  Shape shape = in[0].shape();
  shape.push_back(length / size);
  Tensor numbers = uninitialized(dtype == DType::Bool ? DType::UInt8 : dtype, shape);
  auto* target = reinterpret_cast<char*>(numbers.bytes().data());
  for (const std::string& string : strings) {
    require(string.size() == length, "the strings differ in length: {} and {} bytes", length, string.size());
    target += string.copy(target, length);
  }
  if (big_endian) io::swap_bytes(numbers);
  out[0] = converted(numbers, dtype);
}

}  // namespace thaw::media
