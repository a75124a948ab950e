#include "tensorflow/formats/labels.h"

#include <algorithm>

#include "core/concerning.h"
#include "io/file.h"
#include "io/unicode.h"
#include "tensorflow/formats/label_map.pb.h"
#include "tensorflow/formats/text_format.h"

namespace thaw::tf {
namespace {

Labels parse_map(std::string_view content) {
  proto::LabelMap map;
  parse_text(content, "label map", map);
  Labels labels;
  for (const auto& item : map.item())
    labels.names[item.id()] = item.display_name().empty() ? item.name() : item.display_name();
  return labels;
}

Labels parse_list(std::string_view content) {
  require(content.find('\0') == std::string_view::npos, "this is no list of labels, but a binary file");
  Labels labels;
  for (int64_t id = 0; !content.empty(); ++id) {
    std::string_view line = content.substr(0, content.find_first_of("\r\n"));
    content.remove_prefix(line.size());
    content.remove_prefix(std::min<size_t>(content.starts_with("\r\n") ? 2 : 1, content.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty()) continue;
    labels.names[id] = line.substr(0, line.find_last_not_of(" \t") + 1);
    labels.lines = id + 1;
  }
  return labels;
}

}  // namespace

Labels read_labels(const std::filesystem::path& path) {
  const std::string content = io::as_utf8(io::read_file(path));
  io::refuse_failed_download(path, content);
  return concerning(path.string(), [&] {
    const bool is_map = first_word(content) == "item" && content.find('{') != std::string::npos;
    Labels labels = is_map ? parse_map(content) : parse_list(content);
    require(!labels.names.empty(), "there are no labels in this file");
    return labels;
  });
}

}  // namespace thaw::tf
