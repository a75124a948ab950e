#pragma once

#include <algorithm>
#include <map>

#include "core/tensor.h"

namespace thaw::exporting {

/// Remembers where each constant was written, so that equal ones are written once.
template <class Place>
class Constants {
 public:
  template <class Write>
  Place place_of(const Tensor& tensor, const Write& write) {
    constexpr size_t kHashedBytes = 256;
    const auto bytes = tensor.bytes();
    const std::string_view head(reinterpret_cast<const char*>(bytes.data()), std::min(bytes.size(), kHashedBytes));
    const size_t hash = std::hash<std::string_view>()(head) + bytes.size();
    for (auto [entry, end] = written_.equal_range(hash); entry != end; ++entry) {
      if (identical(entry->second.first, tensor)) return entry->second.second;
    }
    return written_.emplace(hash, std::pair(tensor, write()))->second.second;
  }

 private:
  std::multimap<size_t, std::pair<Tensor, Place>> written_;
};

}  // namespace thaw::exporting
