#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "ops/string_kernels.h"

namespace thaw::ops {

/// What is costly to build from a string that an op takes as an input: a regular expression, or a tokenizer's model.
/// It is built at once where the input is constant, and otherwise whenever the input changes. Sessions share it.
template <class T>
class Compiled {
 public:
  /// `constant` is null where the input is not known before a run.
  explicit Compiled(const Tensor* constant)
      : fixed_(constant ? std::make_shared<const T>(only_string(*constant)) : nullptr) {}

  std::shared_ptr<const T> of(const Tensor& input) const {
    if (fixed_) return fixed_;
    const std::string& source = only_string(input);
    const std::lock_guard lock(last_->mutex);
    if (!last_->built || last_->source != source) {
      last_->built = nullptr;
      last_->source = source;
      last_->built = std::make_shared<const T>(source);
    }
    return last_->built;
  }

 private:
  struct Last {
    std::mutex mutex;
    std::string source;
    std::shared_ptr<const T> built;
  };

  std::shared_ptr<const T> fixed_;
  std::shared_ptr<Last> last_ = std::make_shared<Last>();
};

}  // namespace thaw::ops
