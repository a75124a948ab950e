#include "tensorflow/formats/model_file.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "core/concerning.h"
#include "io/unicode.h"
#include "tensorflow/formats/graph.pb.h"
#include "tensorflow/formats/graph_proto.h"
#include "tensorflow/formats/skeleton.h"
#include "tensorflow/formats/text_format.h"

namespace thaw::tf {
namespace {

using namespace std::string_view_literals;

/// Enough of a file's beginning to tell text from binary.
constexpr size_t kHeadBytes = 4096;

struct Content {
  /// All of it, or only the head where there is a `file`.
  std::string_view bytes;
  /// A binary file, which is read piece by piece.
  std::shared_ptr<const io::InputFile> file;
};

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
  return std::ranges::none_of(content.substr(0, kHeadBytes),
                              [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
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

bool parse_binary(const Content& content, google::protobuf::Message& message) {
  if (!content.file) return message.ParseFromArray(content.bytes.data(), static_cast<int>(content.bytes.size()));
  const std::optional<std::string> skeleton = read_skeleton(*content.file, *message.GetDescriptor());
  return skeleton && message.ParseFromString(*skeleton);
}

template <class Message>
std::optional<Message> parse_as(const Content& content, std::initializer_list<std::string_view> first_fields) {
  Message message;
  if (is_text(content.bytes)) {
    if (std::ranges::find(first_fields, first_word(content.bytes)) == first_fields.end()) return std::nullopt;
    parse_text(content.bytes, "text graph", message);
  } else if (!parse_binary(content, message)) {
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

/// Variables are looked for beside `path`, if there is one.
Source parse(Content content, const std::vector<std::string>& tags, const std::filesystem::path& path) {
  const size_t size = content.file ? content.file->size() : content.bytes.size();
  require(size > 0, "the model is empty");
  require(size < std::numeric_limits<int>::max(), "TensorFlow's files end at 2 GB, and this is larger");
  refuse_other_formats(content.bytes);
  const std::string recoded = io::has_byte_order_mark(content.bytes) ? io::as_utf8(std::string(content.bytes)) : "";
  if (!recoded.empty()) content.bytes = recoded;

  Source source;
  if (auto graph = parse_as<proto::Graph>(content, {"node", "library", "versions", "version"})) {
    source = take_source(*graph, content.file);
    source.format = "GraphDef";
  } else if (auto meta_graph = parse_as<proto::MetaGraph>(content, {"meta_info_def", "graph_def"})) {
    source = take_source(*meta_graph, content.file);
    source.format = "MetaGraphDef";
    if (path.extension() == ".meta") source.checkpoint = std::filesystem::path(path).replace_extension();
  } else if (auto model = parse_as<proto::SavedModel>(content, {"saved_model_schema_version", "meta_graphs"})) {
    source = take_source(choose_graph(*model, tags), content.file);
    source.format = "SavedModel";
    if (!path.empty()) source.checkpoint = path.parent_path() / "variables" / "variables";
  } else {
    fail("this is no TensorFlow graph, meta graph or SavedModel, or it is truncated");
  }
  source.is_text = is_text(content.bytes);
  return source;
}

/// The path itself, or the file in it if it is a SavedModel's folder.
std::filesystem::path model_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return path;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::filesystem::exists(path / name, ignored)) return path / name;
  }
  fail("{}: this folder has no saved_model.pb. Name the model's file", path.string());
}

}  // namespace

Source parse_model(std::string_view content, const std::vector<std::string>& tags) {
  return parse({content}, tags, {});
}

Source read_model(const std::filesystem::path& path, const std::vector<std::string>& tags) {
  const std::filesystem::path name = model_file(path);
  std::shared_ptr<const io::InputFile> file;
  std::string bytes;
  if (std::error_code ignored; std::filesystem::is_regular_file(name, ignored)) {
    file = std::make_shared<const io::InputFile>(name);
    bytes = file->read(0, std::min(file->size(), kHeadBytes));
  }
  if (is_text(bytes) || io::has_byte_order_mark(bytes)) {
    file.reset();
    bytes = io::read_file(name);
  }
  io::refuse_failed_download(name, bytes);
  return concerning(name.string(), [&] { return parse({bytes, file}, tags, name); });
}

}  // namespace thaw::tf
