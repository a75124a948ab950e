// The attributes that cannot change what an op gives, whatever their value.
#include <algorithm>
#include <array>

#include "frontends/tensorflow/translate/attribute_check.h"

namespace thaw::tf {
namespace {

struct Harmless {
  /// Both have spaces between their words. No op at all stands for any.
  std::string_view ops;
  std::string_view attributes;
};

constexpr std::string_view kCalls = "PartitionedCall StatefulPartitionedCall";
constexpr std::string_view kControlFlow = "If StatelessIf Case StatelessCase While StatelessWhile";

constexpr auto kHarmless = std::to_array<Harmless>({
    // Where, when and how fast it runs.
    {"", "use_cudnn_on_gpu use_locking"},
    {kCalls, "config config_proto executor_type"},
    {kControlFlow, "parallel_iterations"},
    {"VarHandleOp", "allowed_devices"},
    {"SparseMatMul", "a_is_sparse b_is_sparse"},
    {"TensorArrayV3", "clear_after_read"},
    {"XlaConv XlaConvV2 XlaDot XlaDotV2", "precision_config"},
    {"XlaGather XlaScatter", "indices_are_sorted"},
    {"XlaSharding", "sharding unspecified_dims"},
    {"AnonymousMutableDenseHashTable MutableDenseHashTable MutableDenseHashTableV2",
     "initial_num_buckets max_load_factor"},
    {"SentencepieceOp", "container shared_name use_node_name_sharing"},
    {"BatchFunction",
     "allowed_batch_sizes batch_padding_policy batch_timeout_micros batching_queue container "
     "enable_large_batch_splitting low_priority_allowed_batch_sizes low_priority_batch_timeout_micros "
     "low_priority_max_batch_size low_priority_max_enqueued_batches max_batch_size max_enqueued_batches "
     "mixed_priority_policy num_batch_threads shared_name"},

    // Gradients.
    {"MatMul", "grad_a grad_b"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", "grad_x grad_y"},
    {"PreventGradient", "message"},
    {"SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments "
     "SparseSegmentSum SparseSegmentSumWithNumSegments",
     "sparse_gradient"},

    // Dropout, which is refused where it acts.
    {"CudnnRNN CudnnRNNV2 CudnnRNNV3", "seed seed2"},
    {"CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2 CudnnRNNParamsSize CudnnRNNParamsToCanonical "
     "CudnnRNNParamsToCanonicalV2",
     "dropout seed seed2"},

    // Logs and debuggers.
    {"Assert Print PrintV2", "end first_n message output_stream summarize"},
    {"VarHandleOp", "debug_name"},
    {"TensorArrayV3", "tensor_array_name"},
    {"DebugIdentity DebugIdentityV2",
     "circular_buffer_size debug_urls device_name gated_grpc op_name output_slot tensor_debug_mode tensor_name "
     "tfdbg_context_id tfdbg_run_id"},

    // What the tensors or the functions say themselves.
    {"Const HostConst", "dtype"},
    {"AccumulateNV2 ParallelConcat PlaceholderWithDefault", "shape"},
    {"BatchFunction", "Tout"},
    {kCalls, "Tout"},
    {kControlFlow, "Tout output_shapes"},
    {"Conv", "groups"},
    {"_FusedConv2D", "num_args"},
    {"ParseExampleV2 ParseSingleExample", "num_sparse"},
    {"ParseSequenceExample ParseSequenceExampleV2",
     "Ncontext_dense Ncontext_sparse Nfeature_list_dense Nfeature_list_sparse"},
    {"SparseCross", "internal_type"},
    {"CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2", "direction input_mode num_proj rnn_mode"},
    {"CudnnRNNParamsSize", "T"},
    {"CudnnRNNParamsToCanonical CudnnRNNParamsToCanonicalV2", "num_params num_params_biases num_params_weights"},
    {"MaxPoolGradWithArgmax", "ksize padding strides"},
    {"TensorArrayV3", "identical_element_shapes"},
    {"TensorListStack", "num_elements"},

    // thaw always makes these checks.
    {"", "validate_shape"},
    {"Gather ResourceGather", "validate_indices"},
    // thaw refuses the files that these concern.
    {"DecodeImage DecodeJpeg", "acceptable_fraction try_recover_truncated"},
    // Without them TensorFlow promises no content and no order.
    {"Empty", "init"},
    {"TopK TopKV2", "sorted"},
    {"XlaVariadicSort", "is_stable"},
    // Its kernel never looks.
    {"QuantizedMatMul", "Tactivation"},
});

bool is_among(std::string_view word, std::string_view words) {
  for (size_t start = 0; start < words.size();) {
    const size_t end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
    start = end + 1;
  }
  return false;
}

}  // namespace

bool is_harmless(std::string_view op, std::string_view attribute) {
  return std::ranges::any_of(kHarmless, [&](const Harmless& entry) {
    return (entry.ops.empty() || is_among(op, entry.ops)) && is_among(attribute, entry.attributes);
  });
}

}  // namespace thaw::tf
