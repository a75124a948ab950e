#include "tools/labels.h"

#include <algorithm>
#include <array>

#include "core/concerning.h"
#include "frontends/registry/registry.h"
#include "io/file.h"
#include "io/unicode.h"

namespace thaw::tools {
namespace {

Labels parse_list(std::string_view content) {
  require(content.find('\0') == std::string_view::npos,
          "this is no list of labels, but a binary file. If it is text, save it as UTF-8.");
  Labels labels;
  while (!content.empty()) {
    std::string_view line = content.substr(0, content.find_first_of("\r\n"));
    content.remove_prefix(line.size());
    content.remove_prefix(std::min<size_t>(content.starts_with("\r\n") ? 2 : 1, content.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    labels.lines.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  while (!labels.lines.empty() && labels.lines.back().empty()) labels.lines.pop_back();
  return labels;
}

/// One way to number a list.
struct Reading {
  bool counts_blanks = true;
  bool counts_comments = true;
  int64_t first = 0;

  bool counts(const std::string& line) const {
    return line.empty() ? counts_blanks : line[0] != '#' || counts_comments;
  }

  int64_t classes(const Labels& labels) const {
    return first + std::ranges::count_if(labels.lines, [&](const std::string& line) { return counts(line); });
  }

  std::map<int64_t, std::string> names(const Labels& labels) const {
    std::map<int64_t, std::string> names;
    int64_t id = first;
    for (const std::string& line : labels.lines) {
      if (counts(line) && !line.empty()) names.emplace_hint(names.end(), id, line);
      if (counts(line)) ++id;
    }
    return names;
  }

  /// Whether each line that is surely a label gets the same class from both.
  bool agrees_with(const Reading& other, const Labels& labels) const {
    int64_t lead = first - other.first;
    return std::ranges::all_of(labels.lines, [&](const std::string& line) {
      lead += (counts(line) ? 1 : 0) - (other.counts(line) ? 1 : 0);
      return lead == 0 || line.empty() || line[0] == '#';
    });
  }
};

/// The likeliest first.
constexpr auto kReadings = std::to_array<Reading>(
    {{true, true, 0}, {false, true, 0}, {false, false, 0}, {true, true, 1}, {false, true, 1}, {false, false, 1}});

}  // namespace

Labels read_labels(const std::filesystem::path& path) {
  const std::string bytes = io::read_file(path);
  return concerning(path.string(), [&] {
    const std::string content = io::as_utf8(bytes);
    io::refuse_failed_download(content);
    const auto numbered = frontends::parse_label_map(content);
    Labels labels = numbered ? Labels{*numbered} : parse_list(content);
    require(!labels.numbered.empty() || !labels.lines.empty(), "there are no labels in this file");
    return labels;
  });
}

int64_t count_labels(const Labels& labels) {
  if (labels.lines.empty()) return std::ssize(labels.numbered);
  const int64_t count = Reading{.counts_blanks = false, .counts_comments = false}.classes(labels);
  return count > 0 ? count : Reading{.counts_blanks = false}.classes(labels);
}

ClassNames name_classes(const Labels& labels, std::optional<int64_t> classes) {
  if (labels.lines.empty()) return {labels.numbered};
  std::vector<Reading> rivals;
  std::ranges::copy_if(kReadings, std::back_inserter(rivals),
                       [&](const Reading& reading) { return reading.classes(labels) == classes; });
  const bool fits = !rivals.empty();
  if (!fits)
    std::ranges::copy_if(kReadings, std::back_inserter(rivals),
                         [](const Reading& reading) { return reading.first == 0; });

  const Reading& chosen = rivals[0];
  ClassNames result{chosen.names(labels)};
  if (!std::ranges::all_of(rivals, [&](const Reading& rival) { return chosen.agrees_with(rival, labels); })) {
    result.doubt = text("{} as classes, which may shift the labels. Remove them, or write a name on each.",
                        chosen.counts_blanks ? "blank lines and comments are counted" : "comments are counted");
  } else if (!fits && classes && chosen.classes(labels) > *classes) {
    result.doubt =
        text("it has {} lines for {} classes, and the first is taken for class 0.", labels.lines.size(), *classes);
  }
  return result;
}

}  // namespace thaw::tools
