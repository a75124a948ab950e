#include "network/http_server.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <microhttpd.h>
#include <poll.h>

#include <cstring>
#include <utility>

#include "network/listener.h"
#include "protocol/rest_messages.h"
#include "service/routes.h"

namespace thaw::serve {
namespace {

constexpr unsigned kIdleSeconds = 75;
/// For a request's headers, and the piece of its body that is being read.
constexpr size_t kBytesOfConnection = 64 << 10;
constexpr std::chrono::milliseconds kBetweenChecks(20);

constexpr std::string_view kTooManyConnections =
    "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"
    "{\"error\":\"the server has as many connections as --max_connections allows\"}\n";

/// One request, from its headers to the last byte of its answer.
struct Exchange {
  HttpTarget target;
  std::optional<Clock::time_point> deadline;
  std::string body;
  std::stop_source cancellation;
  /// Once there is one, the rest of the body is dropped.
  std::optional<Reply> reply;
};

absl::string_view header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value ? value : "";
}

}  // namespace

class HttpServer::Daemon {
 public:
  explicit Daemon(Service& service)
      : service_(service), options_(service.options()), daemon_(start(), MHD_stop_daemon) {
    require(daemon_ != nullptr, ErrorKind::Limit, "the HTTP server does not start");
    watcher_.repeat([this] { cancel_abandoned(); }, kBetweenChecks);
    const auto take = [this](const Listener::Connection& connection) {
      MHD_add_connection(daemon_.get(), connection.socket, reinterpret_cast<const sockaddr*>(&connection.peer),
                         connection.peer_size);
    };
    listener_.emplace(
        Listener::Setup{
            options_.host, options_.rest_port, {}, options_.capacity.connections, std::string(kTooManyConnections)},
        take);
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  /// The library must not be stopped while it has a suspended connection.
  ~Daemon() {
    listener_.reset();
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    for (const auto& entry : suspended_) entry.second->cancellation.request_stop();
    changed_.wait(lock, [this] { return suspended_.empty(); });
    changed_.wait_for(lock, std::chrono::milliseconds(200), [this] { return exchanges_ == 0; });
  }

  std::string description() const { return listener_->description(); }

  void drain(Clock::time_point deadline) {
    is_draining_ = true;
    listener_.reset();
    // A client that has just connected has not been heard yet.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [this] { return exchanges_ == 0; });
  }

 private:
  MHD_Daemon* start() {
    const MHD_AccessHandlerCallback on_request = [](void* self, MHD_Connection* connection, const char* path,
                                                    const char* method, const char* /*version*/, const char* piece,
                                                    size_t* size, void** exchange) {
      MHD_Result result = MHD_NO;
      attempt([&] {
        auto& daemon = *static_cast<Daemon*>(self);
        result = *exchange
                     ? daemon.go_on(connection, *static_cast<Exchange*>(*exchange), {piece, std::exchange(*size, 0)})
                     : daemon.begin(connection, {method, path}, *exchange);
      });
      return result;
    };
    const MHD_RequestCompletedCallback on_end = [](void* self, MHD_Connection*, void** exchange,
                                                   MHD_RequestTerminationCode) {
      if (*exchange) static_cast<Daemon*>(self)->end(static_cast<Exchange*>(std::exchange(*exchange, nullptr)));
    };
    // A name in the path may hold an escaped slash, so the path is split first.
    const auto keep_escapes = +[](void*, MHD_Connection*, char* path) { return std::strlen(path); };
    // The listener keeps to the limit, and the library counts a connection a little longer than it does.
    const auto connections = static_cast<unsigned>(2 * options_.capacity.connections + 64);
    // With epoll it misses a close that arrives together with the last bytes, and keeps the connection.
    return MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0,
                            nullptr, nullptr, on_request, this, MHD_OPTION_NOTIFY_COMPLETED, on_end, this,
                            MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, nullptr, MHD_OPTION_CONNECTION_LIMIT,
                            connections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, kBytesOfConnection, MHD_OPTION_END);
  }

  Reply too_large() const {
    return {{Code::TooLarge,
             text("the body has over {} bytes, which --max_request_bytes sets", options_.capacity.request_bytes)}};
  }

  MHD_Result begin(MHD_Connection* connection, HttpTarget target, void*& slot) {
    auto* exchange = new Exchange{std::move(target)};
    slot = exchange;
    {
      const std::scoped_lock lock(mutex_);
      ++exchanges_;
    }
    if (options_.rest_timeout.count() > 0) exchange->deadline = Clock::now() + options_.rest_timeout;
    exchange->target.is_gzipped = absl::EqualsIgnoreCase(header_of(connection, "Content-Encoding"), "gzip");
    std::int64_t length = 0;
    if (absl::SimpleAtoi(header_of(connection, "Content-Length"), &length) && length > options_.capacity.request_bytes)
      exchange->reply = too_large();
    // A client that is sending already would miss an early answer.
    const bool waits_to_send = absl::EqualsIgnoreCase(header_of(connection, "Expect"), "100-continue");
    return exchange->reply && waits_to_send ? send(connection, *exchange) : MHD_YES;
  }

  MHD_Result go_on(MHD_Connection* connection, Exchange& exchange, std::string_view piece) {
    if (!piece.empty()) {
      if (exchange.deadline && Clock::now() > *exchange.deadline) return MHD_NO;
      if (!exchange.reply) receive(exchange, piece);
      return MHD_YES;
    }
    return exchange.reply ? send(connection, exchange) : hand_over(connection, exchange);
  }

  void receive(Exchange& exchange, std::string_view piece) {
    if (std::ssize(exchange.body) + std::ssize(piece) > options_.capacity.request_bytes) {
      exchange.reply = too_large();
    } else if (arriving_bytes_ + std::ssize(piece) > options_.capacity.total_bytes()) {
      exchange.reply = Reply{{Code::Overloaded, "the server is overloaded with large requests. Try again later"}};
    } else {
      exchange.body += piece;
      arriving_bytes_ += std::ssize(piece);
    }
    if (exchange.reply) take_body(exchange);
  }

  std::string take_body(Exchange& exchange) {
    arriving_bytes_ -= std::ssize(exchange.body);
    return std::exchange(exchange.body, {});
  }

  MHD_Result hand_over(MHD_Connection* connection, Exchange& exchange) {
    const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const auto answer = [this, connection, socket, &exchange](Reply reply) {
      exchange.reply = std::move(reply);
      const std::scoped_lock lock(mutex_);
      suspended_.erase(socket);
      MHD_resume_connection(connection);
      changed_.notify_all();
    };
    Call call{take_body(exchange), {exchange.deadline, exchange.cancellation.get_token()}, answer};
    {
      const std::scoped_lock lock(mutex_);
      if (is_closed_) return MHD_NO;
      suspended_[socket] = &exchange;
      MHD_suspend_connection(connection);
    }
    route_rest(service_, exchange.target, std::move(call));
    return MHD_YES;
  }

  MHD_Result send(MHD_Connection* connection, Exchange& exchange) const {
    Reply& reply = *exchange.reply;
    if (!reply.status.is_ok()) reply.body = rest_messages::write_error(reply.status.message);
    MHD_Response* response =
        MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    const bool is_metrics = reply.status.is_ok() && exchange.target.path == options_.metrics_path;
    MHD_add_response_header(response, "Content-Type", is_metrics ? "text/plain; version=0.0.4" : "application/json");
    if (is_draining_) MHD_add_response_header(response, "Connection", "close");
    if (options_.allows_cors) {
      MHD_add_response_header(response, "Access-Control-Allow-Origin", "*");
      MHD_add_response_header(response, "Access-Control-Allow-Methods", "POST, GET");
      MHD_add_response_header(response, "Access-Control-Allow-Headers", "Content-Type");
    }
    const MHD_Result result = MHD_queue_response(connection, http_status(reply.status.code), response);
    MHD_destroy_response(response);
    return result;
  }

  void end(Exchange* exchange) {
    take_body(*exchange);
    delete exchange;
    const std::scoped_lock lock(mutex_);
    --exchanges_;
    changed_.notify_all();
  }

  /// The library does not watch a suspended connection.
  void cancel_abandoned() {
    const std::scoped_lock lock(mutex_);
    std::vector<pollfd> sockets;
    sockets.reserve(suspended_.size());
    for (const auto& entry : suspended_) sockets.push_back({entry.first, POLLRDHUP});
    if (sockets.empty() || poll(sockets.data(), sockets.size(), 0) <= 0) return;
    for (const pollfd& socket : sockets) {
      if (socket.revents != 0) suspended_.at(socket.fd)->cancellation.request_stop();
    }
  }

  Service& service_;
  const Options& options_;
  /// Only the library's thread uses it.
  std::int64_t arriving_bytes_ = 0;
  std::atomic<bool> is_draining_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  int exchanges_ = 0;
  /// Those that wait for the service, by their sockets.
  std::map<int, Exchange*> suspended_;
  bool is_closed_ = false;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_;
  Scheduler watcher_{1};
  std::optional<Listener> listener_;
};

HttpServer::HttpServer(Service& service) : daemon_(std::make_unique<Daemon>(service)) {}
HttpServer::~HttpServer() = default;

std::string HttpServer::description() const { return daemon_->description(); }
void HttpServer::drain(Clock::time_point deadline) { daemon_->drain(deadline); }

}  // namespace thaw::serve
