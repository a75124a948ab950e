#pragma once

// The steps of Model::load, for tools that look between them.

#include <filesystem>
#include <memory>

#include "api/model_impl.h"
#include "frontends/tensorflow/cut/endpoints.h"
#include "frontends/tensorflow/formats/source.h"
#include "frontends/tensorflow/trace.h"

namespace thaw {

enum class Simplify : bool { No, Yes };

/// The file, combined with the text graph and the checkpoint that the options name.
tf::Source read_source(const std::filesystem::path& path, const LoadOptions& options);
tf::Source read_source(std::span<const std::byte> bytes, const LoadOptions& options, std::span<const std::byte> config);

/// Cuts and translates. Errors do not name the file. The endpoints are found from the options, unless they are given.
std::shared_ptr<Model::Impl> build_model(tf::Source source, const LoadOptions& options, Simplify simplify,
                                         const tf::Endpoints* endpoints = nullptr, tf::Trace* trace = nullptr);

}  // namespace thaw
