#pragma once

#include <chrono>

#include "core/error.h"
#include "verbs.h"

namespace thaw::cli {

/// A model, cut at the tensors that the command line feeds, and those tensors.
struct Job {
  Model model;
  Tensors feeds;
  std::chrono::steady_clock::duration load_time;
};

/// Inputs that the command line does not feed are left out of `feeds`.
Job load_job(const Arguments& arguments);

/// The result of `action`, whose errors are made to name the model's file, as the library's own do.
template <class Action>
auto naming_the_model(const Arguments& arguments, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: {}", arguments.model.string(), error.what());
  }
}

}  // namespace thaw::cli
