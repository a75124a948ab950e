/* Where thaw's library differs from the real one: what it refuses, and how it says so. */
#include <tensorflow/c/c_api_experimental.h>
#include <unistd.h>
#include <utime.h>

#include "client.h"

static int failures;

static void check(int condition, int line) {
  if (!condition) fprintf(stderr, "line %d fails, at code %d: %s\n", line, TF_GetCode(status), TF_Message(status));
  failures += !condition;
}
#define CHECK(condition) check(condition, __LINE__)
#define CHECK_REFUSED(code, words) CHECK(TF_GetCode(status) == (code) && strstr(TF_Message(status), words))

static float take_first(TF_Tensor* value) {
  must_be_ok();
  const float first = *(float*)TF_TensorData(value);
  TF_DeleteTensor(value);
  return first;
}

/* One that no header of ours declares. */
void TFE_ContextSetServerDefWithTimeout(TFE_Context*, int, const void*, size_t, int64_t, TF_Status*, bool);

/* The status is found in a register, on the stack, behind structs, and where a struct is returned. */
static void test_unimplemented(void) {
  const TF_Output none = {NULL, 0};
  CHECK(TF_LoadLibrary("ops.so", status) == NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TF_LoadLibrary");
  TF_AddGradients(NULL, NULL, 0, NULL, 0, NULL, status, NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TF_AddGradients");
  TF_UpdateEdge(NULL, none, (TF_Input){NULL, 0}, status);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TF_UpdateEdge");
  CHECK(TF_NewWhile(NULL, NULL, 0, status).cond_graph == NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TF_NewWhile");
  TFE_ContextSetServerDefWithTimeout(NULL, 0, NULL, 0, 0, status, true);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TFE_ContextSetServerDefWithTimeout");
  CHECK(TF_GetOpList(NULL).length == 0);
}

static void test_options(void) {
  CHECK(strcmp(TF_Version(), "2.19.1-thaw") == 0);
  TF_Buffer *config = TF_CreateConfig(0, 1, 1), *ops = TF_GetAllOpList();
  CHECK(ops->length > 100000);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, config->data, config->length, status);
  CHECK(TF_GetCode(status) == TF_OK);
  TF_Graph* graph = TF_NewGraph();
  TF_SetTarget(options, "elsewhere");
  CHECK(TF_NewSession(graph, options, status) == NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "no target");
  load_saved_model(case_path("tf1_saved_model_two_graphs/saved_model"), "serve", graph, NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "text form");
  TF_FinishOperation(TF_NewOperation(graph, "NoOp", "a:1"), status);
  CHECK_REFUSED(TF_INVALID_ARGUMENT, "no name for a node");
  TF_DeleteGraph(graph);
  TF_DeleteSessionOptions(options);
  TF_DeleteBuffer(config);
  TF_DeleteBuffer(ops);
}

/* A run that would have an effect is refused, and never taken for done. */
static void test_effects(void) {
  TF_Graph* graph = import_case("tf1_checkpoint/model.ckpt.meta");
  TF_Session* session = open_session(graph);
  TF_Tensor* result;
  run(session, graph, NULL, NULL, NULL, NULL, NAMES("save/restore_all"));
  CHECK_REFUSED(TF_UNIMPLEMENTED, "its path alone is fed");
  const char* path = case_path("tf1_checkpoint/model.ckpt");
  run(session, graph, NAMES("save/Const"), TENSORS(strings(SCALAR, &path)), NULL, NULL, NAMES("save/restore_all"));
  CHECK(TF_GetCode(status) == TF_OK);
  run(session, graph, NAMES("save/Const"), TENSORS(strings(SCALAR, NAMES("unwritten"))),
      NAMES("save/control_dependency"), &result, NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "SaveV2");
  run(session, graph, NAMES("input", "labels"),
      TENSORS(ramp(DIMS(1, 8, 6, 3), 0), tensor(TF_INT64, DIMS(1), (int64_t[]){1})), NULL, NULL, NAMES("Adam/update"));
  CHECK_REFUSED(TF_UNIMPLEMENTED, "ApplyAdam");

  TF_OperationDescription* queue = TF_NewOperation(graph, "FIFOQueueV2", "queue");
  TF_SetAttrTypeList(queue, "component_types", LIST(TF_DataType, TF_FLOAT));
  finish(queue);
  add_op(graph, "QueueCloseV2", "close", NAMES("queue"));
  run(session, graph, NULL, NULL, NAMES("queue"), &result, NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TF_RESOURCE");
  run(session, graph, NULL, NULL, NULL, NULL, NAMES("close"));
  CHECK_REFUSED(TF_UNIMPLEMENTED, "FIFOQueueV2");
  end_session(session);
  TF_DeleteGraph(graph);
}

/* The real library would look up what was fed, or what the variable held when the table was filled. */
static void test_table_initializers(void) {
  TF_Graph* graph = import_case("tf1_checkpoint/model.ckpt.meta");
  TF_OperationDescription* table = TF_NewOperation(graph, "HashTableV2", "table");
  TF_SetAttrType(table, "key_dtype", TF_INT64);
  TF_SetAttrType(table, "value_dtype", TF_FLOAT);
  finish(table);
  add_constant(graph, "keys", tensor(TF_INT64, DIMS(1), (int64_t[]){1}));
  add_op(graph, "ExpandDims", "values",
         NAMES("beta1_power/read", TF_OperationName(add_constant(graph, "axis", one_int(0)))));
  add_op(graph, "InitializeTableV2", "fill", NAMES("table", "keys", "values"));
  TF_Session* session = open_session(graph);
  const char* path = case_path("tf1_checkpoint/model.ckpt");
  run(session, graph, NAMES("save/Const"), TENSORS(strings(SCALAR, &path)), NULL, NULL, NAMES("save/restore_all"));
  run(session, graph, NAMES("values"), TENSORS(ramp(DIMS(1), 0)), NULL, NULL, NAMES("fill"));
  CHECK_REFUSED(TF_UNIMPLEMENTED, "neither a fed tensor");
  run(session, graph, NULL, NULL, NULL, NULL, NAMES("fill"));
  CHECK(TF_GetCode(status) == TF_OK);
  run(session, graph, NAMES("save/Const"), TENSORS(strings(SCALAR, &path)), NULL, NULL, NAMES("save/restore_all"));
  CHECK_REFUSED(TF_UNIMPLEMENTED, "filled from variables");
  end_session(session);
  TF_DeleteGraph(graph);
}

/* The real library crashes on these, or reads beyond the tensor. */
static void test_mistakes(void) {
  TF_Graph* graph = TF_NewGraph();
  add_typed(graph, "Placeholder", "x", TF_STRING, NULL, -1);
  add_op(graph, "StringLength", "y", NAMES("x"));
  TF_Session* session = open_session(graph);
  TF_Tensor* result;
  TF_SessionRun(session, NULL, NULL, NULL, 0, &(TF_Output){NULL, 0}, &result, 1, NULL, 0, NULL, status);
  CHECK_REFUSED(TF_INVALID_ARGUMENT, "TF_GraphOperationByName");
  run(session, graph, NAMES("x"), TENSORS(NULL), NAMES("y"), &result, NULL);
  CHECK_REFUSED(TF_INVALID_ARGUMENT, "null");
  run(session, graph, NAMES("x"), TENSORS(TF_AllocateTensor(TF_STRING, DIMS(2), 16)), NAMES("y"), &result, NULL);
  CHECK_REFUSED(TF_INVALID_ARGUMENT, "does not fit in its 16 bytes");
  CHECK(TF_AllocateTensor(TF_FLOAT, DIMS(-1), 4) == NULL);
  CHECK(TF_AllocateTensor(TF_FLOAT, DIMS(INT64_MAX, 4), 4) == NULL);
  CHECK(TF_AllocateTensor(TF_FLOAT, DIMS(1), SIZE_MAX) == NULL);

  add_constant(graph, "huge", tensor(TF_INT32, DIMS(2), (int[]){1 << 20, 1 << 20}));
  add_typed(graph, "Placeholder", "value", TF_FLOAT, SCALAR);
  add_op(graph, "Fill", "fill", NAMES("huge", "value"));
  run(session, graph, NAMES("value"), TENSORS(one_float(1)), NAMES("fill"), &result, NULL);
  CHECK_REFUSED(TF_RESOURCE_EXHAUSTED, "tensor_bytes");
  end_session(session);
  TF_DeleteGraph(graph);
}

static float looked_up(TF_Session* session, TF_Graph* graph) {
  TF_Tensor* result;
  run(session, graph, NAMES("serving_default_words", "serving_default_ids"),
      TENSORS(strings(DIMS(1), NAMES("the")), tensor(TF_INT64, DIMS(1), (int64_t[]){3})),
      NAMES("StatefulPartitionedCall:3"), &result, NULL);
  return result ? take_first(result) : -1;
}

static void test_changed_files(void) {
  enum { kDeleted, kWrittenTo, kLinked, kCount };
  for (int change = kDeleted; change < kCount; ++change) {
    char *folder = scratch_copy("assets_tf2/saved_model"), path[100], moved[100];
    snprintf(path, sizeof path, change == kLinked ? "%s/assets" : "%s/variables/variables.index", folder);
    snprintf(moved, sizeof moved, "%s/elsewhere", folder);
    if (change == kLinked) CHECK(rename(path, moved) == 0 && symlink(moved, path) == 0);
    TF_Graph* graph = TF_NewGraph();
    TF_Session* session = load_saved_model(folder, "serve", graph, NULL);
    if (change == kWrittenTo) CHECK(truncate(path, 1) == 0);
    if (change == kDeleted) remove_folder(folder);

    const float found = looked_up(session, graph);
    if (change == kDeleted) CHECK(found == 0.5f);
    if (change == kWrittenTo) CHECK_REFUSED(TF_FAILED_PRECONDITION, "has been written to");
    if (change == kLinked) CHECK_REFUSED(TF_UNIMPLEMENTED, "may not touch files");
    if (change != kDeleted) remove_folder(folder);
    free(folder);
    end_session(session);
    TF_DeleteGraph(graph);
  }
}

/* Training may write over a checkpoint. The session must not mix the two, and must be able to restore the new one. */
static void test_overwritten_checkpoint(void) {
  char *folder = scratch_copy("tf1_checkpoint"), prefix[100], index[110];
  snprintf(prefix, sizeof prefix, "%s/model.ckpt", folder);
  snprintf(index, sizeof index, "%s.index", prefix);
  TF_Graph* graph = import_case("tf1_checkpoint/model.ckpt.meta");
  TF_Session* session = open_session(graph);
  TF_Tensor* result;
  for (int round = 0; round < 2; ++round) {
    run(session, graph, NAMES("save/Const"), TENSORS(strings(SCALAR, NAMES(prefix))), NULL, NULL,
        NAMES("save/restore_all"));
    run(session, graph, NULL, NULL, NAMES("beta1_power"), &result, NULL);
    const float power = take_first(result);
    CHECK(utime(index, &(struct utimbuf){round, round}) == 0);
    run(session, graph, NULL, NULL, NAMES("beta2_power"), &result, NULL);
    CHECK_REFUSED(TF_FAILED_PRECONDITION, "has been written to");
    run(session, graph, NULL, NULL, NAMES("beta1_power"), &result, NULL);
    CHECK(take_first(result) == power);
  }
  end_session(session);
  TF_DeleteGraph(graph);
  remove_folder(folder);
  free(folder);
}

/* The real library cannot run these together, since their frames keep one name. */
static void test_two_imports_of_a_loop(void) {
  TF_Graph* graph = import_case("tf1_while/model.pb");
  TF_Buffer* graph_def = read_buffer(case_path("tf1_while/model.pb"));
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "second/");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, output(graph, "out/result_1"));
  TF_ImportGraphDefOptionsAddInputMapping(options, "steps", 0, output(graph, "steps"));
  TF_GraphImportGraphDef(graph, graph_def, options, status);
  TF_Session* session = open_session(graph);
  TF_Tensor *once, *twice, *joined;
  run(session, graph, NAMES("x", "steps"), TENSORS(ramp(DIMS(2, 4), 0), one_int(2)), NAMES("out/result_1"), &once,
      NULL);
  run(session, graph, NAMES("x", "steps"), TENSORS(once, one_int(2)), NAMES("out/result_1"), &twice, NULL);
  run(session, graph, NAMES("x", "steps"), TENSORS(ramp(DIMS(2, 4), 0), one_int(2)), NAMES("second/out/result_1"),
      &joined, NULL);
  const float difference = take_first(twice) - take_first(joined);
  CHECK(difference * difference < 1e-10f);
  end_session(session);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(graph_def);
  TF_DeleteGraph(graph);
}

static void test_eager(void) {
  TFE_Context* context = open_context();
  TFE_Op* op = TFE_NewOp(context, "EncodeJpeg", status);
  add_eager_input(op, tensor(TF_UINT8, DIMS(1, 1, 1), "x"));
  CHECK(execute(op) == NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "EncodeJpeg");
  op = TFE_NewOp(context, "VarHandleOp", status);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrShape(op, "shape", SCALAR, status);
  CHECK(execute(op) == NULL);
  CHECK_REFUSED(TF_UNIMPLEMENTED, "TF_RESOURCE");
  TFE_DeleteContext(context);
}

int main(int count, char** arguments) {
  if (count != 2) return fprintf(stderr, "Name the folder tests/conformance/cases/ops.\n"), 2;
  cases = arguments[1];
  status = TF_NewStatus();
  test_unimplemented();
  test_options();
  test_effects();
  test_table_initializers();
  test_mistakes();
  test_changed_files();
  test_overwritten_checkpoint();
  test_two_imports_of_a_loop();
  test_eager();
  TF_DeleteStatus(status);
  return failures != 0;
}
