#include "frontends/tensorflow/loading/assets.h"

#include <algorithm>

#include "core/spending.h"
#include "frontends/tensorflow/cut/cut.h"
#include "io/file.h"

namespace thaw::tf {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

void attach_assets(Source& source, const fs::path& chosen) {
  if (!chosen.empty()) {
    require(io::is_folder(chosen), ErrorKind::BadInput, "{}: the assets must be a folder", chosen.string());
    std::error_code error;
    source.assets = {fs::canonical(chosen, error), true};
  }
  std::map<std::string, std::string> paths;
  for (const auto& [tensor, name] : source.load_info.asset_names)
    paths[TensorName::parse(tensor).node] = (source.assets.folder / name).string();
  for (SourceNode& node : source.nodes) {
    const auto path = paths.find(node.name);
    if (path == paths.end()) continue;
    auto attrs = std::make_shared<Attrs>();
    attrs->set_one("dtype", DataType{7});  // DT_STRING
    attrs->set_one<StoredTensor>("value", scalar_tensor(path->second));
    node = {node.name, "Const", {}, std::move(attrs)};
  }
}

bool names_asset(const Assets& assets, const std::string& path) {
  return !assets.folder.empty() && (assets.is_chosen || lies_in(path, assets.folder));
}

fs::path asset_file(const Assets& assets, const std::string& path) {
  require(names_asset(assets, path) && path.find('\0') == std::string::npos, ErrorKind::Unsupported,
          "it reads '{}', and a model may not touch files but those among its assets. If a file of that name is meant "
          "for it, name its folder as the assets (--assets FOLDER).",
          path);
  const fs::path named =
      lies_in(path, assets.folder) ? fs::path(path) : assets.folder / path.substr(path.find_last_of("/\\") + 1);
  std::error_code error;
  // Every part of the path must exist: past one that does not, `..` would hide the links that follow.
  const fs::path file = fs::canonical(named, error);
  require(!error, "{}: {}", named.string(), error.message());
  require(
      lies_in(file, assets.folder), ErrorKind::Unsupported,
      "the asset {} leads out of its folder, and a model may not touch files elsewhere. Replace any link by its file.",
      named.string());
  return file;
}

std::string read_asset(const fs::path& file) {
  const io::InputFile asset(file);
  require_room(asset.size());
  std::string content = asset.read(0, asset.size());
  // A vocabulary may be empty, or begin as a web page does.
  if (content.starts_with("version https://git-lfs")) io::refuse_failed_download(file, content);
  return content;
}

}  // namespace thaw::tf
