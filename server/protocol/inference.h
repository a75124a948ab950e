#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/repository.h"

namespace thaw::serve {

/// A request once it has been read, whichever protocol it came by.
struct Inference {
  struct Run {
    Signature* signature;
    Tensors feeds;
  };

  std::shared_ptr<Servable> servable;
  /// Only MultiInference has several.
  std::vector<Run> runs;
  /// The body of the answer, from the results of each run.
  std::function<std::string(const std::vector<Tensors>&)> write;
};

using FindServable = std::function<std::shared_ptr<Servable>(const ModelChoice&)>;
/// Reads a request's body, which it may change. The feeds are complete and fit.
using ReadRequest = std::function<Inference(std::string& body, const FindServable&)>;

}  // namespace thaw::serve
