#include "passes/simplify.h"

#include "passes/patterns.h"

namespace thaw::passes {

const std::vector<Pattern>& all_patterns() {
  static const std::vector<Pattern> kPatterns = [] {
    std::vector<Pattern> all;
    // Transposes sink first, so that the others see channels-last neighbours.
    for (const auto family :
         {transpose_patterns, shape_patterns, weight_patterns, arithmetic_patterns, activation_patterns,
          normalization_patterns, window_patterns, product_patterns, control_patterns, list_patterns}) {
      for (Pattern& pattern : family()) all.push_back(std::move(pattern));
    }
    return all;
  }();
  return kPatterns;
}

void simplify(Graph& graph) { rewrite(graph, all_patterns()); }

}  // namespace thaw::passes
