#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace thaw::opencl {

/// N for "opencl:N", and 0 for "opencl". Absent for any other name.
inline std::optional<size_t> device_number(std::string_view name) {
  constexpr std::string_view kPrefix = "opencl:";
  if (name == "opencl") return 0;
  if (!name.starts_with(kPrefix)) return std::nullopt;
  size_t number = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + kPrefix.size(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace thaw::opencl
