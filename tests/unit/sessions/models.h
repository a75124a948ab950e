// Small models that take inputs of any size.

#pragma once

#include <random>

#include "core/tensor.h"
#include "support/files.h"
#include "thaw/thaw.h"

namespace thaw {

inline std::filesystem::path in_checkout(const std::string& path) {
  return (test_data("../../../..") / path).lexically_normal();
}

inline Tensor noise(const Shape& shape) {
  Tensor tensor(DType::Float32, shape);
  std::minstd_rand random;
  for (float& value : tensor.values<float>()) value = static_cast<float>(random() % 256);
  return tensor;
}

/// Two convolutions and a transposed one.
inline Model load_upscaler() { return Model::load(in_checkout("examples/upscale/upscale.pb")); }
inline Tensors picture(int64_t height, int64_t width) { return {{"picture", noise({1, height, width, 3})}}; }

inline Model load_loop_and_words() {
  return Model::load(test_data("loop_and_words.pbtxt"), {.outputs = {"counted", "words"}});
}
inline Tensors numbers_and_lines(int64_t numbers, int64_t lines, float limit = 3) {
  const std::vector<std::string> text(lines, "some words, and-one-that-is-too-long-to-lie-within-its-string");
  return {{"x", Tensor(DType::Float32, {numbers})}, {"limit", scalar_tensor(limit)}, {"lines", vector_tensor(text)}};
}

}  // namespace thaw
