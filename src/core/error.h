#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "thaw/error.h"
#include "thaw/tensor.h"

namespace thaw {

/// "[1,224,224,3]"
std::string to_string(const Shape& shape);
/// "float32[1,224,224,3]"
std::string to_string(const Tensor& tensor);

namespace detail {

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    return (value);
  }
}

template <class... Args>
std::string format_printable(std::string_view pattern, const Args&... args) {
  return fmt::vformat(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

/// Like fmt::format, and also takes anything that has a to_string: dtypes, shapes, tensors, types.
template <class... Args>
std::string text(std::string_view pattern, const Args&... args) {
  return detail::format_printable(pattern, detail::printable(args)...);
}

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view pattern, const Args&... args) {
  throw Error(text(pattern, args...));
}

/// Guards against bad models and bad inputs. The message is only formatted on failure.
template <class... Args>
void require(bool condition, std::string_view pattern, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail(pattern, args...);
  }
}

/// The items, each passed through text(), with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string joined;
  std::string_view gap;
  for (const auto& item : items) {
    joined.append(gap).append(text("{}", item));
    gap = separator;
  }
  return joined;
}

}  // namespace thaw
