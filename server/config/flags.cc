#include "config/flags.h"

#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>

#include "backends/registry/registry.h"
#include "base/log.h"
#include "config/files.h"
#include "core/limits.h"
#include "io/harmless.h"
#include "models/folders.h"

namespace thaw::serve {
namespace {

using Words = std::vector<std::string>;

/// TensorFlow Serving's flags that tune what thaw does not have. None of them guards anything.
constexpr auto kUnheededSwitches =
    std::to_array({"enable_per_model_batching_parameters", "enable_profiler", "flush_filesystem_caches",
                   "prefer_tflite_model", "remove_unused_fields_from_bundle_metagraph", "skip_initialize_tpu",
                   "use_tflite_model", "xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled"});
constexpr auto kUnheededValues =
    std::to_array({"grpc_max_threads", "mixed_precision", "num_load_threads", "num_tflite_interpreters_per_pool",
                   "num_tflite_pools", "num_unload_threads", "per_process_gpu_memory_fraction", "platform_config_file",
                   "rest_api_num_threads", "tensorflow_session_config_file", "thread_pool_factory_config_file"});

/// What is not yet in the form that Options has.
struct Flags {
  std::string model;
  std::string model_name;
  std::string base_path;
  bool enables_batching = false;
  std::string batching_file;
  std::string monitoring_file;
  std::string ssl_file;
  bool uses_alts = false;
  int session_threads = 0;
  int workers = 0;
  std::int64_t pending_requests = 0;
};

template <class Duration>
void add_duration(CLI::App& app, const std::string& flag, Duration& duration, const std::string& help) {
  static constexpr std::int64_t kMost = std::chrono::duration_cast<Duration>(std::chrono::years(10)).count();
  const auto take = [&duration](std::int64_t count) { duration = Duration(std::clamp<std::int64_t>(count, 0, kMost)); };
  app.add_option_function<std::int64_t>(flag, take, help)->default_str(std::to_string(duration.count()));
}

CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& path, const std::string& help) {
  return app.add_option_function<std::string>(
      flag, [&path](const std::string& value) { path = value; }, help);
}

CLI::Option* add_list(CLI::App& app, const std::string& flag, Words& words, const std::string& help) {
  return app.add_option(flag, words, help)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

/// For NAME=VALUE, any number of times or with commas between.
void add_settings(CLI::App& app, const std::string& flag, const std::string& help,
                  const std::function<void(const std::string&, std::string)>& take) {
  const auto take_all = [flag, take](const Words& settings) {
    for (const std::string& setting : settings) {
      const size_t sign = setting.find('=');
      if (setting.empty()) continue;
      if (sign == std::string::npos) throw CLI::ValidationError(flag, "expected NAME=VALUE, but got " + setting);
      take(setting.substr(0, sign), setting.substr(sign + 1));
    }
  };
  app.add_option_function<Words>(flag, take_all, help)
      ->allow_extra_args(false)
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_network_flags(CLI::App& app, Flags& flags, Options& options) {
  app.option_defaults()->group("Network");
  const CLI::Range port(0, 65535);
  app.add_option("--host", options.host, "The address to listen on (default: all; with MODEL, 127.0.0.1)");
  app.add_option("--port", options.grpc_port, "For gRPC; 0 for none (default: 8500)")->check(port);
  app.add_option("--rest_api_port", options.rest_port, "For REST (default: none; with MODEL, 8501)")->check(port);
  add_path(app, "--grpc_socket_path", options.grpc_socket, "A Unix socket for gRPC");
  add_settings(app, "--grpc_channel_arguments", "NAME=VALUE,... for the gRPC server",
               [&options](const std::string& name, std::string value) {
                 options.grpc_arguments.emplace_back(name, std::move(value));
               });
  app.add_option("--ssl_config_file", flags.ssl_file, "An SSLConfig, which puts gRPC under TLS");
  add_duration(app, "--rest_api_timeout_in_ms", options.rest_timeout, "The deadline of a REST request");
  app.add_flag("--rest_api_enable_cors_support", options.allows_cors, "Let any web page call the REST API");
  app.add_flag("--enable_serialization_as_tensor_content", options.packs_tensors, "Answer Predict with tensor_content");
  app.add_option("--monitoring_config_file", flags.monitoring_file, "A MonitoringConfig, which turns metrics on");
  app.add_flag("--allow_config_reload", options.allows_config_reload,
               "Let any gRPC client replace the model config, and so choose the folders that are read");
  app.add_flag("--enable_grpc_healthcheck_service")->description("It is always on");
  app.add_flag("--use_alts_credentials", flags.uses_alts)->group("");
}

void add_model_flags(CLI::App& app, Flags& flags, Options& options) {
  Loading& loading = options.loading;
  app.option_defaults()->group("Models");
  app.add_option("--model_name", flags.model_name, "(default: default; with MODEL, the file's name)");
  app.add_option("--model_base_path", flags.base_path, "A folder of numbered versions");
  add_path(app, "--model_config_file", options.config_file, "A ModelServerConfig, in place of those two");
  add_duration(app, "--model_config_file_poll_wait_seconds", options.between_config_polls, "Read it again this often");
  add_duration(app, "--file_system_poll_wait_seconds", options.between_folder_polls, "Look for versions this often");
  app.add_option("--max_num_load_retries", loading.retries, "For a version that has not changed (default: 5)");
  add_duration(app, "--load_retry_interval_micros", loading.between_retries, "The pause before each");
  app.add_flag("--allow_version_labels_for_unavailable_models", loading.allows_labels_of_unavailable);
  app.add_flag("--enable_model_warmup", loading.warms_up, "Run a version before it serves (default: true)");
  app.add_option("--num_request_iterations_for_warmup", loading.warm_up_passes, "Passes over its warm-up file");
  app.add_flag("--enable_signature_method_name_check", loading.checks_method_names);
  add_list(app, "--saved_model_tags", loading.load.tags, "(default: serve)")->delimiter(',');
}

void add_single_model_flags(CLI::App& app, Flags& flags, LoadOptions& load) {
  app.option_defaults()->group("With MODEL, as for `thaw run`");
  CLI::Option* model = app.add_option("MODEL", flags.model, "Any model that thaw opens, or a folder of versions")
                           ->excludes("--model_base_path", "--model_config_file");
  add_list(app, "--input", load.inputs, "A tensor that will be fed")->needs(model);
  add_list(app, "--output", load.outputs, "A tensor to compute")->needs(model);
  add_path(app, "--config", load.config, "A Keras architecture's JSON, or OpenCV's text graph")->needs(model);
  add_path(app, "--checkpoint", load.checkpoint, "The checkpoint that holds the variables")->needs(model);
  add_path(app, "--assets", load.assets, "Where its vocabularies lie")->needs(model);
  add_path(app, "--ranges", load.ranges, "What `thaw calibrate` wrote, for --precision int8")->needs(model);
}

void add_run_flags(CLI::App& app, Flags& flags, Options& options) {
  SessionOptions& session = options.loading.session;
  const CLI::Range threads(0, 1024);
  app.option_defaults()->group("Running");
  app.add_option("--device", session.device, "cpu, opencl[:N] or reference (default: cpu)")
      ->check([](const std::string& name) { return backends::is_device_name(name) ? "" : name + " is no device"; });
  const auto take_precision = [&session](const std::string& name) {
    session.precision = name == "f32" ? Precision::F32 : name == "f16" ? Precision::F16 : Precision::Int8;
  };
  app.add_option_function<std::string>("--precision", take_precision, "(default: f32)")
      ->check(CLI::IsMember({"f32", "f16", "int8"}));
  app.add_option("--tensorflow_intra_op_parallelism", session.threads, "Threads that the runs share")->check(threads);
  app.add_option("--tensorflow_inter_op_parallelism", flags.workers, "Runs at once");
  app.add_option("--tensorflow_session_parallelism", flags.session_threads, "Both (default: the cores)")
      ->check(threads);
  app.add_flag("--enable_batching", flags.enables_batching, "Run requests together, along their first axis");
  app.add_option("--batching_parameters_file", flags.batching_file, "BatchingParameters");
}

void add_limit_flags(CLI::App& app, Flags& flags, Options& options) {
  app.option_defaults()->group("Limits");
  app.add_option("--max_request_bytes", options.capacity.request_bytes, "May end in K, M or G (default: 128M)")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->transform(CLI::AsSizeValue(false).description(""));
  app.add_option("--max_pending_requests", flags.pending_requests, "Accepted and not yet answered (default: 256)")
      ->check(CLI::PositiveNumber);
  app.add_option("--max_connections", options.capacity.connections, "On each port (default: 1024)")
      ->check(CLI::Range(1, 1 << 20));
  add_settings(app, "--limit", "NAME=N: one of thaw's limits on a model",
               [&options](const std::string& name, std::string value) {
                 const std::string mistake = CLI::AsSizeValue(false)(value);
                 std::int64_t amount = 0;
                 if (!mistake.empty() || !CLI::detail::lexical_cast(value, amount))
                   throw CLI::ValidationError("--limit", mistake);
                 set_limit(options.loading.load.limits, name, amount);
               });
}

void add_unheeded_flags(CLI::App& app) {
  app.option_defaults()->group("");
  for (const std::string name : kUnheededSwitches)
    app.add_flag_function("--" + name, [name](std::int64_t) { log_warning("--{} is not heeded", name); });
  for (const std::string name : kUnheededValues)
    app.add_option_function<std::string>("--" + name, [name](const auto&) { log_warning("--{} is not heeded", name); });
}

/// Scripts pass `--flag=$UNSET`, which TensorFlow Serving takes for no flag, and CLI11 for a flag with the next word.
Words words_for_parser(int count, char** words) {
  Words reversed;
  for (int i = count - 1; i > 0; --i) {
    const std::string_view word = words[i];
    if (!word.starts_with("--") || word.find('=') != word.size() - 1) reversed.emplace_back(word);
  }
  return reversed;
}

/// A name that can stand in a URL as it is.
std::string name_from(const std::filesystem::path& model) {
  std::filesystem::path path = std::filesystem::absolute(model).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  std::string name = path.stem();
  std::ranges::replace_if(
      name, [](unsigned char c) { return !std::isalnum(c) && c != '-'; }, '_');
  return name.empty() ? "default" : name;
}

void choose_models(const CLI::App& app, const Flags& flags, Options& options) {
  if (!options.config_file.empty()) {
    options.models = read_model_configs(options.config_file);
  } else if (flags.model.empty()) {
    check_local(flags.base_path);
    options.models = {{flags.model_name.empty() ? "default" : flags.model_name, flags.base_path}};
  } else {
    options.models = {{flags.model_name.empty() ? name_from(flags.model) : flags.model_name, flags.model}};
    options.models[0].is_unversioned = list_versions(flags.model).empty();
    options.shows_usage = true;
    if (app.count("--host") == 0) options.host = "127.0.0.1";
    if (app.count("--rest_api_port") == 0) options.rest_port = 8501;
  }
}

void check_combination(const Flags& flags, const Options& options) {
  const auto check = [](bool condition, const char* message) {
    if (!condition) throw CLI::ValidationError(message);
  };
  check(!flags.uses_alts, "--use_alts_credentials is not supported. Use --ssl_config_file");
  check(!flags.model.empty() || !flags.base_path.empty() || !options.config_file.empty(),
        "name a MODEL, a --model_base_path or a --model_config_file");
  check(flags.batching_file.empty() || flags.enables_batching, "--batching_parameters_file needs --enable_batching");
  check(options.loading.load.ranges.empty() || options.loading.session.precision == Precision::Int8,
        "--ranges needs --precision int8");
  check(!options.allows_config_reload || options.between_config_polls.count() == 0,
        "--allow_config_reload and --model_config_file_poll_wait_seconds would undo each other's configs");
}

void complete(const CLI::App& app, const Flags& flags, Options& options) {
  choose_models(app, flags, options);
  if (flags.enables_batching) options.batching.emplace();
  if (!flags.batching_file.empty()) read_batching(flags.batching_file, options);
  if (!flags.monitoring_file.empty()) options.metrics_path = read_metrics_path(flags.monitoring_file);
  if (!flags.ssl_file.empty()) options.tls = read_tls(flags.ssl_file);
  if (flags.session_threads > 0) options.workers = options.loading.session.threads = flags.session_threads;
  if (flags.workers > 0) options.workers = flags.workers;
  if (flags.pending_requests > 0) options.capacity.pending_requests = flags.pending_requests;
}

}  // namespace

std::variant<Options, int> parse_flags(int count, char** words) {
  CLI::App app("Serves models over TensorFlow Serving's gRPC and REST APIs.", "thaw-serve");
  app.set_version_flag("--version", "thaw-serve " THAW_VERSION);
  // A container's entry point passes flags that the user's own then repeat.
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  Flags flags;
  Options options;
  add_model_flags(app, flags, options);
  add_single_model_flags(app, flags, options.loading.load);
  add_network_flags(app, flags, options);
  add_run_flags(app, flags, options);
  add_limit_flags(app, flags, options);
  add_unheeded_flags(app);
  try {
    app.parse(words_for_parser(count, words));
    check_combination(flags, options);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    std::fprintf(stderr, "thaw-serve: %s\nRun with --help to see the flags.\n", io::harmless(error.what()).c_str());
    return 2;
  }
  complete(app, flags, options);
  return options;
}

}  // namespace thaw::serve
