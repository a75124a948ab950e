// The command line. This is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>
#include <cstdio>

#include "backends/registry/registry.h"
#include "command.h"
#include "core/budget.h"
#include "core/limits.h"
#include "terminal.h"
#include "values.h"
#include "verbs.h"

namespace thaw::cli {
namespace {

using Words = std::vector<std::string>;

template <class Parse>
auto parsed(const std::string& option, const std::string& value, Parse parse) {
  try {
    return parse(value);
  } catch (const std::invalid_argument& wanted) {
    throw CLI::ValidationError(option, std::string("expected ") + wanted.what() + ", but got '" + value + "'");
  }
}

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

/// An option whose value `parse` reads, or else throws std::invalid_argument for.
template <class Field, class Parse>
void add_parsed(CLI::App& verb, const std::string& option, const std::string& form, Field& field, Parse parse,
                const std::string& help) {
  const auto take = [&field, option, parse](const std::string& value) { field = parsed(option, value, parse); };
  verb.add_option_function<std::string>(option, take, help)->type_name(form);
}

/// A check that a file's name ends in one of the extensions.
std::function<std::string(const std::string&)> ends_in(const Words& extensions) {
  return [extensions](const std::string& file) {
    const bool is_known = std::ranges::count(extensions, std::filesystem::path(file).extension().string()) > 0;
    return is_known ? "" : "'" + file + "' must end in " + CLI::detail::join(extensions, " or ");
  };
}

void add_model_options(CLI::App& verb, Arguments& arguments) {
  LoadOptions& load = arguments.load;
  add_path(verb, "MODEL", "", arguments.model, "A frozen graph, a SavedModel, a checkpoint or a Keras file")
      ->required();
  add_names(verb, "--output", load.outputs, "A tensor to compute (default: the model's final results)");
  add_path(verb, "--config", "FILE", load.config, "A Keras architecture's JSON, or a text graph in OpenCV's dialect");
  add_path(verb, "--checkpoint", "PREFIX", load.checkpoint, "The checkpoint that holds the variables");
  add_path(verb, "--assets", "FOLDER", load.assets, "Where its vocabularies lie (default: a SavedModel's assets)");
  verb.add_option("--signature", load.signature, "A SavedModel's signature (default: serving_default)")
      ->type_name("NAME");
  add_repeated(verb, "--tags", "A,B", "The tags of a SavedModel's graph (default: serve)",
               [&load](const std::string& tag) { load.tags.push_back(tag); })
      ->delimiter(',');
  add_repeated(verb, "--shape", "NAME=1,224,224,3", "Fix an input's shape; ? leaves a size open",
               [&load](const std::string& value) {
                 const auto [name, sizes] = parsed("--shape", value, split_assignment);
                 load.shapes[name] = parsed("--shape", sizes, parse_shape);
               });
  add_repeated(verb, "--limit", "NAME=N",
               "Change nodes, nesting, tensor_bytes, memory_bytes, folding or loop_steps; N may end in K, M or G",
               [&load](const std::string& value) {
                 const auto [name, number] = parsed("--limit", value, split_assignment);
                 try {
                   set_limit(load.limits, name, parsed("--limit", number, parse_amount));
                 } catch (const Error& error) {
                   throw CLI::ValidationError("--limit", error.what());
                 }
               });
}

void add_precision(CLI::App& verb, Arguments& arguments, Precision& precision, const Words& choices,
                   const std::string& help) {
  const auto take = [&precision](const std::string& name) {
    precision = name == "f32" ? Precision::F32 : name == "f16" ? Precision::F16 : Precision::Int8;
  };
  verb.add_option_function<std::string>("--precision", take, help)->check(CLI::IsMember(choices));
  add_path(verb, "--ranges", "FILE", arguments.load.ranges, "What `thaw calibrate` wrote, for --precision int8");
}

void add_threads(CLI::App& verb, SessionOptions& session) {
  verb.add_option("--threads", session.threads, "Threads to use (default: one for each core)")
      ->check(CLI::Range(0, 1024).description(""))
      ->type_name("N");
}

void add_session_options(CLI::App& verb, Arguments& arguments) {
  SessionOptions& session = arguments.session;
  add_path(verb, "--inputs", "ALL.npz", arguments.archive, "Feed each array to the tensor that its key names");
  verb.add_option("--device", session.device, "Where to run (default: cpu)")
      ->type_name("cpu|opencl[:N]|reference")
      ->check([](const std::string& name) {
        const bool is_known = backends::is_device_name(name);
        return is_known ? "" : "'" + name + "' is not cpu, opencl, opencl:N or reference";
      });
  add_precision(verb, arguments, session.precision, {"f32", "f16", "int8"},
                "f16 is for an OpenCL device, and int8 for the CPU (default: f32)");
  add_threads(verb, session);
  verb.add_flag_callback(
      "--no-winograd", [&session] { session.winograd = false; },
      "Use direct convolution, which is slower but keeps a NaN from spreading");
}

void add_table_options(CLI::App& verb, tools::TableOptions& table) {
  verb.option_defaults()->group("Tables (a row is an example, and columns go to the inputs of their names)");
  CLI::Option* columns = add_repeated(verb, "--columns", "A,B", "Feed these columns, in this order",
                                      [&table](const std::string& name) { table.columns.push_back(name); });
  columns->delimiter(',');
  verb.add_flag("--lines", table.lines, "Feed each line of a text file as an example")->excludes(columns);
}

void add_picture_options(CLI::App& verb, tools::Preparation& preparation) {
  verb.option_defaults()->group("Pictures (fed as RGB, 0 to 255, and resized to the input where its size is fixed)");
  add_parsed(verb, "--size", "WxH", preparation.size, parse_size, "Resize to this, such as 300x300");
  verb.add_flag("--crop", preparation.crop, "Keep the proportions and cut off the edges, instead of stretching");
  verb.add_flag("--bgr", preparation.bgr, "Feed blue, green, red, as models from Caffe and OpenCV want");
  add_parsed(verb, "--mean", "A[,B,C]", preparation.mean, parse_numbers,
             "Subtract this from the channels, in the order that they are fed");
  add_parsed(verb, "--scale", "A[,B,C]", preparation.scale, parse_numbers,
             "Then multiply by this: 1/255 for a model that takes 0 to 1");
}

void add_result_options(CLI::App& verb, Arguments& arguments) {
  verb.option_defaults()->group("Results (by default a summary of each output)");
  add_path(verb, "--save", "OUT.{npz,csv,png}", arguments.save, "Write the outputs as arrays, a table or a picture")
      ->check(ends_in({".npz", ".csv", ".png"}));
  add_path(verb, "--labels", "FILE", arguments.labels, "Name the classes, from a list or a label map");
  add_parsed(verb, "--top", "N", arguments.top, parse_count,
             "List a classifier's best classes (default with --labels: 5)");
  add_path(verb, "--draw", "OUT.png", arguments.draw, "Draw a detector's boxes on the picture")
      ->check(ends_in({".png"}));
  add_parsed(verb, "--threshold", "SCORE", arguments.threshold, parse_number,
             "List a detector's boxes that score this much (default with --draw: 0.5)");
  verb.add_flag("--json", arguments.json, "Print a line of JSON, as is done for each of many files");
}

void add_files(CLI::App& verb, const std::string& name, Arguments& arguments, const std::string& help) {
  add_repeated(verb, name, "", help, [&arguments](const std::string& file) {
    arguments.files.emplace_back(file);
  })->allow_extra_args();
  add_repeated(verb, "--input", "NAME=FILE", "Feed a file to a tensor", [&arguments](const std::string& value) {
    arguments.named_files.emplace_back(parsed("--input", value, split_assignment));
  });
  add_repeated(verb, "--value", "NAME=VALUE", "Feed text, or numbers such as 1.5,2,3 or [[1,2],[3,4]]",
               [&arguments](const std::string& value) {
                 arguments.literals.push_back(parsed("--value", value, split_assignment));
               });
  add_path(verb, "--list", "FILE", arguments.list, "Run each file that this lists, one a line; - reads standard input");
}

void add_run_options(CLI::App& verb, Arguments& arguments) {
  add_files(verb, "FILE", arguments,
            "A picture, array, table, JSON or WAV file for each input; or many files, or folders, for one input");
  add_session_options(verb, arguments);
  verb.add_option("--timeout", arguments.timeout, "Give up a run that takes more seconds than this")
      ->check(CLI::Range(1e-6, 1e9).description(""))
      ->type_name("S");
  add_table_options(verb, arguments.table);
  add_picture_options(verb, arguments.preparation);
  add_result_options(verb, arguments);
  verb.footer(R"(Examples:
  thaw run classifier.pb cat.jpg --mean 127.5 --scale 1/127.5 --labels labels.txt
  thaw run detector.pb street.jpg --labels label_map.pbtxt --draw boxes.png
  thaw run opencv.pb face.jpg --config opencv.pbtxt --size 300x300 --bgr --mean 104,177,123 --draw boxes.png
  thaw run churn.keras customers.csv --save predictions.csv
  thaw run upscaler.pb small.png --scale 1/255 --save large.png
  thaw run detector.pb photos/ --draw 'boxes/{}.png' > boxes.jsonl)");
}

void add_inspect_options(CLI::App& verb, Arguments& arguments) {
  add_names(verb, "--input", arguments.load.inputs, "A tensor that will be fed");
  verb.add_flag("--simplified", arguments.simplified, "Count and draw the ops that are left after simplification");
  add_path(verb, "--graph", "OUT.svg", arguments.graph, "Draw the graph, with Graphviz; also as .png, .pdf or .dot")
      ->check(ends_in({".svg", ".png", ".pdf", ".dot"}));
  verb.add_flag("--json", arguments.json, "Print JSON");
}

void add_bench_options(CLI::App& verb, Arguments& arguments) {
  add_session_options(verb, arguments);
  verb.add_option("--seconds", arguments.bench.seconds, "How long to keep running (default: 2)")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("S");
  verb.add_flag("--profile", arguments.bench.profile, "Show where the time goes");
  verb.add_flag("--json", arguments.json, "Print JSON");
}

void add_tune_options(CLI::App& verb, Arguments& arguments) {
  add_session_options(verb, arguments);
  verb.get_option("--device")->description("The device to tune")->type_name("opencl[:N]")->required();
  verb.add_option("--seconds", arguments.tuning_seconds,
                  "When to stop trying settings (default: 60); a few whole runs come on top")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->type_name("S");
}

void add_verify_options(CLI::App& verb, Arguments& arguments) {
  add_session_options(verb, arguments);
  add_path(verb, "--expected", "DUMP.npz", arguments.expected,
           "Tensors from TensorFlow, by name (default: compare with the reference backend)");
  add_parsed(verb, "--tolerance", "SHARE", arguments.tolerance, parse_number,
             "The error allowed, as a share of a tensor's largest value (default: 1e-4; in int8, 0.25 of its length)");
  verb.add_flag("--json", arguments.json, "Print JSON");
}

void add_calibrate_options(CLI::App& verb, Arguments& arguments) {
  add_files(verb, "SAMPLES", arguments,
            "Pictures, arrays, tables, JSON or WAV files like the real inputs, or folders of them");
  add_path(verb, "--save", "RANGES.json", arguments.save, "Where to write the ranges")
      ->required()
      ->check(ends_in({".json"}));
  add_names(verb, "--keep", arguments.keep, "A layer that stays in float32");
  add_parsed(verb, "--max-error", "SHARE", arguments.max_error, parse_number,
             "Keep the costliest layers in float32 until the outputs' error is at most this, such as 0.02");
  add_threads(verb, arguments.session);
  verb.add_flag("--json", arguments.json, "Print JSON");
  add_table_options(verb, arguments.table);
  add_picture_options(verb, arguments.preparation);
  verb.footer(R"(Example:
  thaw calibrate classifier.pb photos/ --mean 127.5 --scale 1/127.5 --save ranges.json
  thaw run classifier.pb cat.jpg --mean 127.5 --scale 1/127.5 --precision int8 --ranges ranges.json)");
}

void add_convert_options(CLI::App& verb, Arguments& arguments) {
  add_path(verb, "TARGET", "", arguments.save, "The .onnx, .xml (OpenVINO IR) or .tflite file to write")
      ->required()
      ->check(ends_in({".onnx", ".xml", ".tflite"}));
  add_names(verb, "--input", arguments.load.inputs, "A tensor that will be fed");
  verb.add_flag("--channels-first", arguments.convert.channels_first, "Take and give pictures as NCHW");
  const auto take_weights = [&arguments](const std::string& name) {
    arguments.convert.weights = name == "f16" ? ConvertOptions::Weights::F16 : ConvertOptions::Weights::F32;
  };
  verb.add_option_function<std::string>("--weights", take_weights, "How weights are stored (default: f32)")
      ->check(CLI::IsMember({"f32", "f16"}));
  add_precision(verb, arguments, arguments.convert.precision, {"f32", "int8"}, "What layers compute in (default: f32)");
  verb.add_flag("--int8-io", arguments.convert.int8_io, "Take and give int8 in place of float32, in a TFLite file");
  verb.add_flag("--state", arguments.convert.state, "Make inputs and outputs of the variables that runs write");
}

int run_command(int count, char** words) {
  if (count > 1 && std::string_view(words[1]) == "serve") serve({words + 2, words + count});
  CLI::App app("Runs TensorFlow models without TensorFlow.", "thaw");
  app.set_version_flag("--version", "thaw " THAW_VERSION);
  app.require_subcommand(0, 1);

  Arguments arguments;
  int (*chosen)(const Arguments&) = nullptr;
  const auto add_verb = [&](const char* name, decltype(chosen) action, const char* help) -> CLI::App& {
    CLI::App& verb = *app.add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
    add_model_options(verb, arguments);
    return verb;
  };

  add_inspect_options(add_verb("inspect", inspect, "Say what a model is, and how to run it"), arguments);
  add_run_options(add_verb("run", run, "Compute a model's outputs, for one file or many"), arguments);
  add_verify_options(add_verb("verify", verify, "Find the first node whose result is wrong"), arguments);
  add_bench_options(add_verb("bench", bench, "Time a model"), arguments);
  add_tune_options(add_verb("tune", tune, "Find and keep the fastest OpenCL settings for a model"), arguments);
  add_calibrate_options(
      add_verb("calibrate", calibrate, "Find the ranges for eight bits, and what they cost in accuracy"), arguments);
  add_convert_options(add_verb("convert", convert, "Write a model as ONNX, OpenVINO IR or TFLite"), arguments);
  app.add_subcommand("serve", "Answer REST and gRPC requests on this machine, as TensorFlow Serving does");
  app.add_subcommand("devices", "List what --device may name")->callback([&chosen] { chosen = devices; });

  try {
    app.parse(count, words);
    const bool is_int8 =
        arguments.session.precision == Precision::Int8 || arguments.convert.precision == Precision::Int8;
    if (!arguments.load.ranges.empty() && !is_int8) throw CLI::ValidationError("--ranges", "it needs --precision int8");
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    complain(std::string(error.what()) + "\nRun with --help to see the options.");
    return kBadCommandLine;
  }
  if (chosen == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return kBadCommandLine;
  }
  return Budget(arguments.load.limits).govern([&] { return chosen(arguments); });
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
