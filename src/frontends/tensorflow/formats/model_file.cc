#include "frontends/tensorflow/formats/model_file.h"

#include <algorithm>
#include <limits>
#include <set>

#include "core/concerning.h"
#include "frontends/tensorflow/formats/foreign.h"
#include "frontends/tensorflow/formats/graph.pb.h"
#include "frontends/tensorflow/formats/graph_proto.h"
#include "frontends/tensorflow/formats/load_info.h"
#include "frontends/tensorflow/formats/locate.h"
#include "frontends/tensorflow/formats/skeleton.h"
#include "frontends/tensorflow/formats/text_format.h"
#include "io/unicode.h"

namespace thaw::tf {
namespace {

/// Enough of a file's beginning to tell text from binary.
constexpr size_t kHeadBytes = 4096;
constexpr size_t kMostBytes = std::numeric_limits<int>::max() - 1;

struct Content {
  /// All of it, or only the head where there is a `file`.
  std::string_view bytes;
  /// A binary file, which is read piece by piece.
  std::shared_ptr<const io::InputFile> file;

  size_t size() const { return file ? file->size() : bytes.size(); }
};

bool is_text(std::string_view content) {
  return std::ranges::none_of(content.substr(0, kHeadBytes),
                              [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
}

// Binary messages carry no mark, and one kind may happen to parse as another, so each must also look right.
bool looks_right(const proto::Graph& graph) {
  const auto is_printable = [](const std::string& word) {
    return !word.empty() && std::ranges::none_of(word, [](unsigned char c) { return c < ' '; });
  };
  return graph.node_size() > 0 && !graph.node(0).name().empty() && is_printable(graph.node(0).op());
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
  const auto tags_of = [](const proto::MetaGraph& graph) {
    return Tags(graph.meta_info_def().tags().begin(), graph.meta_info_def().tags().end());
  };
  Tags given(tags.begin(), tags.end());
  given.erase("");
  // A Hub module's graph for inference has no tags.
  const std::vector<Tags> choices = tags.empty() ? std::vector{Tags{"serve"}, Tags{}} : std::vector{given};
  for (const Tags& wanted : choices) {
    for (proto::MetaGraph& graph : *model.mutable_meta_graphs()) {
      if (tags_of(graph) == wanted) return graph;
    }
  }
  std::vector<std::string> others;
  for (const proto::MetaGraph& graph : model.meta_graphs()) others.push_back(join(tags_of(graph), ","));
  fail("no graph has the tags '{}'. The SavedModel has '{}'", join(choices[0], ","), join(others, "' and '"));
}

/// Says what is wrong with something that does not parse.
[[noreturn]] void refuse(const Content& content) {
  const std::string_view bytes = content.bytes;
  refuse_foreign_file(
      bytes.substr(0, kHeadBytes),
      content.file ? content.file->tail() : bytes.substr(bytes.size() - std::min(bytes.size(), kHeadBytes)));
  require(content.size() <= kMostBytes, "TensorFlow's files end at 2 GB, and this is larger");
  if (!is_text(bytes)) {
    const std::uint64_t needed = content.file ? size_if_whole(*content.file) : size_if_whole(bytes);
    require(needed == 0, "the file is truncated: it has {} bytes, but needs at least {}. Fetch it again.",
            content.size(), needed);
  }
  require(is_text(bytes), "this is no TensorFlow graph, meta graph or SavedModel, or it is damaged. {}",
          io::kEncodingAdvice);
  const std::string_view word = first_word(bytes);
  require(word != "item", "this is a label map, not a graph");
  require(word != "model", "this is the configuration of a training pipeline, not a graph");
  fail("this text is no TensorFlow graph, or it is truncated: it has no whole node, and begins with '{}'",
       word.substr(0, 40));
}

/// Variables are looked for beside `path`, if there is one.
Source parse(Content content, const std::vector<std::string>& tags, const std::filesystem::path& path) {
  const std::string recoded = io::has_byte_order_mark(content.bytes) ? io::as_utf8(content.bytes) : "";
  if (!recoded.empty()) content.bytes = recoded;
  // A Git LFS pointer opens with "version", as a text graph may.
  if (is_text(content.bytes)) io::refuse_failed_download(content.bytes);
  if (content.size() > kMostBytes) refuse(content);

  Source source;
  if (auto graph = parse_as<proto::Graph>(content, {"node", "library", "versions", "version"})) {
    source = take_source(*graph, content.file);
    source.format = "GraphDef";
  } else if (auto meta_graph = parse_as<proto::MetaGraph>(content, {"meta_info_def", "graph_def"})) {
    const bool is_of_checkpoint = path.string().ends_with(".meta");
    if (is_of_checkpoint) drop_init_ops(*meta_graph);
    source = take_source(*meta_graph, content.file);
    source.format = "MetaGraphDef";
    if (is_of_checkpoint) source.checkpoint = checkpoint_prefix(path);
  } else if (auto model = parse_as<proto::SavedModel>(content, {"saved_model_schema_version", "meta_graphs"})) {
    source = take_source(choose_graph(*model, tags), content.file);
    source.format = "SavedModel";
  } else {
    refuse(content);
  }
  if (!path.empty() && (source.format == "SavedModel" || path.stem() == "saved_model") && source.checkpoint.empty())
    source.checkpoint = path.parent_path() / "variables" / "variables";
  if (std::error_code ignored; !path.empty() && (source.format == "SavedModel" || path.stem() == "saved_model"))
    source.assets.folder =
        std::filesystem::canonical(std::filesystem::absolute(path).parent_path(), ignored) / "assets";
  source.is_text = is_text(content.bytes);
  return source;
}

}  // namespace

Source parse_model(std::string_view content, const std::vector<std::string>& tags) {
  return parse({content}, tags, {});
}

Source read_model(const std::filesystem::path& path, const std::vector<std::string>& tags) {
  const ModelPaths paths = locate_model(path);
  const std::filesystem::path& name = paths.graph;
  std::shared_ptr<const io::InputFile> file;
  std::string bytes;
  if (std::error_code ignored; std::filesystem::is_regular_file(name, ignored)) {
    file = std::make_shared<const io::InputFile>(name);
    bytes = file->read(0, std::min(file->size(), kHeadBytes));
  }
  if (!file || (file->size() <= kMostBytes && (is_text(bytes) || io::has_byte_order_mark(bytes)))) {
    file.reset();
    bytes = io::read_file(name);
  }
  Source source = concerning(name.string(), [&] { return parse({bytes, file}, tags, name); });
  if (!paths.checkpoint.empty()) source.checkpoint = paths.checkpoint;
  return source;
}

}  // namespace thaw::tf
