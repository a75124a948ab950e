#include "tools/text.h"

#include <algorithm>

#include "core/error.h"

namespace thaw::tools {

std::string harmless(std::string_view raw) {
  std::string shown;
  for (const char letter : raw) {
    const auto code = static_cast<unsigned char>(letter);
    shown += (code < ' ' && letter != '\n') || code == 0x7F ? text("\\x{:02x}", code) : std::string(1, letter);
  }
  return shown;
}

std::string type_text(const TensorInfo& info) {
  if (!info.shape) return text("{}[...]", info.dtype);
  std::vector<std::string> sizes;
  for (const std::int64_t size : *info.shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return text("{}[{}]", info.dtype, join(sizes, ","));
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
