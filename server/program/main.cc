#include <semaphore.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "base/log.h"
#include "config/flags.h"
#include "network/grpc_server.h"
#include "network/http_server.h"
#include "program/usage.h"

namespace thaw::serve {
namespace {

/// Kubernetes kills a process 30 seconds after it has told it to stop.
constexpr std::chrono::seconds kLongestDrain(20);

/// Waits for SIGTERM or SIGINT. A second one of the same ends the process at once.
class StopSignal {
 public:
  StopSignal() {
    sem_init(&received(), 0, 0);
    struct sigaction action {};
    action.sa_handler = [](int) { sem_post(&received()); };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  }

  static void wait() {
    while (sem_wait(&received()) != 0) continue;
  }

 private:
  static sem_t& received() {
    static sem_t semaphore;
    return semaphore;
  }
};

/// The usual 1,024 are fewer than the connections.
void allow_most_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string_view protection_of(const std::optional<Tls>& tls) {
  if (!tls) return "without TLS, for any client";
  return tls->verifies_clients ? "with TLS, for clients with a certificate" : "with TLS, for any client";
}

void serve(Options given) {
  const bool has_grpc = given.grpc_port != 0 || !given.grpc_socket.empty();
  require(has_grpc || given.rest_port != 0, "there is nothing to listen on: give --port or --rest_api_port");
  require(has_grpc || !given.tls, "--ssl_config_file is for gRPC only, which is off. Put a proxy with TLS before REST");
  // The ports open once the models are loaded, since probes take an open port for a ready server.
  Service service(std::move(given));
  const Options& options = service.options();
  const StopSignal signal;
  std::optional<GrpcServer> grpc;
  std::optional<HttpServer> http;
  if (has_grpc) log_info("gRPC is on {}, {}", grpc.emplace(service).description(), protection_of(options.tls));
  if (has_grpc && options.allows_config_reload) log_warning("gRPC clients may choose the folders that are served");
  if (options.rest_port != 0) {
    write_log(options.tls ? "warning" : "info",
              text("REST is on {}, {}", http.emplace(service).description(), protection_of({})));
  }
  if (!options.metrics_path.empty() && !http) log_warning("there are no metrics without --rest_api_port");
  std::optional<Usage> usage;
  if (options.shows_usage && http) usage.emplace(service);
  log_info("started");

  StopSignal::wait();
  log_info("stopping, once the pending requests are answered");
  service.begin_draining();
  const Clock::time_point deadline = Clock::now() + kLongestDrain;
  const std::jthread beside([&] {
    if (grpc) grpc->drain(deadline);
  });
  if (http) http->drain(deadline);
}

}  // namespace
}  // namespace thaw::serve

int main(int count, char** words) {
  using namespace thaw::serve;
  std::signal(SIGPIPE, SIG_IGN);
  allow_most_open_files();
  int exit_status = 0;
  const Status status = attempt([&] {
    auto parsed = parse_flags(count, words);
    if (std::holds_alternative<int>(parsed)) {
      exit_status = std::get<int>(parsed);
    } else {
      serve(std::move(std::get<Options>(parsed)));
    }
  });
  if (status.is_ok()) return exit_status;
  std::fprintf(stderr, "thaw-serve: %s\n", status.message.c_str());
  return 1;
}
