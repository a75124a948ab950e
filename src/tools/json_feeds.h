#pragma once

#include <string_view>
#include <vector>

#include "tools/tables/examples.h"

namespace thaw::tools {

/// Nested lists for the one input, an object with a value for each input, or a list of such objects with one for each
/// example. Each may stand under "instances" or "inputs", and the items of a list may stand on lines of their own.
/// Only a list of objects counts as more than one example.
Batch json_feeds(const std::vector<TensorInfo>& inputs, std::string_view content);

/// A value as typed on the command line: any text for a string input, or else numbers between commas, or JSON lists.
Tensor literal_feed(const TensorInfo& input, const std::string& value);

}  // namespace thaw::tools
