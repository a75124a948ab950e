#pragma once

#include <string_view>

#include "thaw/tensor.h"

namespace thaw::media {

/// The picture[height, width, channels], turned and mirrored as its EXIF data says that it is to be shown. `exif`
/// begins with the TIFF header. Data that is missing or damaged changes nothing.
Tensor turned_upright(const Tensor& picture, std::string_view exif);

}  // namespace thaw::media
