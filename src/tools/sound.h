#pragma once

#include <string_view>

#include "tools/pictures/convert.h"

namespace thaw::tools {

/// A WAV file as a waveform from -1 to 1, in the input's rank. Channels are averaged where it takes one, and silence
/// fills a fixed length. Nothing is resampled or cut off.
Feed sound_feed(const TensorInfo& input, std::string_view bytes);

}  // namespace thaw::tools
