#include "thaw/convert.h"

#include <algorithm>
#include <fstream>

#include "api/model_impl.h"
#include "core/concerning.h"
#include "export/export.h"
#include "io/file.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;

exporting::Program program_of(const Model::Impl& model) {
  require(!model.has_state(),
          "the model writes variables as it runs, which a converted file would forget. Cut them off with --input and "
          "--output.");
  exporting::Program program{model.graph->clone()};
  for (const TensorInfo& input : model.inputs) program.inputs.push_back(input.name);
  Values results;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (std::ranges::count(program.outputs, model.outputs[i].name) > 0) continue;
    program.outputs.push_back(model.outputs[i].name);
    results.push_back(program.graph->outputs()[i]);
  }
  program.graph->set_outputs(results);
  return program;
}

io::FileWriter writer_of(const exporting::Bytes& content) {
  return [&content](const fs::path& file) {
    std::ofstream stream(file, std::ios::binary);
    content.for_each([&](std::span<const std::byte> bytes) {
      stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    });
    stream.close();
    io::check_written(!stream.fail());
  };
}

}  // namespace

void convert(const Model& model, const fs::path& target, const ConvertOptions& options) {
  static const std::map<fs::path, decltype(&exporting::to_onnx)> kExporters = {
      {".onnx", exporting::to_onnx}, {".xml", exporting::to_openvino}, {".tflite", exporting::to_tflite}};
  const auto exporter = kExporters.find(target.extension());
  require(exporter != kExporters.end(), ErrorKind::BadInput, "'{}' must end in .onnx, .xml or .tflite",
          target.string());

  const auto write = [&] {
    return exporter->second(program_of(model.impl()),
                            {options.channels_first, options.weights == ConvertOptions::Weights::F16});
  };
  exporting::Files files;
  try {
    files = blaming(ErrorKind::Unsupported, [&] { return model.impl().budget().govern(write); });
  } catch (Error& error) {
    rethrow_as(error, model.impl().origin + error.what());
  }
  if (target.extension() != ".xml") return io::replace_file(target, writer_of(files.model));
  io::replace_pair(target, writer_of(files.model), fs::path(target).replace_extension(".bin"),
                   writer_of(files.weights));
}

}  // namespace thaw
