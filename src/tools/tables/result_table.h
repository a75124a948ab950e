#pragma once

// Results as CSV, with a row for each example.

#include <optional>
#include <string>
#include <vector>

#include "tools/json.h"

namespace thaw::tools {

/// How many examples a run had: the first size that its outputs share with a feed, or else 1.
int64_t count_examples(const Tensors& feeds, const Tensors& results);

/// The results of one of `count` examples, with a first size of 1. Refuses an output that has no part for each.
Tensors example_of(const Tensors& results, int64_t index, int64_t count);

class ResultTable {
 public:
  /// The outputs' columns come in this order.
  explicit ResultTable(const std::vector<TensorInfo>& outputs);

  /// One example's row, or one for each of its detections. The header comes before the first.
  std::string rows(const FileReport& example);

 private:
  std::string output_header(const Tensors& results);
  std::string output_row(const Tensors& results) const;

  std::vector<std::string> names_;
  std::vector<int64_t> sizes_;
  bool has_header_ = false;
};

}  // namespace thaw::tools
