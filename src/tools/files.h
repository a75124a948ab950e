#pragma once

#include <filesystem>
#include <functional>

namespace thaw::tools {

using FileVisitor = std::function<void(const std::filesystem::path&)>;

/// Visits `path`, or if it is a folder the files in and under it, by name, in memory that does not grow with their
/// number. Hidden files, pipes, devices and links to folders are left out. A folder that cannot be read is visited like
/// a file.
void for_each_file(const std::filesystem::path& path, const FileVisitor& visit);

/// The same for each line of the file `list`, or of standard input if that is "-". It may be UTF-8 or UTF-16.
void for_each_listed_file(const std::filesystem::path& list, const FileVisitor& visit);

}  // namespace thaw::tools
