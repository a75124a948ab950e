#include "tools/feeds.h"

#include <algorithm>
#include <random>

#include "core/concerning.h"
#include "core/tensor.h"
#include "io/file.h"
#include "io/numpy.h"
#include "media/picture.h"
#include "tools/text.h"

namespace thaw::tools {

Feed read_feed(const TensorInfo& input, const std::filesystem::path& file, const Preparation& preparation) {
  const std::string bytes = io::read_file(file);
  const bool is_encoded = input.dtype == DType::String && !io::is_npy(bytes);
  if (!is_encoded) io::refuse_failed_download(file, bytes);
  return concerning(file.string(), [&]() -> Feed {
    if (is_encoded) return {scalar_tensor(bytes).reshaped(Shape(input.shape ? input.shape->size() : 0, 1))};
    if (io::is_npy(bytes)) return {io::decode_npy(bytes)};
    require(!io::is_npz(bytes), "an .npz archive names its own tensors. Feed it with --inputs.");
    require(media::picture_format(bytes) != media::PictureFormat::None,
            "neither an .npy array nor a JPEG, PNG or BMP picture");
    return picture_feed(input, bytes, preparation);
  });
}

Tensor invent_feed(const TensorInfo& input) {
  Shape shape = input.shape.value_or(Shape{});
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  require(input.shape && std::ranges::count(shape, -1) == 0,
          "input '{0}' is {1}. Give its sizes with --shape {0}=SIZES, or feed it with --inputs.", input.name,
          type_text(input));
  // Other integers are often indices, for which only 0 is safe.
  if (!is_float(input.dtype) && input.dtype != DType::UInt8) return {input.dtype, shape};

  Tensor noise(DType::Float32, shape);
  std::minstd_rand generator;
  std::uniform_real_distribution<float> draw(0, input.dtype == DType::UInt8 ? 255 : 1);
  for (float& value : noise.values<float>()) value = draw(generator);
  return converted(noise, input.dtype);
}

}  // namespace thaw::tools
