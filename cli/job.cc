#include "job.h"

#include <algorithm>

#include "api/feed.h"
#include "io/file.h"
#include "io/numpy.h"
#include "tools/feeds.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;

bool is_archive(const fs::path& file) { return fs::is_regular_file(file) && io::is_npz(io::InputFile(file).head()); }

std::string list_names(const std::vector<TensorInfo>& inputs) {
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const TensorInfo& input : inputs) names.push_back(text("'{}'", input.name));
  return names.empty() ? "none" : join(names, ", ");
}

}  // namespace

Job load_job(const Arguments& arguments) {
  LoadOptions options = arguments.load;
  std::map<std::string, fs::path> sources;
  const auto cut_at = [&](const std::string& name, const fs::path& file) {
    require(sources.emplace(name, file).second, "'{}' is fed twice", name);
    options.inputs.push_back(name);
  };

  Tensors arrays;
  const auto add_archive = [&](const fs::path& file) {
    for (const auto& [name, tensor] : io::read_npz(file)) {
      cut_at(name, file);
      arrays[name] = tensor;
    }
  };
  if (!arguments.archive.empty()) add_archive(arguments.archive);
  std::vector<fs::path> unnamed_files;
  for (const fs::path& file : arguments.files) is_archive(file) ? add_archive(file) : unnamed_files.push_back(file);
  for (const auto& [name, file] : arguments.named_files) cut_at(name, file);

  const auto start = std::chrono::steady_clock::now();
  Job job{.model = Model::load(arguments.model, options), .load_time = std::chrono::steady_clock::now() - start};

  std::vector<TensorInfo> open_inputs = job.model.inputs();
  std::erase_if(open_inputs, [&](const TensorInfo& input) { return sources.contains(input.name); });
  require(unnamed_files.size() <= open_inputs.size(), "{}: there are more files ({}) than inputs to take them ({})",
          arguments.model.string(), unnamed_files.size(), list_names(open_inputs));
  for (size_t i = 0; i < unnamed_files.size(); ++i) sources[open_inputs[i].name] = unnamed_files[i];

  for (const TensorInfo& input : job.model.inputs()) {
    const auto source = sources.find(input.name);
    if (source == sources.end()) continue;
    const Tensor tensor = arrays.contains(input.name) ? arrays[input.name] : tools::read_feed(input, source->second);
    job.feeds[input.name] =
        naming_the_model(arguments, [&] { return fit_feed(input, tensor, source->second.string()); });
  }
  return job;
}

}  // namespace thaw::cli
