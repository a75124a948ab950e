#include "thaw/convert.h"

#include <algorithm>
#include <fstream>

#include "api/conversion_advice.h"
#include "api/model_impl.h"
#include "core/concerning.h"
#include "export/export.h"
#include "io/file.h"
#include "io/harmless.h"
#include "io/numpy.h"
#include "ops/random.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;

struct FileFormat {
  exporting::Files (*write)(exporting::Program, const exporting::Options&);
  /// What its runtime needs rounded, to run layers on integer kernels.
  quantize::Reach reach;
};

void check_options(const fs::path& target, const ConvertOptions& options) {
  const bool is_int8 = options.precision == Precision::Int8;
  require(options.precision != Precision::F16, ErrorKind::BadInput,
          "a converted file computes in f32 or int8. It can store its weights as f16.");
  require(!is_int8 || options.weights == ConvertOptions::Weights::F32, ErrorKind::BadInput,
          "choose int8 or weights in f16, not both");
  require(!options.int8_io || (is_int8 && target.extension() == ".tflite" && !options.channels_first),
          ErrorKind::BadInput, "int8 inputs and outputs are for a .tflite file in int8, with its channels last");
}

std::unique_ptr<Graph> graph_to_write(const Model::Impl& model, const FileFormat& format,
                                      const ConvertOptions& options) {
  if (options.precision != Precision::Int8) return model.graph->clone();
  return quantized_graph(
      model, {.reach = options.int8_io ? quantize::Reach::Ends : format.reach, .quantizes_slight_layers = true});
}

/// The name under which the file takes a variable.
std::string state_name(const Model::Impl& model, const std::string& variable) {
  const auto is_taken = [&](const std::string& name) {
    const auto clashes = [&](const TensorInfo& end) { return end.name == name || end.name == name + "/next"; };
    return std::ranges::any_of(model.inputs, clashes) || std::ranges::any_of(model.outputs, clashes);
  };
  std::string name = io::harmless(variable);
  while (is_taken(name)) name += "/state";
  return name;
}

Tensors first_state(const Model::Impl& model) {
  Tensors state;
  for (size_t i = 0; i < model.variables.read.size(); ++i) {
    const std::string name = state_name(model, model.variables.read[i]);
    require(model.variables.initial[i].has_value(), "the variable '{}' has no first value", name);
    state.emplace(name, model.variables.initial[i]);
  }
  return state;
}

exporting::Program program_of(const Model::Impl& model, const FileFormat& format, const ConvertOptions& options) {
  const frontends::ImportedVariables& variables = model.variables;
  if (model.has_state() && !options.state) {
    fail(
        "the model keeps state in variables such as '{}', which a converted file would forget. Add --state "
        "to make them inputs and outputs.",
        state_name(model, (variables.written.empty() ? variables.read : variables.written)[0]));
  }
  // How far a seeded op has drawn is state too, but none that a file can hand on.
  if (const Node* draw = model.has_state() ? ops::find_seeded_draw(*model.graph) : nullptr)
    fail("node '{}' draws from a seed, which is state that a converted file cannot keep", draw->name());
  exporting::Program program{graph_to_write(model, format, options)};
  for (const TensorInfo& input : model.inputs) program.inputs.push_back(input.name);
  Values results;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (std::ranges::count(program.outputs, model.outputs[i].name) > 0) continue;
    program.outputs.push_back(model.outputs[i].name);
    results.push_back(program.graph->outputs()[i]);
  }
  for (size_t i = 0; i < variables.read.size(); ++i) {
    Type& type = program.graph->inputs()[program.inputs.size()]->type;
    if (!type.has_rank() && variables.initial[i].has_value()) type.dims = unknown_dims(variables.initial[i].rank());
    program.inputs.push_back(state_name(model, variables.read[i]));
  }
  for (size_t i = 0; i < variables.written.size(); ++i) {
    program.outputs.push_back(state_name(model, variables.written[i]) + "/next");
    results.push_back(program.graph->outputs()[model.outputs.size() + i]);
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

fs::path weights_path(const fs::path& target) {
  return fs::path(target).replace_extension(target.extension() == ".xml" ? ".bin" : ".onnx.data");
}

fs::path state_path(const fs::path& target) { return fs::path(target).replace_extension(".state.npz"); }

void check_source_is_safe(const fs::path& source, const fs::path& target) {
  for (const fs::path& written : {target, weights_path(target), state_path(target)}) {
    std::error_code is_missing;
    require(!fs::equivalent(source, written, is_missing), ErrorKind::BadInput,
            "converting to '{}' would overwrite the model, '{}'", target.string(), source.string());
  }
}

void save(const exporting::Files& files, const fs::path& target) {
  if (target.extension() != ".xml" && files.weights.size() == 0)
    return io::replace_file(target, writer_of(files.model));
  io::replace_pair(target, writer_of(files.model), weights_path(target), writer_of(files.weights));
}

void warn_of_unneeded_inputs(const Model::Impl& model) {
  for (const std::string& name : model.options.inputs) {
    if (const auto feed = model.feeds.find(name); feed != model.feeds.end() && !feed->second)
      model.warn(text("the outputs do not need the input '{}', so the file does not take it", io::harmless(name)));
  }
}

}  // namespace

void convert(const Model& model, const fs::path& target, const ConvertOptions& options) {
  static const std::map<fs::path, FileFormat> kFormats = {
      {".onnx", {exporting::to_onnx, quantize::Reach::LayerResults}},
      {".xml", {exporting::to_openvino, quantize::Reach::LayerInputs}},
      {".tflite", {exporting::to_tflite, quantize::Reach::AllOps}}};
  const auto format = kFormats.find(target.extension());
  require(format != kFormats.end(), ErrorKind::BadInput, "'{}' must end in .onnx, .xml or .tflite", target.string());
  check_options(target, options);
  check_source_is_safe(model.impl().path, target);

  const auto files_of = [&](const Model::Impl& cut) {
    const auto write = [&] {
      return format->second.write(
          program_of(cut, format->second, options),
          {options.channels_first, options.weights == ConvertOptions::Weights::F16,
           options.precision == Precision::Int8, options.int8_io, weights_path(target).filename()});
    };
    return blaming(ErrorKind::Unsupported, [&] { return cut.budget().govern(write); });
  };
  exporting::Files files;
  Tensors state;
  try {
    files = files_of(model.impl());
    state = first_state(model.impl());
  } catch (const exporting::Inexpressible& refusal) {
    throw Error(refusal.kind(), model.impl().origin + with_advice(refusal, model.impl(), files_of));
  } catch (Error& error) {
    rethrow_as(error, model.impl().origin + error.what());
  }
  warn_of_unneeded_inputs(model.impl());
  for (const std::string& warning : files.warnings) model.impl().warn(warning);
  if (!model.impl().has_state()) return save(files, target);
  // Both are written in full before either takes its place.
  io::replace_file(state_path(target), [&](const fs::path& file) {
    io::write_npz(file, state);
    save(files, target);
  });
}

}  // namespace thaw
