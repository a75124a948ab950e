#include "core/nearest.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "core/error.h"

namespace thaw {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::string nearest_names(std::string_view name, const std::vector<std::string_view>& candidates) {
  constexpr size_t kShown = 3;
  constexpr size_t kLongestCompared = 200;
  std::set<std::pair<size_t, std::string_view>> nearest;
  for (const std::string_view candidate : candidates) {
    // A name that only lacks its scope is as near as one typing error.
    const size_t distance = candidate.ends_with(name) ? 1 : edit_distance(name.substr(0, kLongestCompared), candidate);
    nearest.emplace(distance, candidate);
    if (nearest.size() > kShown) nearest.erase(std::prev(nearest.end()));
  }
  std::vector<std::string_view> names;
  names.reserve(nearest.size());
  for (const auto& entry : nearest) names.push_back(entry.second);
  return names.empty() ? "There are none" : text("The nearest names are '{}'", join(names, "', '"));
}

}  // namespace thaw
