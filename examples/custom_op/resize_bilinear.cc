// Runs a model with its ResizeBilinear nodes computed by a custom op.
//
//     resize_bilinear run MODEL --output NAME... --inputs IN.npz --save OUT.npz
#include <thaw/thaw.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "io/numpy.h"  // Only to read and write the .npz files.

namespace {

using std::int64_t;

bool is_set(const thaw::Attributes& attributes, const std::string& name) {
  return attributes.contains(name) && std::get<bool>(attributes.at(name));
}

/// The size is the second input's value. It is at hand here even where the graph computes it from a Shape.
std::vector<thaw::Shape> resized_shape(const thaw::Attributes& /*attributes*/,
                                       std::span<const thaw::KnownInput> inputs) {
  if (inputs.size() != 2 || inputs[0].shape.size() != 4 || inputs[1].shape != thaw::Shape{2}) {
    throw thaw::Error("expected a batch of images and a size");
  }
  const auto size = inputs[1].value.values<std::int32_t>();
  return {{inputs[0].shape[0], size[0], size[1], inputs[0].shape[3]}};
}

/// The two input pixels around an output pixel along one axis, and the second one's share.
struct Neighbours {
  int64_t low;
  int64_t high;
  float share;
};

Neighbours neighbours(const thaw::Attributes& attributes, int64_t pixel, int64_t from, int64_t to) {
  const int64_t ends = is_set(attributes, "align_corners") && to > 1 ? 1 : 0;
  const float centre = is_set(attributes, "half_pixel_centers") ? 0.5F : 0.0F;
  const float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
  const float position = std::max((static_cast<float>(pixel) + centre) * scale - centre, 0.0F);
  const int64_t low = std::min(static_cast<int64_t>(position), from - 1);
  return {low, std::min(low + 1, from - 1), position - std::floor(position)};
}

void resize(const thaw::Attributes& attributes, std::span<const thaw::Tensor> inputs, std::span<thaw::Tensor> outputs) {
  const thaw::Shape& from = inputs[0].shape();
  const thaw::Shape& to = outputs[0].shape();
  const auto* images = inputs[0].data<float>();
  auto* result = outputs[0].data<float>();
  for (int64_t row = 0; row < to[0] * to[1]; ++row) {
    const Neighbours y = neighbours(attributes, row % to[1], from[1], to[1]);
    for (int64_t column = 0; column < to[2]; ++column) {
      const Neighbours x = neighbours(attributes, column, from[2], to[2]);
      const auto along_row = [&](int64_t input_row, int64_t channel) {
        const float* pixels = images + (row / to[1] * from[1] + input_row) * from[2] * from[3] + channel;
        return std::lerp(pixels[x.low * from[3]], pixels[x.high * from[3]], x.share);
      };
      for (int64_t c = 0; c < to[3]; ++c) *result++ = std::lerp(along_row(y.low, c), along_row(y.high, c), y.share);
    }
  }
}

}  // namespace

int main(int count, char** words) try {
  thaw::LoadOptions options{.custom_ops = {{"ResizeBilinear", {.shapes = resized_shape, .kernel = resize}}}};
  std::map<std::string, std::string> files;
  for (int i = 3; i + 1 < count; i += 2) {
    const std::string option = words[i];
    (option == "--output" ? options.outputs.emplace_back() : files[option]) = words[i + 1];
  }
  if (!files.contains("--inputs") || !files.contains("--save")) {
    throw thaw::Error("usage: resize_bilinear run MODEL --output NAME... --inputs IN.npz --save OUT.npz");
  }
  thaw::Session session(thaw::Model::load(words[2], options));
  thaw::io::write_npz(files["--save"], session.run(thaw::io::read_npz(files["--inputs"])));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
