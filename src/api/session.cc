#include <algorithm>
#include <cfenv>
#include <cstdio>
#include <functional>
#include <list>
#include <map>
#include <utility>

#include "api/feed.h"
#include "api/module_impl.h"
#include "api/session_impl.h"
#include "core/concerning.h"
#include "core/nearest.h"
#include "core/pages.h"
#include "ops/conv.h"
#include "passes/simplify.h"

namespace thaw {
namespace {

std::unique_ptr<runtime::Executor> make_executor(const Model::Impl& model, const SessionOptions& options,
                                                 const PrivateVariables& variables) {
  const auto warn = [origin = model.origin] {
    std::fprintf(stderr, "thaw: %sno op has work for the OpenCL device, so all run on the CPU\n", origin.c_str());
  };
  std::unique_ptr<runtime::Backend> backend = backends::make_backend(options, *model.packed_weights, warn);
  const Graph& graph = options.precision == Precision::Int8 ? model.int8_graph->of(model) : *model.graph;
  return std::make_unique<runtime::Executor>(graph, std::move(backend), passes::simplify, variables.states());
}

/// Computes in the default floating-point environment, and gives the caller's back.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

std::string nearest_among(const std::vector<TensorInfo>& tensors, std::string_view name) {
  std::vector<std::string_view> names(tensors.size());
  std::ranges::transform(tensors, names.begin(), &TensorInfo::name);
  return nearest_names(name, names);
}

/// The model's inputs in order, as views, so that nothing keeps the caller's memory. `owners` holds what had to be
/// cast.
std::vector<Tensor> arrange_feeds(const Model::Impl& model, const Tensors& given, std::vector<Tensor>& owners) {
  std::vector<Tensor> feeds(model.inputs.size());
  for (const auto& [name, tensor] : given) {
    const auto found = model.feeds.find(name);
    if (found == model.feeds.end()) {
      fail("'{}' is fed, but was not named as an input when the model was loaded. {}", name,
           nearest_among(model.inputs, name));
    }
    if (!found->second) continue;
    Tensor& feed = feeds[*found->second];
    require(!feed.has_value(), "the input '{}' is fed twice", name);
    Tensor& fitted = owners.emplace_back(fit_feed(model.inputs[*found->second], tensor, "the tensor given"));
    feed = Tensor::view(fitted.dtype(), fitted.shape(), fitted.bytes().data());
  }
  for (size_t i = 0; i < feeds.size(); ++i) {
    const TensorInfo& input = model.inputs[i];
    if (!feeds[i].has_value())
      fail("the input '{}' ({}{}) is needed, but is not fed", input.name, input.dtype, describe(input.shape));
  }
  return feeds;
}

void check_buffers(const Model::Impl& model, const Tensors& buffers, const std::vector<const Tensor*>& results) {
  for (const auto& [name, buffer] : buffers) {
    const auto output = std::ranges::find(model.outputs, name, &TensorInfo::name);
    if (output == model.outputs.end())
      fail("a buffer is given for '{}', which is no output. {}", name, nearest_among(model.outputs, name));
    const Tensor& result = *results[output - model.outputs.begin()];
    require(buffer.has_value() && buffer.dtype() == result.dtype() && buffer.shape() == result.shape(),
            "the output '{}' is {}, but its buffer is {}", name, result, buffer);
  }
}

/// The values of the variables that the session's model reads. If it also writes some, `writing` is locked first.
std::vector<Tensor> read_variables(Session::Impl& session, std::unique_lock<std::timed_mutex>& writing) {
  for (;;) {
    const Model::Impl& model = session.model.impl();
    if (!writing && !model.variables.written.empty()) writing = session.variables->lock_for_writing();
    if (auto values = session.variables->values_for(model.variables)) return std::move(*values);
    // Only the cut of a module can hold as a constant what another writes.
    const Model next = model.module->model(model.cut);
    session.executor = make_executor(next.impl(), session.options, session.private_variables);
    session.model = next;
  }
}

/// The results that a run writes straight into tensors that become the caller's. Others are copied out of the arena.
class LargeResults {
 public:
  LargeResults(const Session::Impl& session, const RunOptions& options) : session_(session), options_(options) {}

  /// An Executor::Destination.
  std::byte* place(size_t output, const Type& type) {
    constexpr size_t kLeastBytes = 256 << 10;
    const Model::Impl& model = session_.model.impl();
    if (output >= model.outputs.size() || options_.outputs.contains(model.outputs[output].name)) return nullptr;
    const Shape shape = *type.shape();
    const size_t bytes = byte_size(type.dtype, shape);
    if (bytes < kLeastBytes) return nullptr;
    // They count as the session's only while it runs.
    charges_.emplace_back(bytes);
    const auto allocate = [&] { return recycled_tensor(type.dtype, shape); };
    return (tensors_[output] = Budget(model.limits).govern(allocate)).bytes().data();
  }

  const Tensor* find(size_t output) const {
    const auto found = tensors_.find(output);
    return found != tensors_.end() ? &found->second : nullptr;
  }

 private:
  const Session::Impl& session_;
  const RunOptions& options_;
  std::map<size_t, Tensor> tensors_;
  std::list<Charge> charges_;
};

Tensors run_once(Session::Impl& session, const Tensors& inputs, const RunOptions& options) {
  std::unique_lock<std::timed_mutex> writing;
  const std::vector<Tensor> state = read_variables(session, writing);
  const Model::Impl& model = session.model.impl();
  std::vector<Tensor> owners;
  std::vector<Tensor> feeds = arrange_feeds(model, inputs, owners);
  feeds.insert(feeds.end(), state.begin(), state.end());
  session.private_variables.lend(feeds);
  throw_if_stopped();
  session.executor->context().random_positions = session.random_positions;
  LargeResults large(session, options);
  const std::vector<const Tensor*> results =
      session.executor->run(feeds, std::bind_front(&LargeResults::place, &large));
  check_buffers(model, options.outputs, results);

  // A result may be a view of an input, and a buffer may be that input's memory, so buffers are written last.
  Tensors outputs;
  const auto is_input = [&](const Tensor& result) {
    return std::ranges::any_of(feeds, [&](const Tensor& feed) { return feed.bytes().data() == result.bytes().data(); });
  };
  // The copies become the caller's, so they have an account of their own.
  Budget(model.limits, session.budget.held()).govern([&] {
    for (size_t i = 0; i < model.outputs.size(); ++i) {
      const std::string& name = model.outputs[i].name;
      if (const Tensor* written = large.find(i)) {
        outputs[name] = *written;
      } else {
        outputs[name] = options.outputs.contains(name) && !is_input(*results[i]) ? *results[i] : results[i]->clone();
      }
    }
  });
  std::vector<Tensor> written(model.variables.written.size());
  for (size_t i = 0; i < written.size(); ++i) {
    const size_t output = model.outputs.size() + i;
    written[i] = session.private_variables.value_to_keep(output, *results[output]);
  }
  for (const auto& [name, buffer] : options.outputs) {
    const Tensor result = std::exchange(outputs[name], buffer);
    copy_elements(result, 0, outputs[name], 0, result.size());
  }
  if (!written.empty()) session.variables->write(model.variables.written, std::move(written));
  session.random_positions.swap(session.executor->context().random_positions);
  return outputs;
}

/// A run that fails leaves the variables as they were.
Tensors run_or_roll_back(Session::Impl& session, const Tensors& inputs, const RunOptions& options) {
  try {
    Tensors outputs = run_once(session, inputs, options);
    session.executor->journal().clear();
    return outputs;
  } catch (...) {
    session.executor->journal().roll_back();
    throw;
  }
}

}  // namespace

Session::Impl::Impl(const Model& model, const SessionOptions& options)
    : model(model),
      options(options),
      private_variables(options.shared_variables ? PrivateVariables() : PrivateVariables(model.impl())),
      executor(make_executor(model.impl(), options, private_variables)),
      variables(options.shared_variables ? model.impl().shared_variables : std::make_shared<VariableStore>()),
      budget(model.impl().budget()) {}

Session::Session(const Model& model, const SessionOptions& options)
    : impl_(reporting_memory(
          [&] { return blaming(ErrorKind::Unsupported, [&] { return std::make_unique<Impl>(model, options); }); })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Tensors Session::run(const Tensors& inputs, const RunOptions& options) {
  const DefaultFloatingPoint environment;
  const auto governed = [&] {
    return impl_->budget.govern([&] { return run_or_roll_back(*impl_, inputs, options); },
                                {options.deadline, options.cancellation});
  };
  return reporting_memory([&] {
    try {
      // The model was accepted when it was loaded, so what fails now is what it was fed.
      return blaming(ErrorKind::BadInput, governed);
    } catch (ops::ChannelMismatch& error) {
      rethrow_as(error, impl_->model.impl().origin + error.what() + layout_advice(inputs));
    } catch (Error& error) {
      rethrow_as(error, impl_->model.impl().origin + error.what());
    }
  });
}

void Session::reset() {
  (*impl_->variables).reset();
  impl_->random_positions.clear();
}

}  // namespace thaw
