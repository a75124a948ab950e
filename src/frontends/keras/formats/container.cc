#include "frontends/keras/formats/container.h"

#include <algorithm>

#include "core/concerning.h"
#include "frontends/keras/formats/zip.h"
#include "io/file.h"
#include "io/unicode.h"

namespace thaw::keras {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kHeadBytes = 4096;
constexpr const char* kConfigFile = "config.json";
constexpr const char* kWeightsFile = "model.weights.h5";
constexpr const char* kShardsFile = "model.weights.json";

/// The members of a zip archive, or the files of a folder, by name.
using Members = std::function<std::optional<Bytes>(const std::string&)>;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

Json json_in(const Bytes& bytes) {
  constexpr std::uint64_t kLargest = 256U << 20U;
  require(bytes.size() <= kLargest, ErrorKind::Limit, "the JSON has over {} bytes", kLargest);
  const Json json = parse_json(io::as_utf8(bytes.all()));
  // Many people pass the result of to_json() to json.dump().
  return json.is_string() ? parse_json(json.text) : json;
}

/// Python wrote it as text, which on Windows means that system's line ends and code page.
std::string vocabulary_text(const std::string& name, std::string content) {
  if (content.find("\r\n") == std::string::npos) return content;
  std::erase(content, '\r');
  return concerning(text("{}, which Windows wrote (unzip the model, save this as UTF-8, and give the folder)", name),
                    [&] { return io::decode(content, "UTF-8"); });
}

/// Where Keras 2 kept an asset until 2.14.
std::string early_path(const std::string& path) {
  fs::path early;
  for (const fs::path& step : fs::path(path)) early /= step == "layers" ? kEarlyLayersFolder : step;
  return early.string();
}

Container from_hdf5(const Bytes& bytes) {
  hdf5::File file(bytes);
  const auto attribute = [&](std::string_view name) {
    const auto strings = file.strings(file.root(), name);
    return strings && strings->size() == 1 ? strings->front() : "";
  };
  Container container{"Keras HDF5", {}, WeightIndex(), attribute("keras_version"), attribute("backend")};
  require(container.weights->add(file), "this is an HDF5 file, but it holds no Keras model and no weights of one");
  if (const std::string config = attribute("model_config"); !config.empty())
    container.architecture = json_in(Bytes::viewing(config));
  return container;
}

Container from_members(const Members& members, std::string format) {
  Container container{std::move(format), json_in(members(kConfigFile).value()), WeightIndex()};
  if (const std::optional<Bytes> metadata = members("metadata.json"))
    container.keras_version = json_in(*metadata)["keras_version"].text;
  const auto add = [&](const std::string& name) {
    const std::optional<Bytes> bytes = members(name);
    if (bytes) {
      hdf5::File file = concerning(name, [&] { return hdf5::File(*bytes); });
      container.weights->add(file);
    }
    return bytes.has_value();
  };
  if (!add(kWeightsFile)) {
    int shards = 0;
    while (add(text("model_{:05}.weights.h5", shards))) ++shards;
    require(shards > 0, "it holds an architecture, but no {}", kWeightsFile);
  }
  container.weights->asset = [members](const std::string& name) {
    const std::string path = "assets/" + name;
    std::optional<Bytes> bytes = members(path);
    if (!bytes) bytes = members(early_path(path));
    return bytes ? std::optional(vocabulary_text(path, bytes->all())) : std::nullopt;
  };
  return container;
}

std::optional<Container> from_folder(const fs::path& folder) {
  if (!is_file(folder / kConfigFile) || !(is_file(folder / kWeightsFile) || is_file(folder / kShardsFile)))
    return std::nullopt;
  const auto members = [folder](const std::string& name) {
    return is_file(folder / name) ? std::optional(Bytes::of_file(folder / name)) : std::nullopt;
  };
  return from_members(members, "Keras folder");
}

Container from_zip(const Bytes& bytes) {
  const auto directory = std::make_shared<const std::map<std::string, ZipMember>>(read_zip_directory(bytes));
  // Someone may have zipped the unpacked folder again.
  const auto is_config = [](const auto& entry) { return fs::path(entry.first).filename() == kConfigFile; };
  const auto config = std::ranges::find_if(*directory, is_config);
  require(config != directory->end(), "this zip archive has no {}, as a .keras file must", kConfigFile);
  const std::string prefix = config->first.substr(0, config->first.rfind('/') + 1);
  const auto members = [directory, prefix](const std::string& name) {
    const auto member = directory->find(prefix + name);
    return member == directory->end() ? std::nullopt : std::optional(member->second.content());
  };
  return from_members(members, "Keras archive");
}

Container from_json(const Bytes& bytes) {
  Container container{"Keras architecture and weights", json_in(bytes)};
  container.keras_version = container.architecture["keras_version"].text;
  container.backend = container.architecture["backend"].text;
  return container;
}

using Opener = Container (*)(const Bytes&);

/// Null for a file that is none of Keras's.
Opener opener_for(const Bytes& bytes) {
  std::string ends = bytes.peek(0, kHeadBytes);
  const bool is_zip = ends.starts_with("PK\3\4");
  if (!is_zip && hdf5::File::is_hdf5(bytes)) return from_hdf5;
  if (is_zip) ends += bytes.peek(bytes.size() - std::min(bytes.size(), kHeadBytes), kHeadBytes);
  if (io::has_byte_order_mark(ends)) std::erase(ends, '\0');
  const auto mentions = [&](std::string_view word) { return ends.find(word) != std::string::npos; };
  if (is_zip) return mentions(kWeightsFile) || mentions(kShardsFile) || mentions("keras_version") ? from_zip : nullptr;
  const size_t start = ends.find_first_not_of(" \t\r\n\xEF\xBB\xBF\xFE\xFF");
  const bool is_json = start != std::string::npos && std::string_view("{[\"").find(ends[start]) != std::string::npos;
  return is_json && mentions("class_name") && !mentions("modelTopology") ? from_json : nullptr;
}

std::optional<Container> open_path(const fs::path& path) {
  if (io::is_folder(path)) return concerning(path.string(), [&] { return from_folder(path); });
  if (!is_file(path)) return std::nullopt;
  const Bytes bytes = Bytes::of_file(path);
  const Opener opener = opener_for(bytes);
  return opener ? std::optional(concerning(path.string(), [&] { return opener(bytes); })) : std::nullopt;
}

std::optional<Container> open_memory(std::string_view content) {
  const Opener opener = opener_for(Bytes::viewing(content));
  return opener ? std::optional(opener(Bytes::owning(std::string(content)))) : std::nullopt;
}

Container combined(Container first, Container second) {
  const bool first_is_architecture = !first.weights || second.architecture.is_null();
  Container& architecture = first_is_architecture ? first : second;
  Container& weights = first_is_architecture ? second : first;
  require(!architecture.architecture.is_null(), ErrorKind::BadInput,
          "both the model and its config hold only weights. One must be the architecture's JSON.");
  require(weights.weights.has_value(), ErrorKind::BadInput,
          "both the model and its config hold only an architecture. One must be the weights.");
  architecture.weights = std::move(weights.weights);
  if (architecture.keras_version.empty()) architecture.keras_version = weights.keras_version;
  if (!weights.backend.empty()) architecture.backend = weights.backend;
  return std::move(architecture);
}

}  // namespace

std::optional<Container> open_container(const frontends::ModelData& data, const LoadOptions& options) {
  std::optional<Container> model = data.path.empty() ? open_memory(data.bytes) : open_path(data.path);
  if (!model) return std::nullopt;
  const std::string origin = data.path.empty() ? "" : data.path.string() + ": ";
  require(options.checkpoint.empty(), ErrorKind::Unsupported,
          "{}a Keras file takes no checkpoint. Its weights, in .h5 or .keras, can be given as the config (--config).",
          origin);
  if (!data.config.empty() || !options.config.empty()) {
    // It may be a pipe, and what is wrong with its path has to be said.
    std::optional<Container> config = data.config.empty() ? open_path(options.config) : open_memory(data.config);
    if (!config && data.config.empty() && !is_file(options.config)) config = open_memory(io::read_file(options.config));
    require(config.has_value(), ErrorKind::BadInput,
            "{}this is a Keras file, but its config is neither the JSON of a Keras model nor its weights", origin);
    return combined(std::move(*model), std::move(*config));
  }
  require(!model->architecture.is_null(), ErrorKind::BadInput,
          "{}this Keras file holds only weights. Give the architecture, which model.to_json() writes, as its config "
          "(--config architecture.json).",
          origin);
  require(model->weights.has_value(), ErrorKind::BadInput,
          "{}this is a Keras model's architecture, without weights. Give those as its config (--config weights.h5).",
          origin);
  return model;
}

}  // namespace thaw::keras
