#include "tools/text.h"

#include <algorithm>
#include <cctype>

#include "core/error.h"

namespace thaw::tools {

std::string harmless_message(std::string_view raw, std::string_view indent) {
  std::string shown;
  for (size_t end = 0; (end = raw.find('\n')) != std::string_view::npos; raw.remove_prefix(end + 1))
    shown.append(harmless(raw.substr(0, end))).append("\n").append(indent);
  return shown + harmless(raw);
}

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
  // Only $'...' can hold what is not printable.
  const bool is_printable = harmless(word) == word;
  std::string quoted;
  for (const char letter : word) {
    if (!is_printable && (letter == '\'' || letter == '\\')) quoted += '\\';
    quoted += is_printable && letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return text("{}'{}'", is_printable ? "" : "$", harmless(quoted));
}

std::string table(std::string_view alignment, const std::vector<Row>& rows) {
  constexpr size_t kWidestColumn = 200;  // One endless name is not to pad every row.
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(harmless(row[i]).size(), kWidestColumn));
  }
  std::string lines;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = harmless(row[i]);
      const std::string padding(widths[i] - std::min(cell.size(), widths[i]), ' ');
      lines += "  " + (alignment[i] == '>' ? padding + cell : cell + padding);
    }
    lines.resize(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

}  // namespace thaw::tools
