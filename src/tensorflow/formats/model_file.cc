#include "tensorflow/formats/model_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "tensorflow/formats/graph.pb.h"
#include "tensorflow/formats/graph_proto.h"

namespace thaw::tf {
namespace {

using namespace std::string_view_literals;

void refuse_other_formats(std::string_view content) {
  struct Mark {
    size_t offset;
    std::string_view bytes;
    std::string_view advice;
  };
  static constexpr auto kMarks = std::to_array<Mark>({
      {4, "TFL3", "a TFLite model; thaw reads the TensorFlow model that it was converted from"},
      {0, "\x89HDF", "a Keras HDF5 file; export the model as a SavedModel first"},
      {0, "PK\x03\x04", "a zip archive; unpack it, or if it is a .keras file, export the model as a SavedModel"},
      {0, "\x1F\x8B", "a gzip archive; unpack it first"},
      {0, "\xFD\x37zXZ\0"sv, "an xz archive; unpack it first"},
      {257, "ustar\0"sv, "a tar archive; unpack it first"},
      {257, "ustar  ", "a tar archive; unpack it first"},
      {0, "\x93NUMPY", "a NumPy array, not a model"},
      {0, "\x89PNG", "a picture, not a model"},
      {0, "\xFF\xD8\xFF", "a picture, not a model"},
  });
  for (const Mark& mark : kMarks) {
    const bool found = content.size() > mark.offset && content.substr(mark.offset).starts_with(mark.bytes);
    require(!found, "this is {}", mark.advice);
  }
}

bool is_text(std::string_view content) {
  return std::ranges::none_of(content.substr(0, 4096),
                              [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
}

std::string_view first_word(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text.substr(0, text.find_first_of(" \t\r\n{<:#"));
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

void parse_text(std::string_view content, google::protobuf::Message& message) {
  struct FirstError : google::protobuf::io::ErrorCollector {
    void AddError(int line, int column, const std::string& what) override {
      if (found.empty()) found = text("line {}, column {}: {}", line + 1, column + 1, what);
    }
    std::string found;
  } error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(100);
  parser.RecordErrorsTo(&error);
  google::protobuf::io::ArrayInputStream stream(content.data(), static_cast<int>(content.size()));
  const bool parsed = parser.Parse(&stream, &message);
  require(parsed, "this text graph is truncated or damaged at {}", error.found);
}

// Binary messages carry no mark, and one kind may happen to parse as another, so each must also look right.
bool looks_right(const proto::Graph& graph) {
  const auto is_printable = [](const std::string& word) {
    return !word.empty() && std::ranges::none_of(word, [](unsigned char c) { return c < ' '; });
  };
  return graph.node_size() > 0 && is_printable(graph.node(0).name()) && is_printable(graph.node(0).op());
}
bool looks_right(const proto::MetaGraph& meta_graph) { return looks_right(meta_graph.graph_def()); }
bool looks_right(const proto::SavedModel& model) {
  return model.meta_graphs_size() > 0 && looks_right(model.meta_graphs(0));
}

template <class Message>
std::optional<Message> parse_as(std::string_view content, std::initializer_list<std::string_view> first_fields) {
  Message message;
  if (is_text(content)) {
    if (std::ranges::find(first_fields, first_word(content)) == first_fields.end()) return std::nullopt;
    parse_text(content, message);
  } else if (!message.ParseFromArray(content.data(), static_cast<int>(content.size()))) {
    return std::nullopt;
  }
  return looks_right(message) ? std::optional(std::move(message)) : std::nullopt;
}

proto::MetaGraph& choose_graph(proto::SavedModel& model, const std::vector<std::string>& tags) {
  if (tags.empty() && model.meta_graphs_size() == 1) return *model.mutable_meta_graphs(0);
  using Tags = std::set<std::string>;
  const Tags wanted = tags.empty() ? Tags{"serve"} : Tags(tags.begin(), tags.end());
  std::vector<std::string> others;
  for (proto::MetaGraph& graph : *model.mutable_meta_graphs()) {
    const Tags found(graph.meta_info_def().tags().begin(), graph.meta_info_def().tags().end());
    if (found == wanted) return graph;
    others.push_back(join(found, ","));
  }
  fail("no graph has the tags '{}'. The SavedModel has '{}'", join(wanted, ","), join(others, "' and '"));
}

}  // namespace

Source parse_model(std::string_view content, const std::vector<std::string>& tags, const std::filesystem::path& file) {
  require(!content.empty(), "the model is empty");
  require(content.size() < std::numeric_limits<int>::max(), "TensorFlow's files end at 2 GB, and this is larger");
  refuse_other_formats(content);
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);

  if (auto graph = parse_as<proto::Graph>(content, {"node", "library", "versions", "version"}))
    return take_source(*graph);
  if (auto meta_graph = parse_as<proto::MetaGraph>(content, {"meta_info_def", "graph_def"})) {
    Source source = take_source(*meta_graph);
    if (file.extension() == ".meta") source.checkpoint = std::filesystem::path(file).replace_extension();
    return source;
  }
  if (auto model = parse_as<proto::SavedModel>(content, {"saved_model_schema_version", "meta_graphs"})) {
    Source source = take_source(choose_graph(*model, tags));
    if (!file.empty()) source.checkpoint = file.parent_path() / "variables" / "variables";
    return source;
  }
  fail("this is no TensorFlow graph, meta graph or SavedModel, or it is truncated");
}

std::filesystem::path model_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return path;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::filesystem::exists(path / name, ignored)) return path / name;
  }
  fail("{}: this folder has no saved_model.pb. Name the model's file", path.string());
}

}  // namespace thaw::tf
