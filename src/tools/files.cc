#include "tools/files.h"

#include <cerrno>
#include <fstream>
#include <set>

#include "core/error.h"

namespace thaw::tools {
namespace {

namespace fs = std::filesystem;

/// A folder is read again for each so many names.
constexpr size_t kNamesAtOnce = 1024;

std::set<std::string> names_after(const fs::path& folder, const std::string& last, std::error_code& error) {
  std::set<std::string> names;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string name = entry->path().filename().string();
    std::error_code ignored;
    if (name <= last || name.starts_with('.') || (entry->is_symlink(ignored) && entry->is_directory(ignored))) continue;
    names.insert(std::move(name));
    if (names.size() > kNamesAtOnce) names.erase(std::prev(names.end()));
  }
  return names;
}

}  // namespace

void for_each_file(const fs::path& path, const FileVisitor& visit) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return visit(path);
  for (std::string last;;) {
    const std::set<std::string> names = names_after(path, last, error);
    if (error) return visit(path);
    for (const std::string& name : names) for_each_file(path / name, visit);
    if (names.size() < kNamesAtOnce) return;
    last = *names.rbegin();
  }
}

void for_each_listed_file(const fs::path& list, const FileVisitor& visit) {
  std::ifstream lines(list == "-" ? "/dev/stdin" : list);
  require(lines.is_open(), "{}: {}", list.string(), std::generic_category().message(errno));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) for_each_file(line, visit);
  }
  require(!lines.bad(), "{}: cannot read this list of files", list.string());
}

}  // namespace thaw::tools
