#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "thaw/session.h"

namespace thaw::serve {

struct ModelConfig {
  std::string name;
  /// A folder of numbered versions.
  std::filesystem::path path;
  /// The path is the model itself, which is version 1.
  bool is_unversioned = false;
  /// How many of the highest versions are served.
  std::size_t latest = 1;
  /// If there are any, only these are.
  std::set<std::int64_t> specific;
  std::map<std::string, std::int64_t> labels;

  bool operator==(const ModelConfig&) const = default;
};

struct Loading {
  LoadOptions load;
  SessionOptions session;
  bool warms_up = true;
  int warm_up_passes = 1;
  int retries = 5;
  std::chrono::microseconds between_retries = std::chrono::minutes(1);
  bool allows_labels_of_unavailable = false;
  bool checks_method_names = false;
};

struct Batching {
  std::int64_t most_rows = 1000;
  std::chrono::microseconds patience{0};
  /// In rising order. If there are any, a batch is padded to the next of them.
  std::vector<std::int64_t> allowed_sizes;
};

struct Tls {
  std::string key;
  std::string certificate;
  std::string authority;
  bool verifies_clients = false;
};

/// The limits of docs/serving.md.
struct Capacity {
  std::int64_t request_bytes = 128 << 20;
  std::int64_t pending_requests = 256;
  int connections = 1024;

  /// For each of: the bodies that are arriving on a port, those that wait, and the tensors made of them.
  std::int64_t total_bytes() const { return 8 * request_bytes; }
};

struct Options {
  /// Empty for every interface.
  std::string host;
  int grpc_port = 8500;
  int rest_port = 0;
  std::filesystem::path grpc_socket;
  std::vector<std::pair<std::string, std::string>> grpc_arguments;
  std::optional<Tls> tls;
  std::chrono::milliseconds rest_timeout = std::chrono::seconds(30);
  bool allows_cors = false;
  /// Empty where there are no metrics.
  std::string metrics_path;
  bool packs_tensors = false;

  std::vector<ModelConfig> models;
  std::filesystem::path config_file;
  /// 0 for never.
  std::chrono::seconds between_config_polls{0};
  std::chrono::seconds between_folder_polls{1};
  bool allows_config_reload = false;
  /// Whether to print how to call the model.
  bool shows_usage = false;

  Loading loading;
  std::optional<Batching> batching;
  /// Runs at once; 0 for one on each core.
  int workers = 0;
  Capacity capacity;
};

}  // namespace thaw::serve
