// The command line. This is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>

#include "command.h"
#include "opencl/device_name.h"
#include "thaw/error.h"
#include "tools/text.h"
#include "verbs.h"

namespace thaw::cli {
namespace {

constexpr int kBadModelOrInput = 1;
constexpr int kBadCommandLine = 2;

using Words = std::vector<std::string>;

/// An option that may be given many times, with one value each time.
CLI::Option* add_repeated(CLI::App& verb, const std::string& option, const std::string& form, const std::string& help,
                          const std::function<void(const std::string&)>& take) {
  const auto take_all = [take](const Words& values) { std::for_each(values.begin(), values.end(), take); };
  return verb.add_option_function<Words>(option, take_all, help)->allow_extra_args(false)->type_name(form);
}

void add_names(CLI::App& verb, const std::string& option, Words& names, const std::string& help) {
  add_repeated(verb, option, "NAME", help, [&names](const std::string& name) { names.push_back(name); });
}

CLI::Option* add_path(CLI::App& verb, const std::string& option, const std::string& form, std::filesystem::path& path,
                      const std::string& help) {
  const auto take = [&path](const std::string& value) { path = value; };
  return verb.add_option_function<std::string>(option, take, help)->type_name(form);
}

std::pair<std::string, std::string> split_assignment(const std::string& option, const std::string& value) {
  const size_t equals = value.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw CLI::ValidationError(option, "expected NAME=..., but got '" + value + "'");
  }
  return {value.substr(0, equals), value.substr(equals + 1)};
}

Shape parse_shape(const std::string& sizes) {
  Shape shape;
  if (sizes.empty()) return shape;
  for (const std::string& word : CLI::detail::split(sizes + ",", ',')) {
    std::int64_t size = -1;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), size);
    if (word != "?" && (error != std::errc() || end != word.data() + word.size() || size < -1)) {
      throw CLI::ValidationError("--shape", "expected sizes such as 1,?,?,3, but got '" + sizes + "'");
    }
    shape.push_back(size);
  }
  return shape;
}

void add_model_options(CLI::App& verb, Arguments& arguments) {
  LoadOptions& load = arguments.load;
  add_path(verb, "MODEL", "", arguments.model, "A frozen graph, a SavedModel folder or a .meta file")->required();
  add_names(verb, "--output", load.outputs, "A tensor to compute (default: the model's final results)");
  add_path(verb, "--config", "TEXT_GRAPH", load.config, "A text graph in OpenCV's dialect");
  add_path(verb, "--checkpoint", "PREFIX", load.checkpoint, "The checkpoint that holds the variables");
  verb.add_option("--signature", load.signature, "A SavedModel's signature (default: serving_default)")
      ->type_name("NAME");
  add_repeated(verb, "--tags", "A,B", "The tags of a SavedModel's graph (default: serve)",
               [&load](const std::string& tag) { load.tags.push_back(tag); })
      ->delimiter(',');
  add_repeated(verb, "--shape", "NAME=1,224,224,3", "Fix an input's shape; ? leaves a size open",
               [&load](const std::string& value) {
                 const auto [name, sizes] = split_assignment("--shape", value);
                 load.shapes[name] = parse_shape(sizes);
               });
}

void add_session_options(CLI::App& verb, Arguments& arguments) {
  SessionOptions& session = arguments.session;
  add_path(verb, "--inputs", "ALL.npz", arguments.archive, "Feed each array to the tensor that its key names");
  verb.add_option("--device", session.device, "Where to run (default: cpu)")
      ->type_name("cpu|opencl[:N]|reference")
      ->check([](const std::string& name) {
        const bool is_known = name == "cpu" || name == "reference" || opencl::device_number(name);
        return is_known ? "" : "'" + name + "' is not cpu, opencl, opencl:N or reference";
      });
  const auto take_precision = [&session](const std::string& name) {
    session.precision = name == "f16" ? Precision::F16 : Precision::F32;
  };
  verb.add_option_function<std::string>("--precision", take_precision,
                                        "How an OpenCL device stores numbers (default: f32)")
      ->check(CLI::IsMember({"f32", "f16"}));
  verb.add_option("--threads", session.threads, "Threads to use (default: one for each core)")
      ->check(CLI::Range(0, 4096).description(""))
      ->type_name("N");
  verb.add_flag_callback(
      "--no-winograd", [&session] { session.winograd = false; },
      "Use direct convolution, which is slower but keeps a NaN from spreading");
}

void add_run_options(CLI::App& verb, Arguments& arguments) {
  add_repeated(verb, "FILE", "", "An .npy array or a picture for each input, in order",
               [&arguments](const std::string& file) { arguments.files.emplace_back(file); })
      ->allow_extra_args();
  add_repeated(verb, "--input", "NAME=FILE", "Feed a file to a tensor", [&arguments](const std::string& value) {
    arguments.named_files.emplace_back(split_assignment("--input", value));
  });
  add_path(verb, "--save", "OUT.{npz,png}", arguments.save, "Write the results instead of printing a summary")
      ->check([](const std::string& file) {
        return file.ends_with(".npz") || file.ends_with(".png") ? "" : "'" + file + "' must end in .npz or .png";
      });
}

void add_convert_options(CLI::App& verb, Arguments& arguments) {
  add_path(verb, "TARGET", "", arguments.save, "The .onnx, .xml (OpenVINO IR) or .tflite file to write")
      ->required()
      ->check([](const std::string& file) {
        const bool is_known = file.ends_with(".onnx") || file.ends_with(".xml") || file.ends_with(".tflite");
        return is_known ? "" : "'" + file + "' must end in .onnx, .xml or .tflite";
      });
  add_names(verb, "--input", arguments.load.inputs, "A tensor that will be fed");
  verb.add_flag("--channels-first", arguments.convert.channels_first, "Take and give pictures as NCHW");
  const auto take_weights = [&arguments](const std::string& name) {
    arguments.convert.weights = name == "f16" ? ConvertOptions::Weights::F16 : ConvertOptions::Weights::F32;
  };
  verb.add_option_function<std::string>("--weights", take_weights, "How weights are stored (default: f32)")
      ->check(CLI::IsMember({"f32", "f16"}));
}

void complain(const std::string& message) { std::fprintf(stderr, "thaw: %s\n", tools::harmless(message).c_str()); }

int run_command(int count, char** words) {
  CLI::App app("Runs TensorFlow models without TensorFlow.", "thaw");
  app.set_version_flag("--version", "thaw " THAW_VERSION);
  app.require_subcommand(0, 1);

  Arguments arguments;
  std::string (*chosen)(const Arguments&) = nullptr;
  const auto add_verb = [&](const char* name, decltype(chosen) action, const char* help) -> CLI::App& {
    CLI::App& verb = *app.add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
    add_model_options(verb, arguments);
    return verb;
  };

  CLI::App& run_verb = add_verb("run", run, "Compute a model's outputs");
  add_run_options(run_verb, arguments);
  add_session_options(run_verb, arguments);

  CLI::App& inspect_verb = add_verb("inspect", inspect, "List a model's inputs, outputs and ops");
  add_names(inspect_verb, "--input", arguments.load.inputs, "A tensor that will be fed");
  inspect_verb.add_flag("--simplified", arguments.simplified, "Count the ops that are left after simplification");
  inspect_verb.add_flag("--json", arguments.json, "Print JSON");

  CLI::App& bench_verb = add_verb("bench", bench, "Time a model");
  add_session_options(bench_verb, arguments);
  bench_verb.add_option("--seconds", arguments.bench.seconds, "How long to keep running (default: 2)")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("S");
  bench_verb.add_flag("--profile", arguments.bench.profile, "Show where the time goes");
  bench_verb.add_flag("--json", arguments.json, "Print JSON");

  add_convert_options(add_verb("convert", convert, "Write a model as ONNX, OpenVINO IR or TFLite"), arguments);
  app.add_subcommand("devices", "List what --device may name")->callback([&chosen] { chosen = devices; });

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    complain(std::string(error.what()) + "\nRun with --help to see the options.");
    return kBadCommandLine;
  }
  if (chosen == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return kBadCommandLine;
  }
  const std::string results = chosen(arguments);
  if (std::fputs(results.c_str(), stdout) < 0 || std::fflush(stdout) != 0) throw Error("cannot write the results");
  return 0;
}

}  // namespace
}  // namespace thaw::cli

int thaw::cli::main(int count, char** words) {
  try {
    return thaw::cli::run_command(count, words);
  } catch (const std::bad_alloc&) {
    thaw::cli::complain("out of memory");
  } catch (const std::exception& error) {
    thaw::cli::complain(error.what());
  }
  return thaw::cli::kBadModelOrInput;
}
