#pragma once

#include <memory>
#include <string>

#include "service/service.h"

namespace thaw::serve {

/// gRPC's side of the service, on the port and the socket of its options.
class GrpcServer {
 public:
  explicit GrpcServer(Service& service);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  ~GrpcServer();

  std::string description() const;
  /// Takes no more calls, and waits for the answers to those that it has. At the deadline it cancels them.
  void drain(Clock::time_point deadline);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace thaw::serve
