#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/scheduler.h"
#include "base/status.h"

namespace thaw::serve {

/// Prometheus metrics under TensorFlow Serving's names. Any thread may call it.
class Metrics {
 public:
  /// The model is empty unless it is one that is served, so that clients cannot make up labels.
  struct Request {
    std::string model;
    std::string_view api;
    std::string_view entrypoint;
  };

  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void count_request(const Request& request, Code code, Clock::duration time);
  void count_run(const Request& request, Clock::duration time);
  void count_batch(std::int64_t rows);
  void count_wait_for_batch(Clock::duration time);
  void count_load(const std::string& path, bool succeeded, Clock::duration time);

  std::string page() const;

 private:
  struct Families;

  std::unique_ptr<Families> families_;
};

}  // namespace thaw::serve
