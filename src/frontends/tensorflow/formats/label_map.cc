#include "frontends/tensorflow/formats/label_map.h"

#include "frontends/tensorflow/formats/label_map.pb.h"
#include "frontends/tensorflow/formats/text_format.h"

namespace thaw::tf {

std::optional<std::map<std::int64_t, std::string>> parse_label_map(std::string_view content) {
  if (first_word(content) != "item" || content.find('{') == std::string_view::npos) return std::nullopt;
  proto::LabelMap map;
  parse_text(content, "label map", map);
  std::map<std::int64_t, std::string> names;
  for (const auto& item : map.item())
    names.emplace(item.id(), item.display_name().empty() ? item.name() : item.display_name());
  return names;
}

}  // namespace thaw::tf
