#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace thaw::serve {

/// Accepts connections and counts them, which gRPC has no limit for. It stops listening when it ends.
class Listener {
 public:
  struct Connection {
    /// Non-blocking. Whoever gets it closes it.
    int socket;
    int listening_socket;
    sockaddr_storage peer;
    socklen_t peer_size;
  };
  struct Setup {
    /// Empty for every interface.
    std::string host;
    /// 0 for none.
    int port = 0;
    std::filesystem::path unix_socket;
    int most_connections = 0;
    /// What a connection over that limit is told before it is closed.
    std::string refusal;
  };

  Listener(Setup setup, std::function<void(const Connection&)> take);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// "127.0.0.1:8500 (this machine only)"
  const std::string& description() const { return description_; }

 private:
  struct Descriptor {
    explicit Descriptor(int number) : number(number) {}
    Descriptor(Descriptor&& other) noexcept : number(std::exchange(other.number, -1)) {}
    ~Descriptor();

    int number;
  };

  void listen_on_port();
  void listen_on_path();
  /// False where this machine lacks the address.
  bool listen_at(const sockaddr* address, socklen_t size, const std::string& name, std::string_view reach);
  void accept_until_stopped(const std::stop_token& stop);
  void accept_from(int listening_socket);
  bool has_room();
  void refuse(Descriptor socket);
  void empty_refused();

  const Setup setup_;
  const std::function<void(const Connection&)> take_;
  std::vector<Descriptor> sockets_;
  std::string description_;
  /// The connections that have been handed on, each with the inode that tells whether its number is still its own.
  std::vector<std::pair<int, ino_t>> handed_on_;
  /// They stay open while they send, since a client that is cut off never reads the refusal.
  std::list<Descriptor> refused_;
  std::jthread thread_;
};

}  // namespace thaw::serve
