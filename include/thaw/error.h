#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace thaw {

enum class ErrorKind : std::uint8_t {
  BadModel,     ///< The file is damaged, or is no model.
  Unsupported,  ///< The model may be sound, but thaw, the device or the target format lacks something that it needs.
  BadInput,     ///< The caller's part is wrong: a path, a name, an option or a fed tensor.
  Limit,        ///< One of the Limits was reached, or memory ran out.
  Stopped,      ///< The deadline passed, or the run was cancelled.
};

/// Every failure that a model or an input causes. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_ = ErrorKind::BadModel;
};

}  // namespace thaw
