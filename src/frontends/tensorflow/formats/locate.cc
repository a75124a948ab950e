#include "frontends/tensorflow/formats/locate.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <set>

#include "core/error.h"
#include "frontends/tensorflow/formats/checkpoint.pb.h"
#include "frontends/tensorflow/formats/sorted_table.h"
#include "frontends/tensorflow/formats/text_format.h"
#include "io/unicode.h"

namespace thaw::tf {
namespace {

namespace fs = std::filesystem;

using Names = std::set<std::string>;

constexpr std::string_view kIndex = ".index";
constexpr std::string_view kMeta = ".meta";
constexpr std::string_view kShard = R"(-?????-of-?????)";
constexpr const char* kStateFile = "checkpoint";
constexpr const char* kSavedVariables = "variables/variables";

// Names

bool is_shard(const std::string& name) { return fnmatch(text("*{}", kShard).c_str(), name.c_str(), 0) == 0; }

std::string without(std::string name, std::string_view suffix) {
  if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  return name;
}

/// The prefix, if the name is that of an index or a shard.
std::optional<std::string> prefix_in(const std::string& name) {
  if (is_shard(name)) return without(name.substr(0, name.size() - kShard.size()), ".data");
  return name.ends_with(kIndex) ? std::optional(without(name, kIndex)) : std::nullopt;
}

/// "model.ckpt" for "model.ckpt-1000"
std::string without_step(const std::string& prefix) {
  const size_t dash = prefix.find_last_not_of("0123456789");
  return dash != std::string::npos && prefix[dash] == '-' ? prefix.substr(0, dash) : prefix;
}

/// A sentence that lists the names, if there are any.
std::string choices(std::string_view opening, const fs::path& folder, const Names& names) {
  constexpr size_t kMostShown = 20;
  std::string lines;
  size_t count = 0;
  for (const std::string& name : names) {
    if (++count <= kMostShown) lines += "\n  " + (folder / name).string();
  }
  if (count > kMostShown) lines += text("\n  and {} more", count - kMostShown);
  return names.empty() ? "" : text(" {}:{}", opening, lines);
}

// Folders

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool has_index(const fs::path& prefix) { return is_file(fs::path(prefix) += kIndex); }

Names names_in(const fs::path& folder) {
  Names names;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    // macOS puts a "._" file beside each file of an archive.
    if (std::string name = entry->path().filename(); !name.starts_with("._")) names.insert(std::move(name));
  }
  return names;
}

/// Empty unless the folder is a SavedModel's.
fs::path saved_model_in(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (is_file(folder / name)) return folder / name;
  }
  return {};
}

/// The SavedModel with the highest number, in a folder as TensorFlow Serving takes it. Empty if there is none.
fs::path latest_version_in(const fs::path& folder) {
  std::pair<std::uint64_t, fs::path> latest;
  for (const std::string& name : names_in(folder)) {
    if (name.find_first_not_of("0123456789") == std::string::npos && !saved_model_in(folder / name).empty())
      latest = std::max(latest, {std::strtoull(name.c_str(), nullptr, 10), folder / name});
  }
  return latest.second;
}

/// Empty unless the prefix is that of a SavedModel's variables.
fs::path saved_model_around(const fs::path& prefix) {
  std::error_code ignored;
  if (!fs::absolute(prefix, ignored).lexically_normal().string().ends_with(text("/{}", kSavedVariables))) return {};
  return saved_model_in((prefix.parent_path() / "..").lexically_normal());
}

/// Whether a file holds a whole checkpoint of version 1, which has no suffix to know it by.
bool is_table(const fs::path& path) {
  try {
    return is_file(path) && SortedTable::ends_like_one(io::InputFile(path).tail());
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return false;  // It is reported if it is read.
  }
}

bool is_prefix(const fs::path& path) {
  if (has_index(path)) return true;
  const auto belongs = [&](const std::string& name) { return prefix_in(name) == path.filename().string(); };
  std::error_code ignored;
  return !fs::exists(path, ignored) && std::ranges::any_of(names_in(path.parent_path()), belongs);
}

Names checkpoints_in(const fs::path& folder) {
  Names prefixes;
  for (const std::string& name : names_in(folder)) {
    const std::optional<std::string> prefix = prefix_in(name);
    if (prefix ? is_file(folder / name) : is_table(folder / name)) prefixes.insert(prefix.value_or(name));
  }
  if (has_index(folder / kSavedVariables)) prefixes.insert(kSavedVariables);
  return prefixes;
}

Names graphs_in(const fs::path& folder) {
  Names names = names_in(folder);
  std::erase_if(names, [&](const std::string& name) {
    const bool is_graph = name.ends_with(".pb") || name.ends_with(".pbtxt") || name.ends_with(kMeta);
    return !is_graph && saved_model_in(folder / name).empty();
  });
  return names;
}

Names models_in(const fs::path& folder) {
  Names models = graphs_in(folder);
  for (const std::string& name : names_in(folder)) {
    if (name.ends_with(".h5") || name.ends_with(".hdf5") || name.ends_with(".keras")) models.insert(name);
  }
  return models;
}

/// The checkpoint that a state file calls the latest. Its folder is often one of another machine, and is left out.
std::optional<std::string> latest_in(const fs::path& state_file) {
  constexpr std::uint64_t kLargestState = 16U << 20U;
  proto::CheckpointState state;
  try {
    const io::InputFile file(state_file);
    if (file.size() > kLargestState) return std::nullopt;
    parse_text(io::as_utf8(file.read(0, file.size())), "list of checkpoints", state);
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return std::nullopt;  // The checkpoints are whole without it.
  }
  const std::string& path = state.model_checkpoint_path();
  return path.empty() ? std::nullopt : std::optional(path.substr(path.find_last_of("/\\") + 1));
}

fs::path choose_checkpoint(const fs::path& folder, const Names& prefixes) {
  require(!prefixes.empty(), "{}: there is no checkpoint in this folder", folder.string());
  if (prefixes.size() == 1) return folder / *prefixes.begin();
  const std::optional<std::string> latest = latest_in(folder / kStateFile);
  require(latest && prefixes.contains(*latest),
          "{}: this folder has several checkpoints, and no file 'checkpoint' that says which is the latest.{}",
          folder.string(), choices("Name one", folder, prefixes));
  return folder / *latest;
}

/// The folder that a state file or a part of a SavedModel stands for. Otherwise the path itself.
fs::path widened(const fs::path& path) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const fs::path name = path.filename();
  const bool is_part = (name == "keras_metadata.pb" || name == "fingerprint.pb") && !saved_model_in(folder).empty();
  return is_file(path) && (is_part || (name == kStateFile && latest_in(path))) ? folder : path;
}

ModelPaths with_graph(const fs::path& prefix) {
  if (const fs::path meta = fs::path(prefix) += kMeta; is_file(meta)) return {meta, prefix};
  if (const fs::path saved_model = saved_model_around(prefix); !saved_model.empty()) return {saved_model, prefix};
  // Training often writes the graph only with its first checkpoint.
  const fs::path folder = prefix.parent_path();
  const Names graphs = graphs_in(folder);
  const auto is_of_same_run = [&](const std::string& name) {
    return name.ends_with(kMeta) && without_step(without(name, kMeta)) == without_step(prefix.filename());
  };
  if (std::ranges::count_if(graphs, is_of_same_run) == 1)
    return {folder / *std::ranges::find_if(graphs, is_of_same_run), prefix};
  fail(
      "{0}: a checkpoint holds only weights, and its graph {0}.meta is missing. Give a graph as the model, and this as "
      "its checkpoint.{1}",
      prefix.string(), choices("Beside it lie", folder, graphs));
}

}  // namespace

ModelPaths locate_model(const fs::path& given) {
  const fs::path path = widened(given);
  if (io::is_folder(path)) {
    if (const fs::path file = saved_model_in(path); !file.empty()) return {file, path / kSavedVariables};
    if (const Names prefixes = checkpoints_in(path); !prefixes.empty())
      return with_graph(choose_checkpoint(path, prefixes));
    if (const fs::path latest = latest_version_in(path); !latest.empty() && !has_index(path))
      return locate_model(latest);
    require(has_index(path), "{}: this folder has no saved_model.pb and no checkpoint.{}", path.string(),
            choices("Name the model", path, models_in(path)));
  }
  const bool is_checkpoint = is_file(path) ? prefix_in(path.filename()) || is_table(path) : is_prefix(path);
  return is_checkpoint ? with_graph(checkpoint_prefix(path)) : ModelPaths{path};
}

fs::path checkpoint_prefix(const fs::path& given) {
  if (has_index(given)) return given;
  const fs::path path = widened(given);
  const fs::path folder = io::is_folder(path) ? path : path.parent_path();
  if (const fs::path file = saved_model_in(folder); !file.empty() && (path == folder || path == file))
    return folder / kSavedVariables;
  if (io::is_folder(path)) return choose_checkpoint(path, checkpoints_in(path));
  return prefix_in(path).value_or(without(path, kMeta));
}

fs::path shard_path(const std::string& stem, int shard, int count) {
  return text("{}-{:05}-of-{:05}", stem, shard, count);
}

std::vector<fs::path> version1_files(const fs::path& prefix) {
  if (is_file(prefix)) return {prefix};
  const fs::path folder = prefix.parent_path();
  const std::string stem = prefix.filename();
  for (const std::string& name : names_in(folder)) {
    if (name.size() != stem.size() + kShard.size() || !name.starts_with(stem) || !is_shard(name)) continue;
    std::vector<fs::path> files(std::max(std::strtol(name.c_str() + name.rfind('-') + 1, nullptr, 10), 1L));
    for (int shard = 0; shard < std::ssize(files); ++shard) files[shard] = shard_path(prefix, shard, files.size());
    return files;
  }
  Names others = checkpoints_in(folder);
  others.erase(stem);
  fail("there is no checkpoint at {0}: {0}.index is missing.{1}", prefix.string(),
       choices("Name another as the checkpoint", folder, others));
}

}  // namespace thaw::tf
