#include "media/decode_ops.h"

#include <algorithm>

#include "io/byte_reader.h"
#include "media/codecs.h"
#include "media/picture.h"
#include "media/wav.h"
#include "ops/rules.h"

namespace thaw::media {
namespace {

void check_one_file(const Type& type) {
  require(type.dtype == DType::String && (!type.has_rank() || type.has_rank(0)),
          "expected one string with the bytes of a file, but got {}", type);
}

Tensor gif_frames(std::string_view bytes, const DecodePicture& op) {
  using enum DecodePicture::Frames;
  require(op.channels == 0 || op.channels == 3, "a GIF file has 3 channels, and cannot be read with {}", op.channels);
  Tensor film = decode_gif_frames(bytes, op.frames == First);
  if (op.frames == OfGif || op.frames == Always) return film;
  require(film.shape()[0] == 1, "the GIF file has {} frames, and this op takes one", film.shape()[0]);
  return film.reshaped(ops::part(film.shape(), 1));
}

}  // namespace

OutputTypes DecodePicture::infer(const Operands& in) const {
  check_one_file(in[0]);
  require(channels >= 0 && channels <= 4, "a picture cannot have {} channels", channels);
  if (frames == Frames::OfGif && (channels == 0 || channels == 3)) return {{dtype}};
  Shape shape(frames == Frames::Always ? 4 : 3, -1);
  if (channels > 0) shape.back() = channels;
  return {Type::of(dtype, shape)};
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
  Tensor pixels =
      picture_format(bytes) == PictureFormat::Gif ? gif_frames(bytes, *this) : decode_picture(bytes, options);
  if (frames == Frames::Always && pixels.rank() == 3) pixels = pixels.reshaped(ops::joined({1}, pixels.shape()));
  out[0] = converted(pixels, dtype);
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
  require(recording.encoding == Recording::kPcm && recording.bits == 16, "only WAV files of 16-bit PCM can be decoded");
  const int64_t frames = recording.frames();
  if (!out[0].has_value()) {
    out[0] = Tensor(DType::Float32, {samples < 0 ? frames : samples, channels < 0 ? recording.channels : channels});
  }
  const int64_t width = out[0].shape()[1];
  const std::span<float> wave = out[0].values<float>();
  std::ranges::fill(wave, 0);
  for (int64_t i = 0; i < out[0].size() && i / width < frames; ++i)
    wave[i] = recording.sample(i / width, std::min(i % width, recording.channels - 1));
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
