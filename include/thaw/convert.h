#pragma once

#include <cstdint>
#include <filesystem>

#include "thaw/model.h"
#include "thaw/session.h"

namespace thaw {

struct ConvertOptions {
  enum class Weights : std::uint8_t { F32, F16 };

  /// Pictures, which are the inputs and outputs of rank 4, become NCHW.
  bool channels_first = false;
  /// How weights are stored. The arithmetic stays float32.
  Weights weights = Weights::F32;
  /// Int8 writes the layers in eight bits, as a session runs them. F16 is refused; see `weights`.
  Precision precision = Precision::F32;
  /// For TFLite in Int8: float32 inputs and outputs become int8, with a scale and a zero point each.
  bool int8_io = false;
  /// Lets a model that writes variables convert. Each becomes an input NAME and an output NAME/next, and a
  /// `.state.npz` beside the target gets their first values.
  bool state = false;
};

/// Writes the model in the format that the extension names: `.onnx`, `.xml` for OpenVINO IR, whose weights go to a
/// `.bin` beside it, or `.tflite`. The weights of an ONNX model over 2 GB go to a `.onnx.data`. Where the format cannot
/// express the model, it throws an Error that lists every op in the way. A failure leaves existing files as they were.
void convert(const Model& model, const std::filesystem::path& target, const ConvertOptions& options = {});

}  // namespace thaw
