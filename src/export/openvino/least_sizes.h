#pragma once

#include "graph/graph.h"

namespace thaw::exporting::openvino {

/// An input's shape as a Parameter declares it, such as "-1,7..,7..,3". On a picture that is smaller than a window,
/// OpenVINO would end the run without a word and leave the last run's results. With a lower bound it refuses one.
std::string declared_shape(const Type& input, const Graph& graph);

}  // namespace thaw::exporting::openvino
