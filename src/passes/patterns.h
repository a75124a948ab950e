#pragma once

#include <vector>

#include "graph/rewriter.h"

// One family to a file.
namespace thaw::passes {

std::vector<Pattern> arithmetic_patterns();
std::vector<Pattern> shape_patterns();
std::vector<Pattern> activation_patterns();
std::vector<Pattern> normalization_patterns();
std::vector<Pattern> window_patterns();
std::vector<Pattern> weight_patterns();
std::vector<Pattern> product_patterns();
std::vector<Pattern> transpose_patterns();
std::vector<Pattern> control_patterns();
std::vector<Pattern> list_patterns();

/// Those of all the families above, in the order in which simplify tries them.
const std::vector<Pattern>& all_patterns();

using OrderOfRank = Ints (*)(int64_t rank);
/// Moves the transposes of this order towards the outputs, and cancels those that meet.
std::vector<Pattern> sinking_patterns(OrderOfRank sinking);

}  // namespace thaw::passes
