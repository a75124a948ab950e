#pragma once

#include <memory>
#include <string>

#include "service/service.h"

namespace thaw::serve {

/// The REST side of the service. One thread moves the bytes of all connections, so a slow client holds no worker.
class HttpServer {
 public:
  explicit HttpServer(Service& service);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  std::string description() const;
  /// Takes no more connections, and waits until each request that has begun is answered, or until the deadline.
  void drain(Clock::time_point deadline);

 private:
  class Daemon;

  std::unique_ptr<Daemon> daemon_;
};

}  // namespace thaw::serve
