#include "tools/files.h"

#include <algorithm>
#include <climits>
#include <set>

#include "core/concerning.h"
#include "io/file.h"
#include "io/unicode.h"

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
    if (name <= last || name.starts_with('.') || entry->is_other(ignored)) continue;
    if (entry->is_symlink(ignored) && entry->is_directory(ignored)) continue;
    names.insert(std::move(name));
    if (names.size() > kNamesAtOnce) names.erase(std::prev(names.end()));
  }
  return names;
}

/// With its line feed. It breaks off where it has grown too long for a path.
std::string read_line(std::FILE* stream) {
  std::string line;
  for (int letter = 0; letter != '\n' && line.size() < 4 * size_t{PATH_MAX} && (letter = std::getc(stream)) != EOF;)
    line += static_cast<char>(letter);
  return line;
}

void visit_lines(std::string_view lines, const fs::path& list, const FileVisitor& visit) {
  while (!lines.empty()) {
    std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    require(line.size() < PATH_MAX && line.find('\0') == std::string_view::npos,
            "{}: this is no list of files, one a line. {}", list.string(), io::kEncodingAdvice);
    while (line.ends_with('\r')) line.remove_suffix(1);
    // Spaces around a path are left out, unless a file has them in its name.
    if (std::error_code absent; !fs::exists(line, absent)) {
      line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
      line = line.substr(0, line.find_last_not_of(" \t") + 1);
    }
    if (!line.empty()) for_each_file(line, visit);
  }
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
  const io::Stream file = list == "-" ? nullptr : io::open_for_reading(list);
  std::FILE* const stream = file ? file.get() : stdin;
  std::string line = read_line(stream);
  // A list without a mark is run line by line, as another program writes it.
  if (io::has_byte_order_mark(line))
    line = concerning(list.string(), [&] { return io::as_utf8(line + io::read_rest(stream, list)); });
  if (!line.empty()) io::refuse_failed_download(list, line);
  for (; !line.empty(); line = read_line(stream)) visit_lines(line, list, visit);
  require(std::ferror(stream) == 0, "{}: cannot read this list of files", list.string());
}

}  // namespace thaw::tools
