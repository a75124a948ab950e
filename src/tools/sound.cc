#include "tools/sound.h"

#include <algorithm>

#include "core/tensor.h"
#include "media/wav.h"
#include "tools/text.h"

namespace thaw::tools {

Feed sound_feed(const TensorInfo& input, std::string_view bytes) {
  constexpr int64_t kMostChannels = 8;
  const media::Recording recording = media::parse_wav(bytes);
  Shape shape = input.shape.value_or(Shape{-1});
  const int64_t rank = std::ssize(shape);
  const bool has_channels = rank == 3 || (rank == 2 && shape[1] > 0 && shape[1] <= kMostChannels);
  const int64_t time_axis = rank - (has_channels ? 2 : 1);
  require(is_float(input.dtype) && rank >= 1 && rank <= 3 && (!has_channels || shape.back() <= kMostChannels),
          "input '{}' is {}, which is no waveform. A WAV file gives floats as [samples], [batch, samples] or either "
          "with channels last; thaw computes no spectrogram.",
          input.name, type_text(input));

  if (time_axis == 1) shape[0] = 1;
  if (has_channels && shape.back() < 0) shape.back() = recording.channels;
  if (shape[time_axis] < 0) shape[time_axis] = recording.frames();
  const int64_t channels = has_channels ? shape.back() : 1;
  const int64_t length = shape[time_axis];
  require(channels == 1 || recording.channels == 1 || channels == recording.channels,
          "it has {} channels, but input '{}' is {}", recording.channels, input.name, type_text(input));
  require(recording.frames() <= length,
          "it has {} samples at {} Hz, but input '{}' takes {}. Cut it, or resample it to the rate that the model was "
          "trained on.",
          recording.frames(), recording.sample_rate, input.name, length);

  Tensor wave(DType::Float32, shape);
  for (int64_t frame = 0; frame < recording.frames(); ++frame) {
    float* target = wave.data<float>() + frame * channels;
    if (channels == 1) {
      for (int64_t c = 0; c < recording.channels; ++c) *target += recording.sample(frame, c) / recording.channels;
    } else {
      for (int64_t c = 0; c < channels; ++c) target[c] = recording.sample(frame, std::min(c, recording.channels - 1));
    }
  }
  Feed feed{converted(wave, input.dtype)};
  if (recording.frames() < length) {
    feed.note = text("its {} samples at {} Hz are filled up with silence to {}.", recording.frames(),
                     recording.sample_rate, length);
  }
  return feed;
}

}  // namespace thaw::tools
