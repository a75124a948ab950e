#pragma once

#include <stdexcept>

namespace thaw {

/// Every failure that a model or an input causes. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace thaw
