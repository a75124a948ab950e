#include <numbers>

#include "frontends/keras/layers/common.h"
#include "ops/movement.h"
#include "ops/spectral.h"

namespace thaw::keras {
namespace {

/// 0, 1, ..., count - 1 in float64, in which windows and filters are worked out.
Expr ramp(Expr beside, int64_t count) { return cast(range_to(beside.integer(count)), DType::Float64); }

Expr pad_last(Expr x, int64_t before, int64_t after, ops::Pad::Mode mode = ops::Pad::Mode::Constant) {
  Ints amounts(2 * known_rank(x));
  require(!amounts.empty(), "its input cannot be a scalar");
  amounts[amounts.size() - 2] = before;
  amounts.back() = after;
  return emit(ops::Pad{mode}, {x, x.with(Tensor({known_rank(x), 2}, amounts))});
}

/// Periodic as TensorFlow's, which is so only for an even length.
Expr window_in_frame(Context& c, Expr x, int64_t frame) {
  const int64_t length = c.count("sequence_length", frame);
  require(length <= frame, "its window is longer than its transform");
  if (c.option("window").is_null()) return x.scalar(1);
  const std::string name = c.word("window");
  require(name == "hann" || name == "hamming", ErrorKind::Unsupported, "the window '{}' is not supported", name);
  const double level = name == "hann" ? 0.5 : 0.54;
  const double step = 2 * std::numbers::pi / static_cast<double>(std::max<int64_t>(length - length % 2, 1));
  const Expr window = length == 1 ? ramp(x, 1) + 1 : level - unary(Cos, ramp(x, length) * step) * (1 - level);
  return cast(pad_last(window, (frame - length) / 2, (frame - length + 1) / 2), x.dtype());
}

/// [bins, bands] of triangles whose corners are evenly spaced in mels. The first bin is left out.
Expr mel_filters(Context& c, Expr x, int64_t bins) {
  const auto mels = [](Expr hertz) { return unary(Log1p, hertz / 700) * 1127; };
  const int64_t bands = c.count("num_mel_bins", 128);
  const double nyquist = c.real("sampling_rate", 16000) / 2;
  const Expr numbers = ramp(x, bins);
  const Expr lowest = mels(numbers.scalar(c.real("min_freq", 20)));
  const Expr spacing = (mels(numbers.scalar(c.real("max_freq", nyquist))) - lowest) / static_cast<double>(bands + 1);
  const Expr places = (mels(numbers * (nyquist / static_cast<double>(bins - 1))) - lowest) / spacing;
  const Expr filters = relu(1 - unary(Abs, expand_dims(places, 1) - (ramp(x, bands) + 1)));
  return cast(select(expand_dims(binary(Greater, numbers, 0), 1), filters, 0), x.dtype());
}

Results mel_spectrogram(Context& c) {
  const int64_t frame = c.count("fft_length", 2048);
  const auto stride = static_cast<double>(c.count("sequence_stride", 512));
  const Expr x = pad_last(c.real_input(), frame / 2, frame / 2, ops::Pad::Mode::Reflect);
  const Expr starts = range_to((dim_of(x, -1) - static_cast<double>(frame)) / stride + 1) * stride;
  const Expr frames = gather(x, expand_dims(starts, 1) + range_to(x.integer(frame)), known_rank(x) - 1);
  const Expr spectrum = emit(ops::Fft{.real = true}, {frames * window_in_frame(c, x, frame), x.ints({frame})});
  Expr y = matmul(binary(Pow, unary(Abs, spectrum), c.real("mag_exp", 2)), mel_filters(c, x, frame / 2 + 1));

  const double least = c.real("min_power", 1e-10);
  const double reference = std::max(std::abs(c.real("ref_power", 1)), least);
  const double range = c.real("top_db", 80);
  Ints axes = iota(known_rank(y));
  if (c.flag("power_to_db", true)) {
    y = unary(Log, binary(Maximum, y, least) / reference) * (10 / std::numbers::ln10);
    y = binary(Maximum, y, reduce(Reduction::Max, y, axes) - range);
  }
  std::iter_swap(axes.end() - 1, axes.end() - 2);
  return transpose(y, axes);
}

/// [lines, frames, bins] from [lines, samples, 1]. The window and the scaling are part of the kernels.
Expr spectrum_by_mode(Context& c, Expr lines) {
  const std::string mode = c.word("mode", "log");
  ops::Window window = ops::Window::plain(1);
  const int64_t length = c.count("frame_length", 256);
  window.strides = {c.count("frame_step", std::max<int64_t>(length / 2, 1))};
  window.same = c.word("padding", "valid") == "same";
  const Expr first = convolve(lines, c.weight(Shape{length, 1, -1}), window);
  if (mode == "real" || mode == "imag") return first;
  const Expr second = convolve(lines, c.weight(Shape{length, 1, -1}), window);
  if (mode == "angle") return binary(Atan2, second, first);
  if (mode == "stft") return concat({first, second}, -1);
  const Expr power = unary(Square, first) + unary(Square, second);
  if (mode == "psd") return power + pad_last(slice_axis(power, 2, power.integer(1), power.integer(-1)), 1, 1);
  const Expr magnitude = unary(Sqrt, binary(Maximum, power, kEpsilon));
  require(mode == "magnitude" || mode == "log", ErrorKind::Unsupported, "the mode '{}' is not supported", mode);
  return mode == "log" ? unary(Log, magnitude) : magnitude;
}

Results stft_spectrogram(Context& c) {
  c.ignore({"fft_length", "window", "periodic", "scaling"});
  const bool channels_first = is_channels_first(c);
  const Expr x = channels_first ? c.real_input() : transpose(c.real_input(), {0, 2, 1});
  const Expr lines = spectrum_by_mode(c, reshape(x, concat({x.ints({-1}), slice(shape_of(x), 2), x.ints({1})}, 0)));
  // [batch, channels, frames, bins]
  const Expr y = reshape(lines, concat({slice(shape_of(x), 0, 2), slice(shape_of(lines), 1)}, 0));
  if (c.flag("expand_dims", false)) return channels_first ? y : transpose(y, {0, 2, 3, 1});
  const Expr joined =
      reshape(transpose(y, {0, 2, 1, 3}), stack({dim_of(y, 0), dim_of(y, 2), dim_of(y, 1) * dim_of(y, 3)}));
  return channels_first ? transpose(joined, {0, 2, 1}) : joined;
}

WeightCount stft_weights(const Json& config) {
  return {config["mode"].is("real") || config["mode"].is("imag") ? 1 : 2};
}

}  // namespace

void add_audio_layers(Table& table) {
  table.begin("Preprocessing");
  table.add("MelSpectrogram", mel_spectrogram);
  table.add("STFTSpectrogram", {stft_spectrogram, stft_weights});
}

}  // namespace thaw::keras
