#include "network/grpc_server.h"

#include <absl/strings/numbers.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "network/listener.h"
#include "service/routes.h"

namespace thaw::serve {
namespace {

/// What the completion queue hands back: the step that follows an operation, told whether that succeeded.
using Tag = std::function<void(bool)>;

/// What all calls have in common. They are taken as bytes, which the workers then read.
struct Intake {
  Service& service;
  grpc::AsyncGenericService calls;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  /// Those that have not ended, with a client or not. The service may answer one after its connection has gone.
  std::atomic<int> open_calls = 0;
};

/// One call, from waiting for a client to its end. It deletes itself. All but `answer` run on the queue's thread.
class Rpc {
 public:
  explicit Rpc(Intake& intake) : intake_(intake) {
    ++intake.open_calls;
    context_.AsyncNotifyWhenDone(&on_done_);
    intake.calls.RequestCall(&context_, &stream_, intake.queue.get(), intake.queue.get(), &on_start_);
  }

 private:
  void start(bool has_client) {
    if (!has_client) return end();
    new Rpc(intake_);
    stream_.Read(&buffer_, &on_read_);
  }

  void read(bool has_message) {
    std::vector<grpc::Slice> slices;
    if (!has_message || !buffer_.Dump(&slices).ok()) return answer({{Code::Internal, "the call has no request"}});
    Call call{.stop = {deadline(), cancellation_.get_token()},
              .answer = [this](Reply reply) { answer(std::move(reply)); }};
    call.body.reserve(buffer_.Length());
    for (const grpc::Slice& slice : slices)
      call.body.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    buffer_.Clear();
    route_grpc(intake_.service, context_.method(), std::move(call));
  }

  std::optional<Clock::time_point> deadline() const {
    const auto left = context_.deadline() - std::chrono::system_clock::now();
    if (left > std::chrono::years(1)) return std::nullopt;
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(left);
  }

  void answer(Reply reply) {
    if (!reply.status.is_ok())
      return stream_.Finish({static_cast<grpc::StatusCode>(grpc_code(reply.status.code)), reply.status.message},
                            &on_sent_);
    hold_ = std::move(reply.hold);
    auto* body = new std::string(std::move(reply.body));
    const grpc::Slice slice(
        body->data(), body->size(), [](void* owner) { delete static_cast<std::string*>(owner); }, body);
    stream_.WriteAndFinish(grpc::ByteBuffer(&slice, 1), {}, grpc::Status::OK, &on_sent_);
  }

  void count_ending() {
    if (--endings_ == 0) end();
  }

  void end() {
    std::atomic<int>& open_calls = intake_.open_calls;
    delete this;
    if (--open_calls == 0) open_calls.notify_all();
  }

  Intake& intake_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer buffer_;
  std::stop_source cancellation_;
  std::shared_ptr<void> hold_;
  /// The answer is sent, and the call is done or cancelled, in either order.
  int endings_ = 2;
  Tag on_start_ = [this](bool ok) { start(ok); };
  Tag on_read_ = [this](bool ok) { read(ok); };
  Tag on_sent_ = [this](bool) { count_ending(); };
  Tag on_done_ = [this](bool) {
    cancellation_.request_stop();
    count_ending();
  };
};

std::shared_ptr<grpc::ServerCredentials> credentials_of(const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(tls->verifies_clients
                                                ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                                : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_root_certs = tls->authority;
  options.pem_key_cert_pairs = {{tls->key, tls->certificate}};
  auto credentials = grpc::SslServerCredentials(options);

  // gRPC reports a bad key only for a port of its own, so a server with no methods tries it first.
  grpc::CallbackGenericService nothing;
  grpc::ServerBuilder trial;
  trial.RegisterCallbackGenericService(&nothing).AddListeningPort("127.0.0.1:0", credentials);
  require(trial.BuildAndStart() != nullptr, ErrorKind::BadInput,
          "--ssl_config_file: the key or a certificate is damaged, or they do not belong together");
  return credentials;
}

void set_limits(grpc::ServerBuilder& builder, const Options& options) {
  constexpr int kIdleMilliseconds = 5 * 60 * 1000;
  constexpr int kHandshakeMilliseconds = 20 * 1000;
  constexpr int kCallsOfConnection = 1024;
  constexpr std::int64_t kBytesOfConnection = 1 << 20;
  const Capacity& capacity = options.capacity;
  builder.SetMaxReceiveMessageSize(static_cast<int>(capacity.request_bytes));
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(capacity.total_bytes() + kBytesOfConnection * capacity.connections));
  std::map<std::string, std::string> arguments{
      {GRPC_ARG_MAX_CONNECTION_IDLE_MS, std::to_string(kIdleMilliseconds)},
      {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, std::to_string(kHandshakeMilliseconds)},
      {GRPC_ARG_MAX_CONCURRENT_STREAMS, std::to_string(kCallsOfConnection)}};
  for (const auto& [name, value] : options.grpc_arguments) arguments[name] = value;
  for (const auto& [name, value] : arguments) {
    int number = 0;
    absl::SimpleAtoi(value, &number) ? builder.AddChannelArgument(name, number)
                                     : builder.AddChannelArgument(name, value);
  }
}

}  // namespace

struct GrpcServer::State {
  explicit State(Service& service) : intake{service} {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (!server) return;
    drain(Clock::now());
    for (int open = 0; (open = intake.open_calls) > 0;) intake.open_calls.wait(open);
    intake.queue->Shutdown();
    thread.join();
  }

  void drain(Clock::time_point deadline) {
    listener.reset();
    server->Shutdown(std::chrono::system_clock::now() +
                     std::chrono::duration_cast<std::chrono::system_clock::duration>(deadline - Clock::now()));
  }

  Intake intake;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::unique_ptr<grpc::Server> server;
  std::thread thread;
  std::optional<Listener> listener;
};

GrpcServer::GrpcServer(Service& service) : state_(std::make_unique<State>(service)) {
  constexpr int kCallsAwaited = 16;
  const Options& options = service.options();
  State& state = *state_;
  grpc::ServerBuilder builder;
  set_limits(builder, options);
  builder.RegisterAsyncGenericService(&state.intake.calls);
  state.acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_of(options.tls));
  state.intake.queue = builder.AddCompletionQueue();
  state.server = builder.BuildAndStart();
  require(state.server != nullptr, ErrorKind::BadInput, "the gRPC server does not start");

  state.thread = std::thread([&intake = state.intake] {
    void* tag = nullptr;
    for (bool ok = false; intake.queue->Next(&tag, &ok);) Tag (*static_cast<Tag*>(tag))(ok);
  });
  for (int i = 0; i < kCallsAwaited; ++i) new Rpc(state.intake);
  const auto take = [&state](const Listener::Connection& connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.listener_fd = connection.listening_socket;
    parameters.fd = connection.socket;
    state.acceptor->HandleNewConnection(&parameters);
  };
  state.listener.emplace(
      Listener::Setup{options.host, options.grpc_port, options.grpc_socket, options.capacity.connections}, take);
}

GrpcServer::~GrpcServer() = default;

std::string GrpcServer::description() const { return state_->listener->description(); }

void GrpcServer::drain(Clock::time_point deadline) { state_->drain(deadline); }

}  // namespace thaw::serve
