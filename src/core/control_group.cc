#include "core/control_group.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace thaw {
namespace {

namespace fs = std::filesystem;
using std::int64_t;

/// Version 2 has one hierarchy, which names no controller. Version 1 has one for each.
constexpr std::string_view kUnified;

bool lists(const std::string& list, std::string_view item) {
  return ("," + list + ",").find("," + std::string(item) + ",") != std::string::npos;
}

/// The lines of /proc/self/cgroup are number:controllers:path.
std::optional<fs::path> own_group(const fs::path& root, std::string_view controller) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path)) {
    if (lists(controllers, controller)) return path;
  }
  return std::nullopt;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
fs::path unescaped(std::string path) {
  for (size_t at = path.find('\\'); at != std::string::npos && at + 4 <= path.size(); at = path.find('\\', at + 1)) {
    unsigned char code = 0;
    std::from_chars(path.data() + at + 1, path.data() + at + 4, code, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

struct Mount {
  /// The group that `folder` shows. In a container it is often not the hierarchy's top.
  fs::path group;
  fs::path folder;
  std::string controllers;
};

std::vector<Mount> group_mounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped;
    std::string group;
    std::string folder;
    std::istringstream(line) >> skipped >> skipped >> skipped >> group >> folder;
    std::string type;
    std::string options;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    mounts.push_back({unescaped(group), root / unescaped(folder).relative_path(), type == "cgroup2" ? "" : options});
  }
  return mounts;
}

/// The folders of the process's group and of those above it, as far up as they are mounted.
std::vector<fs::path> group_folders(const fs::path& root, const std::vector<Mount>& mounts,
                                    std::string_view controller) {
  const std::optional<fs::path> group = own_group(root, controller);
  std::vector<fs::path> folders;
  for (const Mount& mount : mounts) {
    if (!group || !lists(mount.controllers, controller)) continue;
    const fs::path below = group->lexically_relative(mount.group);
    if (below.empty() || *below.begin() == "..") continue;  // It shows another part of the hierarchy.
    folders.push_back(mount.folder);
    for (const fs::path& name : below) {
      if (name != ".") folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

/// The number at this place among the words of a file. No limit is written as "max" or -1, and comes out as 0 or less.
int64_t number_in(const fs::path& path, int place = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= place; ++i) file >> number;
  return file ? number : 0;
}

int64_t whole_cores(int64_t quota, int64_t period) { return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0; }

void tighten(std::optional<int64_t>& limit, int64_t stated) {
  if (stated > 0) limit = std::min(limit.value_or(stated), stated);
}

}  // namespace

GroupLimits read_group_limits(const fs::path& root) {
  const std::vector<Mount> mounts = group_mounts(root);
  GroupLimits limits;
  for (const fs::path& group : group_folders(root, mounts, kUnified)) {
    tighten(limits.memory_bytes, number_in(group / "memory.max"));
    tighten(limits.cores, whole_cores(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1)));
  }
  for (const fs::path& group : group_folders(root, mounts, "memory"))
    tighten(limits.memory_bytes, number_in(group / "memory.limit_in_bytes"));
  for (const fs::path& group : group_folders(root, mounts, "cpu"))
    tighten(limits.cores, whole_cores(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us")));
  return limits;
}

const GroupLimits& group_limits() {
  static const GroupLimits limits = read_group_limits("/");
  return limits;
}

}  // namespace thaw
