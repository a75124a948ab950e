#include "tools/feeds.h"

#include <algorithm>
#include <random>

#include "core/error.h"
#include "core/tensor.h"
#include "io/file.h"
#include "io/numpy.h"
#include "io/picture.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

Tensor picture_feed(const TensorInfo& input, std::string_view bytes) {
  const Shape wanted = input.shape.value_or(Shape(4, -1));
  require(wanted.size() >= 2 && wanted.size() <= 4 && input.dtype != DType::Int8 && input.dtype != DType::Bool,
          "a picture cannot be fed to '{}', which is {}", input.name, type_text(input));
  const bool has_channels = wanted.size() == 4 || (wanted.size() == 3 && wanted.back() <= 4);
  const int64_t last = has_channels ? wanted.back() : 1;
  const int channels = last >= 1 && last <= 4 ? static_cast<int>(last) : 3;

  const Tensor picture = io::decode_picture(bytes, {.channels = channels});
  Shape shape = picture.shape();
  if (!has_channels) shape.pop_back();
  if (shape.size() < wanted.size()) shape.insert(shape.begin(), 1);
  return converted(picture.reshaped(shape), input.dtype);
}

}  // namespace

Tensor read_feed(const TensorInfo& input, const std::filesystem::path& file) {
  const std::string bytes = io::read_file(file);
  if (input.dtype == DType::String && !io::is_npy(bytes)) {
    return scalar_tensor(bytes).reshaped(Shape(input.shape ? input.shape->size() : 0, 1));
  }
  io::refuse_failed_download(file, bytes);
  try {
    if (io::is_npy(bytes)) return io::decode_npy(bytes);
    require(!io::is_npz(bytes), "an .npz archive names its own tensors. Feed it with --inputs.");
    require(io::picture_format(bytes) != io::PictureFormat::None, "neither an .npy array nor a picture");
    return picture_feed(input, bytes);
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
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
