#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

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

template <class T>
using Printable = std::remove_cvref_t<decltype(printable(std::declval<const T&>()))>;

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

template <class... Args>
std::string format_printable(fmt::string_view pattern, const Args&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

/// A format string, which the compiler checks against these arguments.
template <class... Args>
using Format = fmt::format_string<const detail::Printable<Args>&...>;

/// Like fmt::format, and also takes anything that has a to_string: dtypes, shapes, tensors, types.
template <class... Args>
std::string text(Format<Args...> pattern, const Args&... args) {
  return detail::format_printable(pattern, detail::printable(args)...);
}

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, Format<Args...> pattern, const Args&... args) {
  throw Error(kind, text<Args...>(pattern, args...));
}

/// Where no kind is given, it is BadModel. Code such as a shape rule cannot know better; its callers use `blaming`.
template <class... Args>
[[noreturn]] void fail(Format<Args...> pattern, const Args&... args) {
  fail<Args...>(ErrorKind::BadModel, pattern, args...);
}

/// Guards against bad models and bad inputs. The message is only formatted on failure.
template <class... Args>
void require(bool condition, ErrorKind kind, Format<Args...> pattern, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<Args...>(kind, pattern, args...);
  }
}

template <class... Args>
void require(bool condition, Format<Args...> pattern, const Args&... args) {
  require<Args...>(condition, ErrorKind::BadModel, pattern, args...);
}

/// For the handler that has caught `error`: throws it on with another message. Its kind and its class stay.
[[noreturn]] void rethrow_as(Error& error, const std::string& message);

/// For a handler that is about to pass over `error`: throws it on if the work as a whole cannot continue.
void rethrow_if_exhausted(const Error& error);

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
