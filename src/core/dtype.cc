#include "core/dtype.h"

#include <array>
#include <string>
#include <string_view>

namespace thaw {
namespace {

struct Traits {
  std::string_view name;
  size_t size;
};

constexpr auto kTraits = std::to_array<Traits>({
    {"float32", 4},
    {"float64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
    {"complex64", 8},
    {"complex128", 16},
    {"string", sizeof(std::string)},
    {"list", 0},
});

}  // namespace

std::string_view to_string(DType dtype) { return kTraits.at(static_cast<size_t>(dtype)).name; }

size_t element_size(DType dtype) { return kTraits.at(static_cast<size_t>(dtype)).size; }

}  // namespace thaw
