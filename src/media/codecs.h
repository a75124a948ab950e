#pragma once

// The decoders behind decode_picture.

#include <cstdint>
#include <string_view>

#include "media/picture.h"

namespace thaw::media {

/// Refuses a size that only a corrupt or hostile header claims.
void check_picture_size(std::int64_t height, std::int64_t width, std::int64_t channels);
/// Room for a picture of a size that passes that check.
Tensor allocate_picture(DType dtype, std::int64_t height, std::int64_t width, std::int64_t channels);

/// Gives 8 bits a sample, and 1 or 3 channels. With `from_any_format` it gives RGB where it cannot give those asked
/// for.
Tensor decode_jpeg(std::string_view bytes, const PictureOptions& options);
/// Gives 16 bits a sample only where both the file and the options have them.
Tensor decode_png(std::string_view bytes, const PictureOptions& options);
/// Gives RGB, or RGBA where the file has a mask for alpha.
Tensor decode_bmp(std::string_view bytes);
/// Each gives the first frame, as RGBA.
Tensor decode_gif(std::string_view bytes);
Tensor decode_webp(std::string_view bytes, const PictureOptions& options);

/// uint8[frames, height, width, 3] as TensorFlow has it: each frame is painted over the one before, from black on, and
/// all are as large as the largest.
Tensor decode_gif_frames(std::string_view bytes, bool first_only);

}  // namespace thaw::media
