#include "models/folders.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

namespace thaw::serve {
namespace {

namespace fs = std::filesystem;

/// As many as can be read, since files come and go meanwhile.
template <class Iterator>
std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  constexpr size_t kMostEntries = 100'000;
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (Iterator entry(folder, error); !error && entry != Iterator() && entries.size() < kMostEntries;
       entry.increment(error))
    entries.push_back(*entry);
  return entries;
}

}  // namespace

std::map<std::int64_t, fs::path> list_versions(const fs::path& base_path) {
  std::map<std::int64_t, fs::path> versions;
  for (const fs::directory_entry& entry : entries_of<fs::directory_iterator>(base_path)) {
    const std::string name = entry.path().filename();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error != std::errc() || end != name.data() + name.size() || number < 0) continue;
    // 7 and 007 are one version, and the choice must not depend on the order of the listing.
    versions[number] = std::max(versions[number], entry.path());
  }
  return versions;
}

fs::path model_in(const fs::path& version) {
  constexpr auto kExtensions = std::to_array<std::string_view>({".keras", ".h5", ".hdf5", ".pb"});
  std::vector<fs::path> models;
  for (const fs::directory_entry& entry : entries_of<fs::directory_iterator>(version)) {
    const fs::path& path = entry.path();
    if (path.filename() == "saved_model.pb" || path.filename() == "saved_model.pbtxt") return version;
    const bool is_hidden = path.filename().native().starts_with('.');
    if (!is_hidden && std::ranges::count(kExtensions, path.extension().native()) > 0) models.push_back(path);
  }
  return models.size() == 1 ? models[0] : version;
}

Fingerprint fingerprint_of(const fs::path& version) {
  std::error_code ignored;
  std::vector<fs::directory_entry> entries = entries_of<fs::recursive_directory_iterator>(version);
  entries.emplace_back(version, ignored);
  Fingerprint fingerprint;
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(ignored))
      fingerprint[entry.path()] = {entry.file_size(ignored), entry.last_write_time(ignored)};
  }
  return fingerprint;
}

}  // namespace thaw::serve
