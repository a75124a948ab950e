#pragma once

#include <memory>
#include <string>
#include <vector>

#include "export/bytes.h"
#include "export/obstacles.h"
#include "graph/graph.h"

namespace thaw::exporting {

/// A graph with the names of its inputs and outputs.
struct Program {
  std::unique_ptr<Graph> graph;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Options {
  /// Inputs and outputs of rank 4 become NCHW.
  bool channels_first = false;
  bool half_weights = false;
  /// The program has been quantized. Its embeddings are then stored in eight bits too.
  bool int8 = false;
  /// For TFLite: the inputs and outputs that are rounded to levels are those levels.
  bool int8_ends = false;
  /// For ONNX: the name of the file beside the model that gets the weights, if the two would not fit in so many bytes.
  std::string weights_file = "model.onnx.data";
  size_t most_onnx_bytes = INT32_MAX;
};

struct Files {
  Bytes model;
  /// OpenVINO keeps them apart, and ONNX where it must.
  Bytes weights;
  std::vector<std::string> warnings;
};

// Each throws Inexpressible for a program that its format cannot express.
Files to_onnx(Program program, const Options& options);
Files to_openvino(Program program, const Options& options);
Files to_tflite(Program program, const Options& options);

}  // namespace thaw::exporting
