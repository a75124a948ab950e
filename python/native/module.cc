// thaw._native: the engine as the Python package needs it. thaw/_native.pyi has the signatures.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "api/deadline.h"
#include "api/load.h"
#include "api/module_impl.h"
#include "command.h"
#include "core/concerning.h"
#include "core/limits.h"
#include "custom_op.h"
#include "interruption.h"
#include "io/file.h"
#include "io/unicode.h"
#include "thaw/thaw.h"
#include "tools/json.h"

namespace thaw::python {
namespace {

namespace fs = std::filesystem;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Python holds ranges as their text, which a pickle can take along.
struct Loading : LoadOptions {
  SharedRanges parsed_ranges;
};

SharedRanges parse_ranges(const nb::bytes& json) {
  return std::make_shared<const quantize::Ranges>(quantize::parse_ranges(io::as_utf8({json.c_str(), json.size()})));
}

std::span<const std::byte> bytes_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

/// Messages quote names from files, which need not be UTF-8.
nb::str to_text(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

/// A name's stray bytes become surrogates, as in Python's file names, so that it can be given back.
nb::str from_name(std::string_view name) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(name.data(), name.size(), "surrogateescape"));
}

std::string to_name(nb::handle name) {
  if (!nb::isinstance<nb::str>(name)) throw nb::type_error("the keys of the arrays must be names");
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

void translate_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(type), to_text(error.what()).ptr());
  } catch (Raised& raised) {
    raised.error.restore();
  }
}

nb::list describe(const std::vector<TensorInfo>& tensors) {
  nb::list rows;
  for (const TensorInfo& tensor : tensors)
    rows.append(nb::make_tuple(from_name(tensor.name), to_string(tensor.dtype), tensor.shape));
  return rows;
}

using Deadline = decltype(RunOptions::deadline);

Tensors run_without_gil(Session& session, const Tensors& feeds, const RunOptions& options) {
  const nb::gil_scoped_release released;
  return session.run(feeds, options);
}

Tensors run_until_interrupted(Session& session, const Tensors& feeds, const Deadline& deadline) {
  while (true) {
    {
      const Interruption interruption;
      try {
        return run_without_gil(session, feeds, {deadline, interruption.token()});
      } catch (const Error&) {
        if (!interruption.token().stop_requested()) throw;
      }
    }
    // A stopped run has changed nothing, so it starts again where the program's own handler raises no exception.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

Tensors to_tensors(const nb::dict& arrays) {
  Tensors tensors;
  for (const auto [name, array] : arrays) tensors[to_name(name)] = to_tensor(array);
  return tensors;
}

/// A negative timeout stands for none.
nb::dict run(Session& session, const nb::dict& arrays, double timeout, bool is_main_thread) {
  const Deadline deadline = timeout < 0 ? Deadline() : deadline_after(timeout);
  const Tensors feeds = to_tensors(arrays);
  nb::dict results;
  for (auto& [name, tensor] :
       is_main_thread ? run_until_interrupted(session, feeds, deadline) : run_without_gil(session, feeds, {deadline}))
    results[from_name(name)] = to_array(std::move(tensor));
  return results;
}

std::string inspect(const fs::path& path, const Loading& options, bool simplified) {
  return Budget(options.limits).govern([&] { return tools::to_json(tools::inspect(path, options, simplified)); });
}

/// A negative tolerance stands for the default.
std::string verify(const fs::path& path, const Loading& load, const SessionOptions& session, const nb::dict& feeds,
                   const nb::dict& expected, double tolerance) {
  const tools::VerifyOptions options{to_tensors(feeds), to_tensors(expected),
                                     tolerance < 0 ? std::nullopt : std::optional(tolerance)};
  const nb::gil_scoped_release released;
  return Budget(load.limits).govern([&] {
    return tools::to_json(tools::verify(path, load, session, options, load.parsed_ranges));
  });
}

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), [](const nb::bytes& word) { return std::string(word.c_str()); });
  std::vector<char*> pointers(words.size());
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return cli::main(static_cast<int>(pointers.size()), pointers.data());
}

void bind_load_options(nb::module_& module) {
  nb::class_<Loading>(module, "LoadOptions")
      .def(nb::init())
      .def_rw("inputs", &LoadOptions::inputs)
      .def_rw("outputs", &LoadOptions::outputs)
      .def_rw("shapes", &LoadOptions::shapes)
      .def_rw("config", &LoadOptions::config)
      .def_rw("checkpoint", &LoadOptions::checkpoint)
      .def_rw("assets", &LoadOptions::assets)
      .def_rw("signature", &LoadOptions::signature)
      .def_rw("tags", &LoadOptions::tags)
      .def("set_ranges", [](Loading& self, const nb::bytes& json) { self.parsed_ranges = parse_ranges(json); })
      .def("set_limit",
           [](Loading& self, std::string_view name, int64_t value) { set_limit(self.limits, name, value); })
      .def("add_custom_op",
           [](Loading& self, const std::string& name, nb::handle op) { self.custom_ops[name] = to_custom_op(op); });
}

/// Binds `open` as a static method for a path, and as another for bytes.
template <class Class, class Open>
void bind_opening(Class& bound, Open open) {
  bound.def_static(
      "from_file", [open](const fs::path& path, const Loading& options) { return open({path}, options); },
      WithoutGil());
  bound.def_static("from_bytes", [open](const nb::bytes& model, const Loading& options, const nb::bytes& config) {
    const frontends::ModelData data = in_memory(bytes_of(model), bytes_of(config));
    const nb::gil_scoped_release released;
    return open(data, options);
  });
}

void bind_module(nb::module_& module) {
  const auto signatures = [](const Module::Impl& self) {
    nb::list names;
    for (const auto& entry : self.description.signatures) names.append(from_name(entry.first));
    return names;
  };
  const auto model = [](Module::Impl& self, const Loading& cut, const std::vector<std::string>& targets) {
    return reporting_memory([&] { return self.model({cut.signature, cut.inputs, cut.outputs, cut.shapes, targets}); });
  };
  nb::class_<Module::Impl> bound(module, "Module");
  bound.def("signatures", signatures)
      .def("model", model, WithoutGil())
      .def("is_target_only",
           [](const Module::Impl& self, const std::string& name) { return self.importer->is_target_only(name); });
  bind_opening(bound, [](const frontends::ModelData& data, const Loading& options) {
    return std::make_shared<Module::Impl>(data.path, options, open_within_limits(data, options), options.parsed_ranges);
  });
}

void bind_model(nb::module_& module) {
  const auto convert = [](const Model& self, const fs::path& target, bool channels_first, bool halves,
                          Precision precision, bool int8_io, bool state) {
    using enum ConvertOptions::Weights;
    thaw::convert(self, target, {channels_first, halves ? F16 : F32, precision, int8_io, state});
  };
  nb::class_<Model> bound(module, "Model");
  bind_opening(bound, [](const frontends::ModelData& data, const Loading& options) {
    return load_with_signatures(data, options, options.parsed_ranges);
  });
  bound.def("inputs", [](const Model& self) { return describe(self.inputs()); })
      .def("outputs", [](const Model& self) { return describe(self.outputs()); })
      .def("is_stateful", [](const Model& self) { return self.impl().has_state(); })
      .def("module", [](const Model& self) { return self.impl().module; })
      .def("convert", convert, WithoutGil());
}

void bind_session(nb::module_& module) {
  const auto make_options = [](SessionOptions* self, const std::string& device, Precision precision, int threads,
                               bool winograd, bool shared_variables) {
    new (self) SessionOptions{device, precision, threads, winograd, shared_variables};
  };
  nb::class_<SessionOptions>(module, "SessionOptions").def("__init__", make_options);
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Model&, const SessionOptions&>(), WithoutGil())
      .def("run", run)
      .def("reset", &Session::reset, WithoutGil());
}

void bind_calibrator(nb::module_& module) {
  const auto make = [](tools::Calibrator* self, const Model& model, const std::vector<std::string>& keep,
                       std::optional<double> max_error, int threads) {
    new (self) tools::Calibrator(model, {keep, max_error, threads});
  };
  const auto add = [](tools::Calibrator& self, const nb::dict& arrays) {
    const Tensors feeds = to_tensors(arrays);
    const nb::gil_scoped_release released;
    self.add(feeds);
  };
  // Calling back into Python also lets it raise KeyboardInterrupt.
  const auto finish = [](tools::Calibrator& self, const nb::callable& progress) {
    const nb::gil_scoped_release released;
    const tools::Calibrated calibrated = self.finish([&](double done) {
      const nb::gil_scoped_acquire held;
      progress(done);
    });
    return std::vector{quantize::to_json(calibrated.ranges), tools::to_json(calibrated), tools::to_text(calibrated)};
  };
  nb::class_<tools::Calibrator>(module, "Calibrator")
      .def("__init__", make, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("add", add)
      .def("finish", finish);
}

}  // namespace
}  // namespace thaw::python

NB_MODULE(_native, module) {
  using namespace thaw::python;
  nb::set_leak_warnings(false);  // A custom op may refer to its model, in a cycle that Python cannot see.
  const char* about = "A bad model or input. The message names the cause.";
  const auto error = nb::steal(PyErr_NewExceptionWithDoc("thaw.Error", about, PyExc_RuntimeError, nullptr));
  module.attr("Error") = error;
  nb::register_exception_translator(translate_error, error.ptr());

  module.attr("version") = THAW_VERSION;
  module.def("inspect", inspect, WithoutGil());
  module.def("verify", verify);
  module.def("run_command", run_command);
  module.def("write_file", thaw::io::write_file);
  nb::enum_<thaw::Precision>(module, "Precision")
      .value("f32", thaw::Precision::F32)
      .value("f16", thaw::Precision::F16)
      .value("int8", thaw::Precision::Int8);
  bind_load_options(module);
  bind_module(module);
  bind_model(module);
  bind_session(module);
  bind_calibrator(module);
}
