#pragma once

// How models lie on the disk.

#include <cstdint>
#include <filesystem>
#include <map>
#include <utility>

namespace thaw::serve {

/// The entries of a folder whose names are numbers. None where it is no folder, or cannot be read.
std::map<std::int64_t, std::filesystem::path> list_versions(const std::filesystem::path& base_path);

/// The only Keras file or graph in a version's folder, or else the path itself.
std::filesystem::path model_in(const std::filesystem::path& version);

/// The size and the time of each file, by which a copy that is still going on is noticed.
using Fingerprint = std::map<std::filesystem::path, std::pair<std::uintmax_t, std::filesystem::file_time_type>>;
Fingerprint fingerprint_of(const std::filesystem::path& version);

}  // namespace thaw::serve
