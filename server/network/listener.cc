#include "network/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <set>

#include "core/error.h"

namespace thaw::serve {
namespace {

void turn_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

std::string_view reach_of(std::string_view host) {
  if (host.starts_with("127.") || host == "::1") return "this machine only";
  return host == "0.0.0.0" || host == "::" ? "open to every network of this machine" : "open to its network";
}

}  // namespace

Listener::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

Listener::Listener(Setup setup, std::function<void(const Connection&)> take)
    : setup_(std::move(setup)), take_(std::move(take)) {
  if (setup_.port != 0) listen_on_port();
  if (!setup_.unix_socket.empty()) listen_on_path();
  thread_ = std::jthread([this](const std::stop_token& stop) { accept_until_stopped(stop); });
}

Listener::~Listener() {
  thread_.request_stop();
  thread_.join();
  if (std::error_code ignored; !setup_.unix_socket.empty()) std::filesystem::remove(setup_.unix_socket, ignored);
}

bool Listener::listen_at(const sockaddr* address, socklen_t size, const std::string& name, std::string_view reach) {
  Descriptor made(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (made.number >= 0) turn_on(made.number, SOL_SOCKET, SO_REUSEADDR);
  // With no host, IPv4 has a socket of its own.
  if (made.number >= 0 && address->sa_family == AF_INET6 && setup_.host.empty())
    turn_on(made.number, IPPROTO_IPV6, IPV6_V6ONLY);
  if (made.number < 0 || bind(made.number, address, size) != 0 || listen(made.number, SOMAXCONN) != 0) {
    if (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL) return false;
    fail(ErrorKind::BadInput, "cannot listen on {}: {}", name, std::generic_category().message(errno));
  }
  sockets_.push_back(std::move(made));
  description_ += text("{}{} ({})", description_.empty() ? "" : " and ", name, reach);
  return true;
}

void Listener::listen_on_port() {
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(setup_.host.empty() ? nullptr : setup_.host.c_str(),
                                std::to_string(setup_.port).c_str(), &hints, &found);
  require(error == 0, ErrorKind::BadInput, "--host={}: {}", setup_.host, gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::set<std::string> bound;
  for (const addrinfo* entry = found; entry; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
    const std::string name = entry->ai_family == AF_INET6 ? text("[{}]:{}", host.data(), setup_.port)
                                                          : text("{}:{}", host.data(), setup_.port);
    if (!bound.contains(name) && listen_at(entry->ai_addr, entry->ai_addrlen, name, reach_of(host.data())))
      bound.insert(name);
  }
  require(!bound.empty(), ErrorKind::BadInput, "--host={}: this machine has no such address", setup_.host);
}

void Listener::listen_on_path() {
  const std::string& path = setup_.unix_socket.native();
  sockaddr_un address{.sun_family = AF_UNIX};
  require(path.size() < sizeof address.sun_path, ErrorKind::BadInput, "{}: the path is too long for a socket", path);
  path.copy(address.sun_path, path.size());
  // A server that was killed has left its socket behind.
  const auto* target = reinterpret_cast<const sockaddr*>(&address);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const bool is_dead = connect(probe.number, target, sizeof address) != 0 && errno == ECONNREFUSED;
  if (std::error_code ignored; is_dead && std::filesystem::is_socket(path, ignored))
    std::filesystem::remove(path, ignored);
  require(listen_at(target, sizeof address, path, "a Unix socket"), ErrorKind::BadInput, "cannot listen on {}", path);
}

bool Listener::has_room() {
  if (std::ssize(handed_on_) >= setup_.most_connections)
    std::erase_if(handed_on_, [](const auto& entry) { return inode_of(entry.first) != entry.second; });
  return std::ssize(handed_on_) < setup_.most_connections;
}

void Listener::refuse(Descriptor socket) {
  constexpr size_t kMostRefused = 64;
  if (setup_.refusal.empty()) return;
  send(socket.number, setup_.refusal.data(), setup_.refusal.size(), MSG_NOSIGNAL);
  shutdown(socket.number, SHUT_WR);
  refused_.push_back(std::move(socket));
  if (refused_.size() > kMostRefused) refused_.pop_front();
}

void Listener::empty_refused() {
  constexpr size_t kMostBytes = 16 << 20;
  refused_.remove_if([](const Descriptor& socket) {
    const ssize_t dropped = recv(socket.number, nullptr, kMostBytes, MSG_TRUNC);
    return dropped == 0 || (dropped < 0 && errno != EAGAIN);
  });
}

void Listener::accept_from(int listening_socket) {
  Connection connection{.listening_socket = listening_socket, .peer_size = sizeof(sockaddr_storage)};
  connection.socket = accept4(listening_socket, reinterpret_cast<sockaddr*>(&connection.peer), &connection.peer_size,
                              SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection.socket < 0) {
    // Out of descriptors, it would be told of the same connection again at once.
    if (errno != EAGAIN && errno != ECONNABORTED) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return;
  }
  if (!has_room()) return refuse(Descriptor(connection.socket));
  turn_on(connection.socket, IPPROTO_TCP, TCP_NODELAY);
  handed_on_.emplace_back(connection.socket, inode_of(connection.socket));
  take_(connection);
}

void Listener::accept_until_stopped(const std::stop_token& stop) {
  constexpr int kMillisecondsBetweenChecks = 50;
  std::vector<pollfd> watched;
  watched.reserve(sockets_.size());
  for (const Descriptor& socket : sockets_) watched.push_back({socket.number, POLLIN});
  // The last rounds take those who have connected already, whom closing the socket would reset.
  for (int last_rounds = SOMAXCONN; last_rounds > 0;) {
    empty_refused();
    const bool is_stopping = stop.stop_requested();
    if (poll(watched.data(), watched.size(), is_stopping ? 0 : kMillisecondsBetweenChecks) <= 0) {
      if (is_stopping) return;
      continue;
    }
    for (const pollfd& entry : watched) {
      if (entry.revents != 0) accept_from(entry.fd);
    }
    if (is_stopping) --last_rounds;
  }
}

}  // namespace thaw::serve
