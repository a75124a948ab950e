#include "backends/opencl/driver/program_cache.h"

#include <unistd.h>

#include "core/error.h"
#include "io/file.h"

namespace thaw::opencl {
namespace {

// Another standard library may hash otherwise, which costs it one compilation.
std::string digest(std::string_view bytes) { return text("{:016x}", std::hash<std::string_view>()(bytes)); }

}  // namespace

CacheEntry::CacheEntry(const std::filesystem::path& folder, std::string key)
    : key_(std::move(key)), path_(folder.empty() ? folder : folder / (digest(key_) + ".bin")) {}

std::string CacheEntry::seal(std::string_view binary) const {
  return text("thaw program {} {}\n", digest(key_), digest(binary));
}

std::string CacheEntry::read() const {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path_, ignored)) return {};
  try {
    const std::string content = io::read_file(path_);
    const std::string binary = content.substr(content.find('\n') + 1);
    return content.starts_with(seal(binary)) ? binary : "";
  } catch (const Error&) {
    return {};
  }
}

bool CacheEntry::is_writable() const {
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  return access(path_.parent_path().c_str(), W_OK) == 0;
}

void CacheEntry::write(std::string_view binary) const {
  try {
    if (!binary.empty()) io::write_file(path_, seal(binary).append(binary));
  } catch (const Error&) {
    return;  // The next process compiles it again.
  }
}

}  // namespace thaw::opencl
