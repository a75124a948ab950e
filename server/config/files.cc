#include "config/files.h"

#include <algorithm>
#include <limits>

#include "base/log.h"
#include "config/config.pb.h"
#include "core/concerning.h"
#include "frontends/tensorflow/formats/text_format.h"
#include "io/file.h"
#include "io/unicode.h"

namespace thaw::serve {
namespace {

constexpr size_t kMostConfigBytes = 16 << 20;

/// What `interpret` makes of the file's message. A misspelled field is refused, since it might be `client_verify`.
template <class Message, class Interpret>
auto read_config(const std::filesystem::path& file, const Interpret& interpret) {
  const std::string bytes = io::read_file(file);
  return concerning(file.native(), [&] {
    require(bytes.size() <= kMostConfigBytes, "a config has at most {} bytes", kMostConfigBytes);
    Message message;
    tf::parse_text(io::as_utf8(bytes), "config", message, tf::UnknownFields::Refuse);
    return interpret(message);
  });
}

ModelConfig model_config_of(const config::Model& message) {
  const std::string& name = message.name();
  require(!name.empty(), "a model has no name");
  require(!message.base_path().empty(), "the model '{}' has no base_path", name);
  require((message.model_platform().empty() || message.model_platform() == "tensorflow") &&
              message.model_type() != config::Model::OTHER,
          "the model '{}' is of another platform than tensorflow", name);
  ModelConfig model{name, message.base_path()};
  check_local(model.path);
  model.labels.insert(message.version_labels().begin(), message.version_labels().end());

  const config::VersionPolicy& policy = message.model_version_policy();
  model.specific.insert(policy.specific().versions().begin(), policy.specific().versions().end());
  require(!policy.has_specific() || !model.specific.empty(), "the model '{}' lists no specific version", name);
  model.latest = policy.has_all() || policy.has_specific() ? std::numeric_limits<size_t>::max()
                                                           : std::max(policy.latest().num_versions(), 1U);
  return model;
}

std::vector<ModelConfig> model_configs_of(const config::Models& message) {
  // A file that is being written is empty for a moment, which must not unload every model.
  require(message.has_model_config_list(), "the config has no model_config_list");
  std::vector<ModelConfig> models;
  std::set<std::string> names;
  for (const config::Model& model : message.model_config_list().config()) {
    require(names.insert(model.name()).second, "the model '{}' is listed twice", model.name());
    models.push_back(model_config_of(model));
    static std::once_flag once;
    if (model.has_logging_config())
      std::call_once(once, [] { log_warning("logging_config is not heeded: no request is logged"); });
  }
  return models;
}

void warn_of_unheeded(const config::Batching& message) {
  if (message.pad_variable_length_inputs())
    log_warning("pad_variable_length_inputs is not heeded: only requests of the same shape share a batch");
  if (message.enable_large_batch_splitting().value())
    log_warning("enable_large_batch_splitting is not heeded: a large request runs whole");
  if (message.has_thread_pool_name()) log_warning("thread_pool_name is not heeded");
}

void apply_batching(const config::Batching& message, Options& options) {
  static constexpr std::int64_t kMost = 1'000'000'000;
  const auto number = [](const config::Batching::Number& field, std::string_view name, std::int64_t least) {
    require(field.value() >= least && field.value() <= kMost, "{} must be from {} to {}", name, least, kMost);
    return field.value();
  };
  warn_of_unheeded(message);
  Batching& batching = options.batching.emplace();
  if (message.has_max_batch_size()) batching.most_rows = number(message.max_batch_size(), "max_batch_size", 1);
  if (message.has_max_execution_batch_size() && message.enable_large_batch_splitting().value())
    batching.most_rows = number(message.max_execution_batch_size(), "max_execution_batch_size", 1);
  batching.patience = std::chrono::microseconds(number(message.batch_timeout_micros(), "batch_timeout_micros", 0));
  if (message.has_num_batch_threads())
    options.workers = static_cast<int>(number(message.num_batch_threads(), "num_batch_threads", 1));
  if (message.has_max_enqueued_batches()) {
    options.capacity.pending_requests =
        batching.most_rows * (number(message.max_enqueued_batches(), "max_enqueued_batches", 1) + 1);
  }

  std::vector<std::int64_t>& sizes = batching.allowed_sizes;
  sizes.assign(message.allowed_batch_sizes().begin(), message.allowed_batch_sizes().end());
  require(sizes.empty() || (std::ranges::is_sorted(sizes) && sizes[0] > 0 && sizes.back() == batching.most_rows),
          "allowed_batch_sizes must rise to the largest size of a batch, which is {}", batching.most_rows);
}

}  // namespace

std::vector<ModelConfig> read_model_configs(const std::filesystem::path& file) {
  return read_config<config::Models>(file, model_configs_of);
}

std::vector<ModelConfig> parse_reload_request(std::string_view bytes) {
  config::ReloadRequest request;
  require(bytes.size() <= kMostConfigBytes && request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
          "the request is no ReloadConfigRequest of at most {} bytes", kMostConfigBytes);
  return model_configs_of(request.config());
}

void read_batching(const std::filesystem::path& file, Options& options) {
  read_config<config::Batching>(file, [&](const config::Batching& message) { apply_batching(message, options); });
}

std::string read_metrics_path(const std::filesystem::path& file) {
  return read_config<config::Monitoring>(file, [](const config::Monitoring& message) -> std::string {
    const auto& prometheus = message.prometheus_config();
    require(prometheus.path().empty() || prometheus.path().starts_with('/'), "the path must begin with /");
    if (!prometheus.enable()) return "";
    return prometheus.path().empty() ? "/monitoring/prometheus/metrics" : prometheus.path();
  });
}

Tls read_tls(const std::filesystem::path& file) {
  const auto interpret = [](const config::Ssl& message) {
    const auto is_pem = [](const std::string& field) { return field.find("-----BEGIN ") != std::string::npos; };
    require(is_pem(message.server_key()) && is_pem(message.server_cert()),
            "server_key and server_cert must hold the PEM text itself, with \\n for each line break");
    require(!message.client_verify() || is_pem(message.custom_ca()), "client_verify needs the PEM text of custom_ca");
    return Tls{message.server_key(), message.server_cert(), message.custom_ca(), message.client_verify()};
  };
  return read_config<config::Ssl>(file, interpret);
}

void check_local(const std::filesystem::path& base_path) {
  require(base_path.native().find("://") == std::string::npos, ErrorKind::Unsupported,
          "{}: models are read from local folders only. Mount the bucket, or copy it", base_path.native());
}

}  // namespace thaw::serve
