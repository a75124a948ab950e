#include "tools/text.h"

#include <algorithm>
#include <cctype>

#include "core/error.h"

namespace thaw::tools {

std::string type_text(const TensorInfo& info) {
  if (!info.shape) return text("{}[...]", info.dtype);
  std::vector<std::string> sizes;
  for (const std::int64_t size : *info.shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return text("{}[{}]", info.dtype, join(sizes, ","));
}

std::string rounded_count(double count) {
  for (const auto& [unit, name] : {std::pair(1e12, "trillion"), std::pair(1e9, "billion"), std::pair(1e6, "million")}) {
    if (count >= unit) return text("{:.1f} {}", count / unit, name);
  }
  return text("{:.0f}", count);
}

std::string shell_word(std::string_view word) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+.,/:=").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string lines;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      lines += "  " + (alignment[i] == '>' ? padding + row[i] : row[i] + padding);
    }
    lines.resize(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return harmless(lines);
}

}  // namespace thaw::tools
